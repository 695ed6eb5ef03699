//! One method for each route.

use std::time::Duration;

use cronjet_events::api::{
    Applied, ApplyRequest, Cancelled, Job, JobRevision, LogPage, Page, PageQuery, PauseRequest, Run, RunDetail,
    RunQuery, Status, SubmitRequest, Submitted,
};
use cronjet_events::catalog::AppRecord;
use cronjet_events::job::JobSpec;
use cronjet_events::{AppName, JobRef, RunId};
use reqwest::header::IF_MATCH;
use reqwest::{Method, RequestBuilder};
use serde::de::IgnoredAny;

use crate::{Client, Fetched, Result, Written};

/// Each changed job costs NATS an fsync, and one call may hold a hundred thousand.
const APPLY_TIMEOUT: Duration = Duration::from_secs(600);

impl Client {
    /// The apps, by name.
    pub async fn apps(&self, page: &PageQuery) -> Result<Fetched<Page<AppRecord>>> {
        self.fetch(self.request(Method::GET, "/apps").query(page)).await
    }

    /// The jobs of one app or of all, by name.
    pub async fn jobs(&self, app: Option<&AppName>, page: &PageQuery) -> Result<Fetched<Page<Job>>> {
        let path = app.map_or("/jobs".into(), |app| format!("/apps/{app}/jobs"));
        self.fetch(self.request(Method::GET, path).query(page)).await
    }

    /// One job.
    pub async fn job(&self, job: &JobRef) -> Result<Job> {
        Ok(self.send(self.job_request(Method::GET, job, "")).await?.value)
    }

    /// Creates or replaces a job, and its app if need be. With `if_version`, only a job at that version is replaced.
    pub async fn put_job(&self, job: &JobRef, spec: &JobSpec, if_version: Option<u32>) -> Result<Written<Job>> {
        self.write(guarded(self.job_request(Method::PUT, job, "").json(spec), if_version)).await
    }

    /// Deletes a job and cancels its open runs. With `if_version`, only a job at that version is deleted.
    pub async fn delete_job(&self, job: &JobRef, if_version: Option<u32>) -> Result<Written<Job>> {
        self.write(guarded(self.job_request(Method::DELETE, job, ""), if_version)).await
    }

    /// Stops a job's schedules. Nothing fires after a confirmed pause.
    pub async fn pause(&self, job: &JobRef, reason: Option<&str>) -> Result<Written<Job>> {
        let body = PauseRequest { reason: reason.map(Into::into) };
        self.write(self.job_request(Method::POST, job, "/pause").json(&body)).await
    }

    /// Starts a job's schedules again.
    pub async fn resume(&self, job: &JobRef) -> Result<Written<Job>> {
        self.write(self.job_request(Method::POST, job, "/resume")).await
    }

    /// The changes to a job, newest first. A deleted job has them too.
    pub async fn job_history(&self, job: &JobRef, page: &PageQuery) -> Result<Page<JobRevision>> {
        Ok(self.send(self.job_request(Method::GET, job, "/history").query(page)).await?.value)
    }

    /// Creates, updates and prunes many jobs. If any is invalid, nothing changes.
    pub async fn apply(&self, request: &ApplyRequest) -> Result<Written<Applied>> {
        self.write(self.request(Method::POST, "/apply").json(request).timeout(APPLY_TIMEOUT)).await
    }

    /// Asks for a run of a job.
    pub async fn submit(&self, job: &JobRef, request: &SubmitRequest) -> Result<Submitted> {
        Ok(self.send(self.job_request(Method::POST, job, "/runs").json(request)).await?.value)
    }

    /// Runs, newest first.
    pub async fn runs(&self, query: &RunQuery) -> Result<Fetched<Page<Run>>> {
        self.fetch(self.request(Method::GET, "/runs").query(query)).await
    }

    /// One run, with its result and its attempts.
    pub async fn run(&self, id: RunId) -> Result<Fetched<RunDetail>> {
        self.fetch(self.request(Method::GET, format!("/runs/{id}"))).await
    }

    /// A page of a run's log.
    pub async fn logs(&self, id: RunId, page: &PageQuery) -> Result<Fetched<LogPage>> {
        self.fetch(self.request(Method::GET, format!("/runs/{id}/logs")).query(page)).await
    }

    /// Cancels a run that has not finished.
    pub async fn cancel(&self, id: RunId) -> Result<Cancelled> {
        Ok(self.send(self.request(Method::POST, format!("/runs/{id}/cancel"))).await?.value)
    }

    /// How the installation stands. It is `Ok` for an unhealthy one too.
    pub async fn status(&self) -> Result<Status> {
        Ok(self.send(self.request(Method::GET, "/status")).await?.value)
    }

    /// Succeeds if the API node is alive.
    pub async fn alive(&self) -> Result<()> {
        self.send::<IgnoredAny>(self.request_at_root(Method::GET, "/healthz")).await.map(drop)
    }

    /// Succeeds if NATS answers and every partition is firing. Otherwise the error names the cause.
    pub async fn ready(&self) -> Result<()> {
        self.send::<IgnoredAny>(self.request_at_root(Method::GET, "/readyz")).await.map(drop)
    }

    fn job_request(&self, method: Method, job: &JobRef, suffix: &str) -> RequestBuilder {
        self.request(method, format_args!("/apps/{}/jobs/{}{suffix}", job.app, job.name))
    }
}

fn guarded(request: RequestBuilder, if_version: Option<u32>) -> RequestBuilder {
    match if_version {
        Some(version) => request.header(IF_MATCH, format!("\"{version}\"")),
        None => request,
    }
}
