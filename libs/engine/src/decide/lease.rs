//! Every running attempt has a lease, which its executor's heartbeats renew.

use std::time::Duration;

use cronjet_events::journal::Attempt;
use cronjet_events::lease::{self, EXECUTOR_SILENCE};
use cronjet_events::snapshot::ShardState;
use cronjet_events::work::{Heartbeat, Report};
use cronjet_events::{AppName, AttemptId, Outcome, ProcessId, RunId, RunStatus, Span};

use super::{Engine, Progress};
use crate::Effect;
use crate::state::Run;

const CHECK_INTERVAL: Duration = Duration::from_millis(250);

pub(super) struct Lease {
    run: RunId,
    step: u16,
    shard: u32,
    configured: Option<Span>,
    expires: Duration,
}

impl Engine {
    /// Gives the attempts of an earlier owner a whole lease, since nobody knows when they were last listed.
    pub(super) fn adopt_attempts(&mut self, run: RunId) {
        for attempt in self.state.runs[&run].running_attempts().cloned().collect::<Vec<_>>() {
            self.open_lease(&attempt);
        }
    }

    pub(super) fn open_lease(&mut self, attempt: &Attempt) {
        let &Attempt { id, run, step, shard, process, started_at, .. } = attempt;
        let configured = self.state.runs[&run].definition.step(step).and_then(|step| step.lease());
        let expires = self.now.heard + lease::length(configured, self.now.wall.since(started_at));
        self.leases.insert(id, Lease { run, step, shard, configured, expires });
        self.pools.occupy(process);
    }

    pub(super) fn renew_lease(&mut self, attempt: AttemptId, age: Duration) {
        if let Some(lease) = self.leases.get_mut(&attempt) {
            lease.expires = lease.expires.max(self.now.heard + lease::length(lease.configured, age));
        }
    }

    pub(super) fn renew_all_leases(&mut self) {
        let age = |id: &AttemptId| Some((*id, self.now.wall.since(self.running(*id)?.1.started_at)));
        for (attempt, age) in self.leases.keys().filter_map(age).collect::<Vec<_>>() {
            self.renew_lease(attempt, age);
        }
    }

    pub(super) fn close_lease(&mut self, attempt: &Attempt) {
        self.leases.remove(&attempt.id);
        self.pools.vacate(attempt.process);
    }

    /// The attempt with that id and its run, if it is running.
    pub(super) fn running(&self, id: AttemptId) -> Option<(&Run, &Attempt)> {
        let lease = self.leases.get(&id)?;
        let run = self.state.runs.get(&lease.run)?;
        match run.shard(lease.step, lease.shard) {
            ShardState::Running(attempt) => Some((run, attempt)),
            _ => None,
        }
    }

    pub(super) fn heartbeat(&mut self, app: AppName, process: ProcessId, heartbeat: &Heartbeat, age: Duration) {
        for &(id, seconds) in &heartbeat.attempts {
            let held = self.running(id).filter(|(run, attempt)| run.open.run.app == app && attempt.process == process);
            let unwanted = match held.map(|(run, _)| run.open.status) {
                Some(status) => {
                    self.renew_lease(id, Duration::from_secs(seconds.into()));
                    status == RunStatus::Stopping
                }
                // A suspended machine's clock stands still, so its executor may not know that it lost the attempt.
                // A younger attempt has merely been reported since the heartbeat.
                None => seconds > 0 && RunId::from(id).partition() == self.partition,
            };
            if unwanted {
                self.effects.push(Effect::Stop { app: app.clone(), process, attempt: id });
            }
        }
        self.pools.hear(app, process, heartbeat, self.now.heard, EXECUTOR_SILENCE.saturating_sub(age));
    }

    pub(super) fn check_leases(&mut self) {
        let heard = self.now.heard;
        if heard >= self.next_lease_check {
            self.next_lease_check = heard + CHECK_INTERVAL;
            if self.leases.values().any(|lease| lease.expires <= heard) {
                self.effects.push(Effect::CatchUp(heard));
            }
        }
    }

    pub(super) fn declare_lost(&mut self, as_of: Duration) -> Progress {
        let mut lost: Vec<_> =
            self.leases.iter().filter(|(_, lease)| lease.expires <= as_of).map(|(id, _)| *id).collect();
        lost.sort_unstable();
        for attempt in lost {
            if !self.has_budget() {
                return Progress::Unfinished;
            }
            let error = Some("its executor was silent for longer than the lease".into());
            self.end_attempt(Report { attempt, outcome: Outcome::Lost, elapsed_ms: None, result: None, error });
        }
        Progress::Done
    }
}
