//! Takes in a change from the catalog.

use std::sync::Arc;

use cronjet_events::catalog::JobRecord;
use cronjet_events::job::Overlap;
use cronjet_events::journal::{Event, JobChanged};
use cronjet_events::{JobId, RunStatus, SkipReason, Timestamp};

use super::{Engine, Progress};
use crate::Effect;

impl Engine {
    /// A version governs the instants after its catalog time, or after those that have fired if that is later.
    pub(super) fn change_job(&mut self, new: &Arc<JobRecord>, stored_at: Timestamp) -> Progress {
        let old = self.state.jobs.get(&new.id);
        if self.state.names.get(&(new.app.clone(), new.name.clone())) != old.map(|_| &new.id) {
            self.effects.push(Effect::Warn(format!("passing over {}/{}: its id is not its own", new.app, new.name)));
            return Progress::Done;
        }
        // A change is read again if the message that journaled it was full before it could say so.
        if old.is_some_and(|old| old.definition.record == *new) {
            return Progress::Done;
        }
        let cursors = old.into_iter().flat_map(|old| &old.cursors).map(|cursor| cursor.at);
        let after = cursors.fold(stored_at.min(self.now.wall), Timestamp::max);
        let (schedules, overlap) =
            old.map_or((0, None), |old| (old.cursors.len() as u16, Some(old.definition.overlap())));

        for index in 0..schedules {
            if self.account_through((new.id, index), after) == Progress::Unfinished {
                return Progress::Unfinished;
            }
        }
        if new.deleted && self.cancel_unstarted(new.id) == Progress::Unfinished {
            return Progress::Unfinished;
        }
        self.state.jobs.get(&new.id).into_iter().for_each(|old| self.agenda.forget(old));
        self.emit(Event::JobChanged(JobChanged { job: new.clone(), after }));
        self.plan(new.id);
        if overlap == Some(Overlap::Queue) && new.spec.overlap == Some(Overlap::Allow) {
            self.enqueue_unstarted(new.id);
        }
        Progress::Done
    }

    fn account_through(&mut self, schedule @ (id, index): (JobId, u16), through: Timestamp) -> Progress {
        let job = &self.state.jobs[&id];
        if job.definition.record.paused.is_some()
            && let Some(instants) = self.agenda.between(schedule, job.cursors[usize::from(index)].at, through)
        {
            self.skip(schedule, SkipReason::Paused, instants);
        }
        while let Some(instant) = self.agenda.next(schedule).filter(|instant| *instant <= through) {
            if !self.has_budget() {
                return Progress::Unfinished;
            }
            self.fire(schedule, instant, through);
        }
        Progress::Done
    }

    fn cancel_unstarted(&mut self, id: JobId) -> Progress {
        while let Some(&(_, run)) = self.state.jobs.get(&id).and_then(|job| job.unstarted.last()) {
            if !self.has_budget() {
                return Progress::Unfinished;
            }
            self.abandon(run, RunStatus::Cancelled, Some("its job was deleted".into()));
        }
        Progress::Done
    }
}
