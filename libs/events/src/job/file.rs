use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Env, JobSpec, OnLost, Overlap, Params};
use crate::{AppName, QueueName, Span, is_default};

/// One document of a job file: some jobs of one app.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with `app` and `jobs`")]
pub struct JobFile {
    /// The app, which is created if it does not exist.
    pub app: AppName,
    /// Settings for every job of this document.
    #[serde(default, skip_serializing_if = "is_default")]
    pub defaults: Defaults,
    /// The jobs.
    pub jobs: Vec<JobSpec>,
}

/// Settings that a job takes unless it has its own. Labels, parameters and environment are merged by key.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[expect(missing_docs, reason = "each field is described on `JobSpec`")]
pub struct Defaults {
    pub owner: Option<String>,
    pub labels: BTreeMap<String, String>,
    pub params: Option<Params>,
    pub env: Env,
    pub queue: Option<QueueName>,
    pub shards: Option<u32>,
    pub timeout: Option<Span>,
    pub on_lost: Option<OnLost>,
    pub lease: Option<Span>,
    pub overlap: Option<Overlap>,
    pub backlog: Option<u32>,
}

impl Defaults {
    /// `job`, with these settings wherever it has none.
    pub fn fill(&self, job: JobSpec) -> JobSpec {
        let base = self.clone();
        JobSpec {
            owner: job.owner.or(base.owner),
            labels: base.labels.into_iter().chain(job.labels).collect(),
            params: [base.params, job.params].into_iter().flatten().reduce(|a, b| a.into_iter().chain(b).collect()),
            env: base.env.into_iter().chain(job.env).collect(),
            queue: job.queue.or(base.queue),
            shards: job.shards.or(base.shards),
            timeout: job.timeout.or(base.timeout),
            on_lost: job.on_lost.or(base.on_lost),
            lease: job.lease.or(base.lease),
            overlap: job.overlap.or(base.overlap),
            backlog: job.backlog.or(base.backlog),
            ..job
        }
    }
}
