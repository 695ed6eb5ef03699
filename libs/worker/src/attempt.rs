//! Runs one attempt as a task, and says when it has ended, however that came about.

use std::any::Any;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use cronjet_events::work::Grant;
use cronjet_events::{AppName, AttemptId, Json};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::mpsc::UnboundedSender;
use tokio::task::JoinHandle;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use crate::Failure;
use crate::handler::Handler;
use crate::logs::AttemptLog;

/// Starts a handler's task where the worker's user wants it.
pub(crate) type Spawn = Box<dyn Fn(BoxFuture<'static, ()>) -> JoinHandle<()> + Send>;

pub(crate) struct Attempt {
    pub(crate) app: AppName,
    pub(crate) grant: Grant,
    pub(crate) stop: CancellationToken,
    pub(crate) log: AttemptLog,
}

pub(crate) struct Ended {
    pub(crate) attempt: AttemptId,
    /// `None` if the handler was never called.
    pub(crate) result: Option<Result<Option<Json>, Failure>>,
    /// The mark of its last line in the worker's log buffer.
    pub(crate) logged: u64,
}

/// A running attempt. Dropping this drops the handler's future.
pub(crate) struct Task {
    attempt: Arc<Attempt>,
    _handle: AbortOnDropHandle<()>,
}

impl Task {
    pub(crate) fn spawn(
        spawn: &Spawn,
        attempt: Attempt,
        handler: Option<Handler>,
        start_by: Instant,
        ended: UnboundedSender<Ended>,
    ) -> Self {
        let span = tracing::debug_span!("attempt", run = %attempt.grant.run, job = %attempt.grant.job);
        let attempt = Arc::new(attempt);
        let farewell = Farewell { attempt: attempt.clone(), result: None, ended };
        let task = async move {
            // Declared before the handler's future, so that it is dropped after all that the handler holds.
            let mut farewell = farewell;
            // The process may have been frozen, or its runtime hogged, since the grant was admitted.
            if Instant::now() >= start_by {
                return;
            }
            farewell.result = Some(Err(Failure::new("the handler was dropped")));
            let attempt = farewell.attempt.clone();
            let call =
                async { handler.ok_or_else(|| Failure::new("this executor has no such handler"))?(attempt).await };
            let result = AssertUnwindSafe(call).catch_unwind().await;
            farewell.result = Some(result.unwrap_or_else(|panic| Err(panicked(&*panic))));
        };
        Self { attempt, _handle: AbortOnDropHandle::new(spawn(task.instrument(span).boxed())) }
    }

    pub(crate) fn ask_to_stop(&self) {
        self.attempt.stop.cancel();
    }
}

struct Farewell {
    attempt: Arc<Attempt>,
    result: Option<Result<Option<Json>, Failure>>,
    ended: UnboundedSender<Ended>,
}

impl Drop for Farewell {
    fn drop(&mut self) {
        let Attempt { grant, log, .. } = &*self.attempt;
        self.ended.send(Ended { attempt: grant.id, result: self.result.take(), logged: log.close(grant) }).ok();
    }
}

fn panicked(panic: &(dyn Any + Send)) -> Failure {
    let message = panic.downcast_ref::<&str>().copied().or_else(|| panic.downcast_ref::<String>().map(String::as_str));
    Failure::new(format!("the handler panicked: {}", message.unwrap_or("no message")))
}
