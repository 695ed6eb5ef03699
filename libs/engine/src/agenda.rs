//! When each schedule is next due. Finding what is due costs nothing for the jobs that are not.

use std::collections::BTreeSet;

use cronjet_events::job::{Invalid, ScheduleSpec};
use cronjet_events::{JobId, Timestamp};
use cronjet_schedule::Schedule;
use rustc_hash::FxHashMap;

use crate::state::Job;

/// One schedule of one job.
pub(crate) type ScheduleId = (JobId, u16);

/// Consecutive instants of a schedule.
#[derive(Clone, Copy)]
pub(crate) struct Instants {
    pub(crate) first: Timestamp,
    pub(crate) last: Timestamp,
    pub(crate) count: u64,
}

#[derive(Default)]
pub(crate) struct Agenda {
    entries: FxHashMap<ScheduleId, Entry>,
    due: BTreeSet<(Timestamp, ScheduleId)>,
}

struct Entry {
    schedule: Schedule,
    next: Option<Timestamp>,
}

impl Agenda {
    /// Adds the schedules of a job that is not on the agenda. Those of a paused job are there too, but never due.
    pub(crate) fn plan(&mut self, job: &Job) -> Result<(), Invalid> {
        let record = &job.definition.record;
        let specs = record.spec.schedules.iter().filter(|_| !record.deleted);
        let schedules: Vec<_> = specs.map(ScheduleSpec::compile).collect::<Result<_, _>>()?;
        for ((index, schedule), cursor) in (0..).zip(schedules).zip(&job.cursors) {
            self.entries.insert((record.id, index), Entry { schedule, next: None });
            if record.paused.is_none() {
                self.advance((record.id, index), cursor.at);
            }
        }
        Ok(())
    }

    pub(crate) fn forget(&mut self, job: &Job) {
        for id in (0..job.cursors.len() as u16).map(|index| (job.definition.record.id, index)) {
            if let Some(next) = self.entries.remove(&id).and_then(|entry| entry.next) {
                self.due.remove(&(next, id));
            }
        }
    }

    /// Makes a schedule due at its first instant after `cursor`.
    pub(crate) fn advance(&mut self, id: ScheduleId, cursor: Timestamp) {
        let Some(entry) = self.entries.get_mut(&id) else { return };
        let next = entry.schedule.next_after(cursor.into()).map(Timestamp::from).filter(|next| *next > cursor);
        if let Some(was) = std::mem::replace(&mut entry.next, next) {
            self.due.remove(&(was, id));
        }
        self.due.extend(next.map(|next| (next, id)));
    }

    pub(crate) fn earliest(&self) -> Option<(Timestamp, ScheduleId)> {
        self.due.first().copied()
    }

    pub(crate) fn next(&self, id: ScheduleId) -> Option<Timestamp> {
        self.entries.get(&id)?.next
    }

    /// The instants after `after`, up to and including `through`.
    pub(crate) fn between(&self, id: ScheduleId, after: Timestamp, through: Timestamp) -> Option<Instants> {
        let found = self.entries.get(&id)?.schedule.between(after.into(), through.into())?;
        Some(Instants { first: found.first.into(), last: found.last.into(), count: found.count })
    }
}
