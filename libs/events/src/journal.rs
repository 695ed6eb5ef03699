//! The JOURNAL streams: each partition's decisions, which are the truth about runs.
//!
//! Events record outcomes, so folding them needs no cron, zone data or default.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::catalog::JobRecord;
use crate::lines::{self, StoredError, line_enum};
use crate::{
    AppName, AttemptId, CommandId, ExecutorName, JobId, JobName, Json, Outcome, ProcessId, RunId, RunStatus,
    SkipReason, StepName, Timestamp, is_default,
};

line_enum! {
    /// A line of a journal message.
    Event {
        /// Always first, and only there.
        "batch" => Batch(Batch),
        /// A node took the partition. This write fences the owner before it.
        "owner_changed" => OwnerChanged(OwnerChanged),
        /// A job was created, edited, paused, resumed or deleted.
        "job_changed" => JobChanged(JobChanged),
        /// Instants of a schedule became no run.
        "skipped" => Skipped(Skipped),
        /// A schedule fired, or a run was submitted.
        "run_created" => RunCreated(RunCreated),
        /// The time of a run that was submitted ahead has come.
        "run_queued" => RunQueued(RunChanged),
        /// An executor's claim was granted.
        "attempt_started" => AttemptStarted(Attempt),
        /// An attempt ended, and its run goes on.
        "attempt_ended" => AttemptEnded(AttemptEnded),
        /// A run was cancelled while attempts of it ran.
        "run_stopping" => RunStopping(RunChanged),
        /// A run ended.
        "run_finished" => RunFinished(RunFinished),
    }
}

/// Reads a whole journal message, or nothing of it.
pub fn decode(payload: &[u8]) -> Result<Vec<Event>, StoredError> {
    lines::check_format(payload)?;
    let mut events = lines::read(payload).peekable();
    match events.peek() {
        Some(Ok(Event::Batch(_))) => Ok(events.collect::<Result<_, _>>()?),
        _ => Err(StoredError::Foreign("it does not start with a `batch` line".into())),
    }
}

/// What a whole message has in common.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Batch {
    /// The version of the stored format.
    pub format: u32,
    /// When its events were decided.
    pub at: Timestamp,
    /// The input that is dealt with, once this message is.
    pub covers: Positions,
}

/// How far a partition has read the streams that feed it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Positions {
    /// A sequence of CATALOG.
    pub catalog: u64,
    /// A sequence of REPORTS.
    pub reports: u64,
}

/// Who owns the partition from here on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OwnerChanged {
    /// The timer node.
    pub node: ProcessId,
}

/// A catalog change, as the partition took it in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct JobChanged {
    /// The job as it now stands.
    pub job: Arc<JobRecord>,
    /// It governs the instants after this one. Those up to it are accounted for.
    pub after: Timestamp,
}

/// Consecutive instants of a schedule that became no run. A later event with the same id extends the range.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Skipped {
    /// Places the record among the runs.
    pub id: RunId,
    /// The job's id.
    pub job_id: JobId,
    /// Its app.
    pub app: AppName,
    /// Its name.
    pub job: JobName,
    /// The version whose schedule named the instants.
    pub job_version: u32,
    /// The index of that schedule.
    #[serde(default, skip_serializing_if = "is_default")]
    pub schedule: u16,
    /// Why.
    pub reason: SkipReason,
    /// The first instant.
    pub first: Timestamp,
    /// The last instant.
    pub last: Timestamp,
    /// How many there are.
    pub count: u64,
}

/// What is frozen about a run when it is created.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RunHead {
    /// Its id, which holds the time of its creation.
    pub id: RunId,
    /// The job's id.
    pub job_id: JobId,
    /// Its app.
    pub app: AppName,
    /// Its name.
    pub job: JobName,
    /// The version that every attempt runs.
    pub job_version: u32,
    /// The instant that it is for.
    pub scheduled_at: Timestamp,
    /// The index of the schedule that fired. Absent for a submitted run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schedule: Option<u16>,
    /// Submitted parameters, which are laid over the job's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub params: Option<Json>,
    /// The submitter's idempotency key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<Arc<str>>,
}

/// A new run. If a schedule fired, that schedule's cursor moves to `scheduled_at`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RunCreated {
    /// The run.
    pub run: RunHead,
    /// `queued`, or `scheduled` if it was submitted ahead of its time.
    pub status: RunStatus,
    /// The command that submitted it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<CommandRef>,
}

/// A command, and until when a repeat of it may arrive.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CommandRef {
    /// Its id.
    pub id: CommandId,
    /// After this it is refused, so it need not be remembered.
    pub deadline: Timestamp,
}

/// A run's move to the status that the event names.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RunChanged {
    /// The run.
    pub run: RunId,
    /// When.
    pub at: Timestamp,
}

/// One try at one shard of one step of a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Attempt {
    /// Its id.
    pub id: AttemptId,
    /// Its run.
    pub run: RunId,
    /// The index of its step.
    #[serde(default, skip_serializing_if = "is_default")]
    pub step: u16,
    /// The index of its shard.
    #[serde(default, skip_serializing_if = "is_default")]
    pub shard: u32,
    /// Counted from 1 for each shard.
    pub number: u32,
    /// What its executor calls itself.
    pub executor: ExecutorName,
    /// That executor's process.
    pub process: ProcessId,
    /// The number of the claim that won it, among those of that process.
    pub claim: u64,
    /// When it was granted.
    pub started_at: Timestamp,
}

/// An ended attempt's row of history.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AttemptRow {
    /// Its id.
    pub id: AttemptId,
    /// The name of its step. Absent in a job without `steps`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<StepName>,
    /// The index of its shard.
    #[serde(default, skip_serializing_if = "is_default")]
    pub shard: u32,
    /// Counted from 1 for each shard.
    pub number: u32,
    /// What its executor calls itself.
    pub executor: ExecutorName,
    /// When it was granted.
    pub started_at: Timestamp,
    /// When it ended.
    pub finished_at: Timestamp,
    /// How it ended.
    pub outcome: Outcome,
    /// What the handler returned.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Json>,
    /// Why it did not succeed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// The end of an attempt that does not end its run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AttemptEnded {
    /// The run.
    pub run: RunId,
    /// Its status from here on.
    pub status: RunStatus,
    /// The attempt.
    pub attempt: AttemptRow,
    /// Whether the shard gets another attempt.
    #[serde(default, skip_serializing_if = "is_default")]
    pub again: bool,
}

/// A run's whole row of history.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RunFinished {
    /// The run.
    pub run: RunHead,
    /// How it ended.
    pub status: RunStatus,
    /// When its first attempt was granted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started_at: Option<Timestamp>,
    /// When it ended.
    pub finished_at: Timestamp,
    /// How many attempts were started, over all its shards.
    pub attempts: u32,
    /// Why it did not succeed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The attempt whose end ended the run. It has no `attempt_ended`, so a plain run costs one row.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_attempt: Option<AttemptRow>,
}
