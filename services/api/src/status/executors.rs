//! Which executors are alive.

use cronjet_events::api::ExecutorStatus;
use cronjet_events::lease::EXECUTOR_SILENCE;

use super::firing::ask_nats;
use super::{Inspector, Seen};

impl Inspector {
    pub(super) async fn executors(&self) -> Seen<Vec<ExecutorStatus>> {
        let (now, executors) = ask_nats(&self.bus, self.bus.executors()).await?;
        let live = executors.into_iter().filter(|executor| now.since(executor.at) < EXECUTOR_SILENCE);
        let described = live.map(|executor| ExecutorStatus {
            app: executor.app,
            name: executor.heartbeat.executor,
            process: executor.process,
            queue: executor.heartbeat.queue,
            handlers: executor.heartbeat.handlers.iter().cloned().collect(),
            slots: executor.heartbeat.slots,
            running: executor.heartbeat.attempts.len(),
        });
        Ok(described.collect())
    }
}
