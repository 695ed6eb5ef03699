//! Turns each instant of a schedule into a run or a skip.

use std::time::Duration;

use cronjet_events::journal::{Event, RunCreated, RunHead, Skipped};
use cronjet_events::{JobId, RunId, RunStatus, SkipReason, Timestamp};

use super::Engine;
use crate::Effect;
use crate::agenda::{Instants, ScheduleId};

/// An occurrence up to this late simply fires.
const GRACE: Duration = Duration::from_secs(60);
/// How far ids may be ahead of the clock after a burst, or a takeover from a node whose clock was ahead.
const ID_LEAD: Duration = Duration::from_secs(5);
const MILLISECOND: Duration = Duration::from_millis(1);

impl Engine {
    pub(super) fn plan(&mut self, id: JobId) {
        if let Some(job) = self.state.jobs.get(&id)
            && let Err(fault) = self.agenda.plan(job)
        {
            let record = &job.definition.record;
            self.effects.push(Effect::Warn(format!("{}/{} cannot fire: {fault}", record.app, record.name)));
        }
    }

    pub(super) fn fire_due(&mut self) {
        while self.has_budget()
            && let Some((instant, schedule)) = self.agenda.earliest().filter(|(instant, _)| *instant <= self.now.wall)
        {
            self.fire(schedule, instant, self.now.wall);
        }
    }

    /// Accounts for `instant`, which is the schedule's next, and perhaps for later ones up to `through`.
    pub(super) fn fire(&mut self, schedule: ScheduleId, instant: Timestamp, through: Timestamp) {
        let too_old = through.min(self.now.wall - GRACE - MILLISECOND);
        let missed =
            (instant <= too_old).then(|| self.agenda.between(schedule, instant - MILLISECOND, too_old)).flatten();
        let accounted = missed.map_or(instant, |missed| missed.last);
        self.agenda.advance(schedule, accounted);
        match missed {
            None => self.occur(schedule, instant),
            // Of the missed ones the newest runs, unless a newer one fires anyway.
            Some(missed) if self.agenda.next(schedule).is_some_and(|newer| newer <= through) => {
                self.skip(schedule, SkipReason::Missed, missed);
            }
            Some(missed) => {
                if let Some(older) = self.agenda.between(schedule, instant - MILLISECOND, missed.last - MILLISECOND) {
                    self.skip(schedule, SkipReason::Missed, older);
                }
                self.occur(schedule, missed.last);
            }
        }
    }

    fn occur(&mut self, schedule @ (job_id, index): ScheduleId, instant: Timestamp) {
        let job = &self.state.jobs[&job_id];
        // Only runs that were waiting at the instant count against it, so a late timer skips nothing by catching up.
        // Ids run ahead of a clock that went back, and then say nothing of when their runs were made.
        let was_waiting = |run: &RunId| !(instant..=self.now.wall + ID_LEAD).contains(&run.time());
        if job.backlog.get(job.definition.backlog() - 1).is_some_and(was_waiting) {
            return self.skip(schedule, SkipReason::Backlog, Instants { first: instant, last: instant, count: 1 });
        }
        let run = RunHead { schedule: Some(index), ..self.new_run(job_id, instant) };
        self.create(RunCreated { run, status: RunStatus::Queued, command: None });
    }

    pub(super) fn skip(&mut self, (job_id, schedule): ScheduleId, reason: SkipReason, instants: Instants) {
        let job = &self.state.jobs[&job_id];
        let (record, Instants { first, last, count }) = (&job.definition.record, instants);
        let skipped = match job.cursors[usize::from(schedule)].skipped.as_deref() {
            Some(range) if range.reason == reason => Skipped { last, count: range.count + count, ..range.clone() },
            _ => {
                let (app, job, job_version) = (record.app.clone(), record.name.clone(), record.version);
                Skipped { id: self.new_id(), job_id, app, job, job_version, schedule, reason, first, last, count }
            }
        };
        self.emit(Event::Skipped(skipped));
    }
}
