use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{AppName, ExecutorName, HandlerName, Partition, ProcessId, QueueName, Timestamp};

/// How an installation stands. What could not be seen is left empty, and `problems` says why.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Status {
    /// Whether `problems` is empty.
    pub healthy: bool,
    /// What keeps jobs from firing or from being seen, and what to do.
    pub problems: Vec<String>,
    /// What works, but deserves attention.
    pub warnings: Vec<String>,
    /// The version of the API node that answered.
    pub version: String,
    /// The broker.
    pub nats: NatsStatus,
    /// The database.
    pub postgres: PostgresStatus,
    /// Each partition and its owner.
    pub partitions: Vec<PartitionStatus>,
    /// The live timer nodes.
    pub nodes: Vec<NodeStatus>,
    /// The live executors.
    pub executors: Vec<ExecutorStatus>,
    /// How far Postgres has followed each stream.
    pub projection: Vec<ProjectionStatus>,
    /// What was trimmed from a journal before it reached Postgres.
    pub gaps: Vec<GapStatus>,
}

/// How NATS stands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NatsStatus {
    /// Whether JetStream answered.
    pub reachable: bool,
    /// The version of the server that this node last connected to.
    pub version: String,
    /// Whether it fsyncs every write.
    pub durability: Durability,
    /// Copies of each stream.
    pub replicas: usize,
}

/// Whether NATS was seen to fsync every write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Durability {
    /// It does, so what was acknowledged survives a power cut.
    Always,
    /// It does not.
    Lazy,
    /// Its settings could not be seen.
    #[default]
    Unknown,
}

/// How Postgres stands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PostgresStatus {
    /// Whether it answered.
    pub reachable: bool,
}

/// Who owns a partition, and how that goes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PartitionStatus {
    /// Its number.
    pub partition: Partition,
    /// How it stands.
    pub state: PartitionState,
    /// The timer node that owns it.
    pub owner: Option<ProcessId>,
    /// That node's machine.
    pub host: Option<String>,
    /// Why it is halted or unowned.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
}

/// How a partition stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PartitionState {
    /// Its owner fires jobs.
    Firing,
    /// Its owner reads the snapshot and the streams.
    Loading,
    /// Its owner cannot go on, or is far behind its schedules.
    Halted,
    /// No live timer node has it.
    Unowned,
}

/// A live timer node.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NodeStatus {
    /// Its process.
    pub node: ProcessId,
    /// Its machine.
    pub host: String,
    /// Why it takes no partition, if it takes none.
    pub unfit: Option<String>,
    /// Whether it is shutting down.
    pub leaving: bool,
}

/// A live executor process.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ExecutorStatus {
    /// The app that it serves.
    pub app: AppName,
    /// What it calls itself.
    pub name: ExecutorName,
    /// Its process.
    pub process: ProcessId,
    /// The queue that it serves.
    pub queue: QueueName,
    /// What it can run.
    pub handlers: Vec<HandlerName>,
    /// How many attempts it runs at once. Zero once it drains.
    pub slots: u32,
    /// How many attempts it holds.
    pub running: usize,
}

/// How far Postgres has followed one stream.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ProjectionStatus {
    /// What NATS calls the stream.
    pub stream: String,
    /// Its newest sequence.
    pub last: u64,
    /// The newest sequence that is in Postgres.
    pub projected: u64,
    /// The age of the oldest message that is not, or 0.
    pub lag_ms: u64,
}

/// Messages that left a journal before they reached Postgres. The history in them is missing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GapStatus {
    /// Whose journal.
    pub partition: Partition,
    /// The first missing sequence.
    pub first: u64,
    /// The last one.
    pub last: u64,
    /// When the gap starts, if that is known.
    pub since: Option<Timestamp>,
    /// When it ends.
    pub until: Timestamp,
}
