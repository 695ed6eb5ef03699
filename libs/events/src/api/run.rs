use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    AppName, AttemptId, ExecutorName, JobName, Json, Outcome, RunId, RunStatus, SkipReason, StepName, Timestamp,
};

/// A run as lists show it, or with the status `skipped` a record of instants that became none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Run {
    /// Its id.
    pub id: RunId,
    /// Its job's app.
    pub app: AppName,
    /// Its job's name.
    pub job: JobName,
    /// The version of the job that it runs.
    pub job_version: u32,
    /// Where it stands.
    pub status: RunStatus,
    /// What made it.
    pub trigger: Trigger,
    /// The instant that it is for. In a skip record, the first.
    pub scheduled_at: Timestamp,
    /// When its first attempt was granted.
    pub started_at: Option<Timestamp>,
    /// Whether it started more than 5 s after its instant.
    #[serde(default)]
    pub late: bool,
    /// When it ended.
    pub finished_at: Option<Timestamp>,
    /// How many attempts were started, over all its shards.
    pub attempts: u32,
    /// The executor of its latest attempt.
    pub executor: Option<ExecutorName>,
    /// Why it did not succeed.
    pub error: Option<String>,
    /// Present in a skip record.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skip: Option<Skip>,
}

impl Run {
    /// Above what a failover costs, so that the mark points at real trouble.
    const LATE_AFTER: Duration = Duration::from_secs(5);

    /// Whether a run for `scheduled_at` counts as [`late`](Self::late).
    pub fn is_late(scheduled_at: Timestamp, started_at: Option<Timestamp>) -> bool {
        started_at.is_some_and(|started_at| started_at.since(scheduled_at) > Self::LATE_AFTER)
    }
}

/// What made a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Trigger {
    /// One of the job's schedules.
    Schedule,
    /// A request.
    Submit,
}

/// The range of a skip record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Skip {
    /// Why the instants became no run.
    pub reason: SkipReason,
    /// How many there are.
    pub count: u64,
    /// The last of them.
    pub until: Timestamp,
}

/// All that is known of one run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RunDetail {
    /// What lists show.
    #[serde(flatten)]
    pub run: Run,
    /// The submitted parameters, which were laid over the job's.
    pub params: Option<Json>,
    /// The submitter's idempotency key.
    pub key: Option<String>,
    /// What the handler returned. In a run of several shards or steps, see each attempt.
    pub result: Option<Json>,
    /// Its ended attempts, oldest first.
    pub attempt_history: Vec<AttemptView>,
}

/// One ended attempt of a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AttemptView {
    /// Its id.
    pub id: AttemptId,
    /// The name of its step, in a job with `steps`.
    pub step: Option<StepName>,
    /// The index of its shard.
    pub shard: u32,
    /// Counted from 1 for each shard.
    pub number: u32,
    /// Its executor.
    pub executor: ExecutorName,
    /// When it was granted.
    pub started_at: Timestamp,
    /// When it ended.
    pub finished_at: Timestamp,
    /// How it ended.
    pub outcome: Outcome,
    /// What the handler returned.
    pub result: Option<Json>,
    /// Why it did not succeed.
    pub error: Option<String>,
}
