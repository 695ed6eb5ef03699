use std::sync::Arc;

use chrono::{DateTime, Utc};
use cronjet_events::work::Grant;
use cronjet_events::{JobRef, LogStream, RunId};

use crate::Failure;
use crate::attempt::Attempt;

/// What a handler knows of its attempt, and its way to the log. Clones are cheap.
pub struct Context<S = ()> {
    attempt: Arc<Attempt>,
    state: Arc<S>,
}

/// Which part of a step an attempt is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    /// From 0 to `total - 1`.
    pub index: u32,
    /// 1 unless the job sets `shards`.
    pub total: u32,
}

impl<S> Clone for Context<S> {
    fn clone(&self) -> Self {
        Self::new(self.attempt.clone(), self.state.clone())
    }
}

impl<S> Context<S> {
    pub(crate) fn new(attempt: Arc<Attempt>, state: Arc<S>) -> Self {
        Self { attempt, state }
    }

    /// What was given to [`Worker::state`](crate::Worker::state).
    pub fn state(&self) -> &S {
        &self.state
    }

    /// The run, which is the same in each of its attempts.
    pub fn run_id(&self) -> RunId {
        self.grant().run
    }

    /// The job.
    pub fn job(&self) -> JobRef {
        JobRef { app: self.attempt.app.clone(), name: self.grant().job.clone() }
    }

    /// The step, in a job with `steps`.
    pub fn step(&self) -> Option<&str> {
        self.grant().step.as_deref()
    }

    /// The shard.
    pub fn shard(&self) -> Shard {
        Shard { index: self.grant().shard, total: self.grant().shards }
    }

    /// The attempt's number, counted from 1 for each shard.
    pub fn attempt(&self) -> u32 {
        self.grant().attempt
    }

    /// The instant that the run is for, however late it starts.
    pub fn scheduled_at(&self) -> DateTime<Utc> {
        self.grant().scheduled_at.into()
    }

    /// The parameters as they arrived: a JSON object.
    pub fn params_json(&self) -> &str {
        self.grant().params.as_ref().map_or("{}", |params| params.as_str())
    }

    /// All that the timer said about the attempt.
    pub fn grant(&self) -> &Grant {
        &self.attempt.grant
    }

    /// Adds lines to the run's log. It never waits.
    pub fn log(&self, text: impl AsRef<str>) {
        self.log_to(LogStream::Stdout, text);
    }

    /// Like [`log`](Self::log), on the given stream.
    pub fn log_to(&self, stream: LogStream, text: impl AsRef<str>) {
        self.attempt.log.write(self.grant(), stream, text.as_ref());
    }

    /// Whether the attempt should stop: it was cancelled, timed out or lost its lease, or the worker must exit.
    ///
    /// A handler that then returns a failure is recorded with that reason. One that returns `Ok` has succeeded, unless
    /// it timed out. One that goes on is dropped at an `await` after a [grace](crate::Worker::grace).
    pub fn is_cancelled(&self) -> bool {
        self.attempt.stop.is_cancelled()
    }

    /// Waits until [`is_cancelled`](Self::is_cancelled).
    pub async fn cancelled(&self) {
        self.attempt.stop.cancelled().await;
    }

    /// Awaits `work`, or drops it and fails as soon as the attempt should stop.
    pub async fn until_cancelled<T>(&self, work: impl Future<Output = T>) -> Result<T, Failure> {
        self.attempt.stop.run_until_cancelled(work).await.ok_or_else(|| Failure::new("the attempt was stopped"))
    }
}
