//! What an owner and its executors say to each other: offer, claim, grant, heartbeat, stop and result.

use std::collections::BTreeSet;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::command::Unreadable;
use crate::job::{CommandLine, Env};
use crate::lines::line_enum;
use crate::{
    AttemptId, ExecutorName, HandlerName, JobName, Json, Outcome, ProcessId, QueueName, RunId, Span, StepName,
    Timestamp, is_default,
};

line_enum! {
    /// A line of a message on TRIGGERS.
    TriggerLine {
        /// Work that may be claimed. It is no permission to start.
        "offer" => Offer(Offer),
    }
}

/// An attempt that has not started.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Offer {
    /// The run.
    pub run: RunId,
    /// The index of the step.
    #[serde(default, skip_serializing_if = "is_default")]
    pub step: u16,
    /// The index of the shard.
    #[serde(default, skip_serializing_if = "is_default")]
    pub shard: u32,
    /// The number that the attempt will have.
    pub attempt: u32,
}

line_enum! {
    /// A line of an executor's request for permission.
    ClaimLine {
        /// Always first.
        "claim" => Claim(Claimant),
        /// An offer that the executor has a slot for.
        "accept" => Accept(Offer),
        /// An offer that it has none for, which is offered again.
        "decline" => Decline(Offer),
    }
}

/// Who claims. Only a repeat of the same claim by the same process is granted the same attempts again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Claimant {
    /// What the executor calls itself.
    pub executor: ExecutorName,
    /// Its process.
    pub process: ProcessId,
    /// A number that the process uses for no other claim.
    pub number: u64,
}

line_enum! {
    /// A line of the answer to a claim. An accepted offer that has no grant in it must not be started.
    GrantLine {
        /// Permission to start an attempt, once.
        "grant" => Grant(Grant),
        /// The claim could not be read.
        "error" => Error(Unreadable),
    }
}

/// All that an executor needs to run an attempt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Grant {
    /// The attempt's id.
    pub id: AttemptId,
    /// Its run.
    pub run: RunId,
    /// The job's name.
    pub job: JobName,
    /// The step's name. Absent in a job without `steps`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<StepName>,
    /// The index of the shard.
    #[serde(default, skip_serializing_if = "is_default")]
    pub shard: u32,
    /// How many shards the step has.
    pub shards: u32,
    /// Counted from 1 for each shard.
    pub attempt: u32,
    /// The instant that the run is for.
    pub scheduled_at: Timestamp,
    /// What to run.
    pub handler: HandlerName,
    /// The program, for the handler `@command`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<CommandLine>,
    /// Added to a process's environment.
    #[serde(default, skip_serializing_if = "Env::is_empty")]
    pub env: Env,
    /// An object. Absent means an empty one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub params: Option<Json>,
    /// How long the attempt may take.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<Span>,
    /// The job's own lease, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lease: Option<Span>,
}

line_enum! {
    /// A line of a message on REPORTS.
    ReportLine {
        /// An attempt has ended.
        "result" => Result(Report),
    }
}

/// How an attempt ended. A repeat, or one for an attempt that was declared lost, changes nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    /// The attempt's id.
    pub attempt: AttemptId,
    /// How it ended.
    pub outcome: Outcome,
    /// How long it ran, which dates its end even if the report is held up.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub elapsed_ms: Option<u64>,
    /// What the handler returned.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Json>,
    /// Why it did not succeed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

line_enum! {
    /// The value that an executor keeps in the heartbeats bucket.
    HeartbeatLine {
        /// A heartbeat.
        "heartbeat" => Heartbeat(Heartbeat),
    }
}

/// What an executor process can do, and what it holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Heartbeat {
    /// What it calls itself.
    pub executor: ExecutorName,
    /// The queue that it serves.
    pub queue: QueueName,
    /// The handlers that it has.
    pub handlers: Arc<BTreeSet<HandlerName>>,
    /// How many attempts it runs at once. Zero once it drains.
    pub slots: u32,
    /// Each attempt that runs or whose result NATS has not acknowledged, with its age in seconds.
    pub attempts: Vec<(AttemptId, u32)>,
}

impl Heartbeat {
    /// The queue group that the executor pulls from.
    pub fn group(&self) -> Group {
        Group::new(self.queue.clone(), &self.handlers)
    }
}

/// The executors of an app that serve the same queue with the same handlers. They share one consumer, so none is
/// ever handed an offer that it cannot run.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Group {
    /// The queue.
    pub queue: QueueName,
    /// The first 8 bytes of the SHA-256 of the handlers' names, sorted by their bytes, each followed by a line feed.
    pub handlers: u64,
}

impl Group {
    /// The group of the executors that have exactly `handlers`.
    pub fn new(queue: QueueName, handlers: &BTreeSet<HandlerName>) -> Self {
        use sha2::Digest;
        let digest =
            handlers.iter().fold(sha2::Sha256::new(), |digest, name| digest.chain_update(&**name).chain_update("\n"));
        let prefix = *digest.finalize().first_chunk().expect("a digest has 32 bytes");
        Self { queue, handlers: u64::from_be_bytes(prefix) }
    }
}

line_enum! {
    /// A line of a message from an owner to one executor process.
    ControlLine {
        /// The attempt's run was cancelled, or it was declared lost. This is repeated while heartbeats list the attempt.
        "stop" => Stop(Stop),
    }
}

/// Names the attempt to stop.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Stop {
    /// Its id.
    pub attempt: AttemptId,
}
