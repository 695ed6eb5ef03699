//! A run's life until an executor claims it: created, perhaps held for its time or its turn, then offered.

use std::time::Duration;

use cronjet_events::journal::{Event, RunChanged, RunCreated, RunHead};
use cronjet_events::work::Offer;
use cronjet_events::{JobId, RunId, RunStatus, Timestamp};

use super::Engine;
use crate::definition::Step;
use crate::pools::Lane;
use crate::state::Run;

const QUEUE_LIFE: Duration = Duration::from_secs(24 * 3600);

pub(super) fn lane(run: &Run, step: Step<'_>) -> Lane {
    Lane { app: run.open.run.app.clone(), queue: step.queue(), handler: step.run().handler() }
}

impl Engine {
    /// A plain run of the job's present version.
    pub(super) fn new_run(&self, job_id: JobId, scheduled_at: Timestamp) -> RunHead {
        let record = &self.state.jobs[&job_id].definition.record;
        let (app, job, job_version) = (record.app.clone(), record.name.clone(), record.version);
        RunHead {
            id: self.new_id(),
            job_id,
            app,
            job,
            job_version,
            scheduled_at,
            schedule: None,
            params: None,
            key: None,
        }
    }

    pub(super) fn create(&mut self, created: RunCreated) {
        let id = created.run.id;
        self.emit(Event::RunCreated(created));
        self.enqueue_run(id);
    }

    /// Lines up every attempt of the run that may start now.
    pub(super) fn enqueue_run(&mut self, id: RunId) {
        self.enqueue_steps(id, |_| true);
    }

    pub(super) fn enqueue_steps(&mut self, id: RunId, chosen: impl Fn(Step<'_>) -> bool) {
        let Some(run) = self.state.runs.get(&id).filter(|run| self.state.admits(run)) else { return };
        for step in run.definition.steps().filter(|step| chosen(*step)) {
            for offer in (0..step.shards()).filter_map(|shard| run.next_attempt(step, shard)) {
                self.pools.enqueue(lane(run, step), offer);
            }
        }
    }

    /// Lines up one attempt, if it may still start.
    pub(super) fn enqueue(&mut self, offer: Offer) {
        if let Some(run) = self.state.startable(offer)
            && let Some(step) = run.definition.step(offer.step)
        {
            self.pools.enqueue(lane(run, step), offer);
        }
    }

    pub(super) fn enqueue_unstarted(&mut self, job: JobId) {
        let unstarted = self.state.jobs.get(&job).into_iter().flat_map(|job| &job.unstarted);
        for run in unstarted.map(|(_, run)| *run).collect::<Vec<_>>() {
            self.enqueue_run(run);
        }
    }

    /// Queues the runs whose time has come, and expires those that have been queued for too long.
    pub(super) fn move_waiting_runs(&mut self) {
        let now = self.now.wall;
        while self.has_budget()
            && let Some(&(_, run)) = self.state.ahead.first().filter(|(at, _)| *at <= now)
        {
            self.emit(Event::RunQueued(RunChanged { run, at: now }));
            self.enqueue_run(run);
        }
        while self.has_budget()
            && let Some(&(_, run)) = self.state.queued.first().filter(|(since, _)| *since + QUEUE_LIFE <= now)
        {
            self.abandon(run, RunStatus::Expired, Some("it was queued for 24 hours".into()));
        }
    }

    pub(super) fn next_waiting_deadline(&self) -> Option<Timestamp> {
        let (ahead, queued) = (self.state.ahead.first(), self.state.queued.first());
        ahead.map(|(at, _)| *at).into_iter().chain(queued.map(|(since, _)| *since + QUEUE_LIFE)).min()
    }

    pub(super) fn make_offers(&mut self) {
        while let Some(unclaimed) = self.pools.pop_expired(self.now.heard) {
            self.enqueue(unclaimed);
        }
        self.pools.offer(self.now.heard, |offer| self.state.startable(offer).is_some(), &mut self.effects);
    }
}
