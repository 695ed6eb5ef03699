use std::time::SystemTime;

use futures_util::future::BoxFuture;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use crate::Bus;

/// What a role takes from its machine, but for Tokio's clock. The simulator puts its own in place of [`RealMachine`].
pub trait Machine: Send + Sync {
    /// The time of day.
    fn wall(&self) -> SystemTime;

    /// 64 random bits.
    fn random(&self) -> u64;

    /// Starts a task.
    fn spawn(&self, task: BoxFuture<'static, ()>) -> JoinHandle<()>;

    /// Starts a long computation where it holds up no task.
    fn compute(&self, work: Box<dyn FnOnce() + Send>);
}

/// This machine, and the Tokio runtime that the caller is on.
pub struct RealMachine;

impl Machine for RealMachine {
    fn wall(&self) -> SystemTime {
        SystemTime::now()
    }

    fn random(&self) -> u64 {
        rand::random()
    }

    fn spawn(&self, task: BoxFuture<'static, ()>) -> JoinHandle<()> {
        tokio::spawn(task)
    }

    fn compute(&self, work: Box<dyn FnOnce() + Send>) {
        tokio::task::spawn_blocking(work);
    }
}

impl Bus {
    /// The machine that this end of the connection is on.
    pub fn machine(&self) -> &dyn Machine {
        &*self.machine
    }

    /// Starts a task within the current span. It ends if its handle is dropped.
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) -> AbortOnDropHandle<()> {
        AbortOnDropHandle::new(self.machine.spawn(Box::pin(task.in_current_span())))
    }

    /// Does a long computation where it holds up no task.
    pub async fn compute<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> T {
        let (done, result) = oneshot::channel();
        self.machine.compute(Box::new(move || drop(done.send(work()))));
        result.await.expect("a computation panicked")
    }
}
