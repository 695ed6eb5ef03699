//! A partition's state after some journal message, which spares a reader the messages before it.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::catalog::JobRecord;
use crate::journal::{Attempt, CommandRef, Positions, RunHead, Skipped};
use crate::lines::{self, StoredError, line_enum};
use crate::{JobId, RunId, RunStatus, Timestamp, is_default};

line_enum! {
    /// A line of a snapshot. They come in this order.
    SnapshotLine {
        /// Always first, and only there.
        "snapshot" => Head(SnapshotHead),
        /// A job.
        "job" => Job(JobState),
        /// An earlier version of a job, which an open run still uses.
        "version" => Version(Arc<JobRecord>),
        /// An open run.
        "run" => Run(Arc<OpenRun>),
        /// A command whose repeat may still arrive.
        "command" => Command(RememberedCommand),
        /// The idempotency key of a finished run.
        "key" => Key(RememberedKey),
    }
}

/// The lines of a snapshot.
pub fn decode(payload: &[u8]) -> Result<impl Iterator<Item = Result<SnapshotLine, StoredError>>, StoredError> {
    lines::check_format(payload)?;
    Ok(lines::read(payload).map(|line| Ok(line?)))
}

/// The state that belongs to no job or run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SnapshotHead {
    /// The version of the stored format.
    pub format: u32,
    /// The input that is dealt with.
    pub covers: Positions,
    /// The last id given out.
    pub last_id: RunId,
    /// The latest time of any batch. Commands and keys that ran out before it are forgotten.
    pub clock: Timestamp,
}

/// A job, and how far its schedules are accounted for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct JobState {
    /// The job as it stands.
    pub job: Arc<JobRecord>,
    /// One for each schedule, and at least one.
    pub cursors: Vec<Cursor>,
}

/// How far a schedule is accounted for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Cursor {
    /// Every instant up to this one is a run or a skip.
    pub at: Timestamp,
    /// The record that ends at the cursor, which a further skip for the same reason extends.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skipped: Option<Box<Skipped>>,
}

/// A run that has not finished.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OpenRun {
    /// What was frozen at its creation.
    pub run: RunHead,
    /// Where it stands.
    pub status: RunStatus,
    /// When it last became queued.
    pub queued_at: Timestamp,
    /// When its first attempt was granted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started_at: Option<Timestamp>,
    /// How many attempts were started, over all its shards.
    #[serde(default, skip_serializing_if = "is_default")]
    pub attempts: u32,
    /// The first shard to fail for good decides how the run will end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<Box<Failure>>,
    /// By index, up to the last step that has had an attempt.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<StepState>,
}

/// How a run will end, once its other shards have.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Failure {
    /// The run's final status.
    pub status: RunStatus,
    /// Its error.
    pub error: Option<String>,
}

/// The progress of one step of a run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StepState {
    /// How many of its shards run.
    pub running: u32,
    /// How many have succeeded.
    pub succeeded: u32,
    /// How many have ended otherwise, for good.
    pub failed: u32,
    /// By index, up to the last shard that has had an attempt.
    pub shards: Vec<ShardState>,
}

/// The progress of one shard.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ShardState {
    /// It has had this many attempts, and needs another.
    Waiting(u32),
    /// This attempt runs.
    Running(Attempt),
    /// It gets no further attempt.
    Ended,
}

/// A submit that was carried out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RememberedCommand {
    /// The command.
    pub command: CommandRef,
    /// The run that it made.
    pub run: RunId,
}

/// An idempotency key that outlives its run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RememberedKey {
    /// Keys are per job.
    pub job_id: JobId,
    /// The key.
    pub key: Arc<str>,
    /// The run that had it.
    pub run: RunId,
    /// When it is forgotten.
    pub until: Timestamp,
}
