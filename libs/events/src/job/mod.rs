//! A job's definition, as users write it.

mod check;
mod file;
mod run;
mod schedule;

use std::collections::BTreeMap;

pub use check::Invalid;
pub use cronjet_schedule::Dialect;
pub use file::{Defaults, JobFile};
pub use run::{CommandLine, RunSpec};
pub use schedule::ScheduleSpec;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{HandlerName, JobName, QueueName, Span, StepName, is_default};

/// Parameters as a definition holds them.
pub type Params = serde_json::Map<String, serde_json::Value>;

/// Environment variables, by name.
pub type Env = BTreeMap<String, String>;

/// A job: when it fires, and what it runs. It has either `run` or `steps`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct JobSpec {
    /// Unique within the app. A file must give it; in a request it may be left to the URL.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<JobName>,
    /// What the job is for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// Whom to ask about it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// Free tags.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    /// Creates the job paused. It has no effect on a job that exists.
    #[serde(skip_serializing_if = "is_default")]
    pub paused: bool,
    /// When it fires. With none, it runs only when submitted.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub schedules: Vec<ScheduleSpec>,
    /// What a job of one step runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<RunSpec>,
    /// The steps of a larger job. They inherit the job's settings.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<StepSpec>,
    /// Given to the handler.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub params: Option<Params>,
    /// Added to a command's environment.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub env: Env,
    /// Which of the app's executors may run it. `default` if left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queue: Option<QueueName>,
    /// How many numbered parts run side by side. 1 if left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shards: Option<u32>,
    /// How long an attempt may take. No limit if left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<Span>,
    /// What follows an attempt whose executor vanished. `rerun` if left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_lost: Option<OnLost>,
    /// How long its executor may be silent before an attempt is lost. If left out, it grows with the attempt's age.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lease: Option<Span>,
    /// Whether runs may overlap. `queue` if left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub overlap: Option<Overlap>,
    /// How many scheduled runs may wait before further instants are skipped. 10 if left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub backlog: Option<u32>,
}

impl JobSpec {
    /// The queue that one of its steps waits in, or with `None` its own `run`.
    pub fn queue_of(&self, step: Option<&StepSpec>) -> QueueName {
        step.and_then(|step| step.queue.as_ref()).or(self.queue.as_ref()).cloned().unwrap_or_default()
    }

    /// The queue and the handler that an executor must have, for each step.
    pub fn lanes(&self) -> impl Iterator<Item = (QueueName, HandlerName)> {
        let steps = self.steps.iter().map(|step| (self.queue_of(Some(step)), step.run.handler()));
        self.run.iter().map(|run| (self.queue_of(None), run.handler())).chain(steps)
    }
}

/// One step of a job. What it leaves out, it takes from the job.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StepSpec {
    /// Unique within the job.
    pub name: StepName,
    /// The steps that must succeed first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub needs: Vec<StepName>,
    /// What it runs.
    pub run: RunSpec,
    /// Laid over the job's parameters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub params: Option<Params>,
    /// Laid over the job's environment.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub env: Env,
    /// As on a job.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queue: Option<QueueName>,
    /// As on a job.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shards: Option<u32>,
    /// As on a job.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<Span>,
    /// As on a job.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_lost: Option<OnLost>,
    /// As on a job.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lease: Option<Span>,
}

/// What a run does while an earlier run of its job is unfinished, anywhere in the cluster.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Overlap {
    /// It waits its turn.
    #[default]
    Queue,
    /// It runs beside the other.
    Allow,
}

/// What follows a lost attempt.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnLost {
    /// A new attempt, at most three times.
    #[default]
    Rerun,
    /// The run fails.
    Fail,
}
