//! Promise 1: each instant that a schedule names becomes exactly one run, or lies in exactly one skip with a true reason.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use cronjet_events::catalog::JobRecord;
use cronjet_events::job::ScheduleSpec;
use cronjet_events::journal::{Attempt, Event, JobChanged, RunFinished, RunHead, Skipped};
use cronjet_events::{JobId, RunId, SkipReason};
use serde_json::json;

use super::{Verdict, ensure};
use crate::evidence::{Change, Entry, Evidence};

const GRACE_MILLIS: i64 = 60_000;
/// How far a timer's clock may be ahead of the broker's, and how long the answer that showed this may have taken.
const EARLY_MILLIS: i64 = 4000;

/// The first instant after `after`, by plain arithmetic.
fn next(schedule: &ScheduleSpec, after: i64) -> Option<i64> {
    let seconds = |cron: &String| cron[2..].split(' ').next()?.parse::<i64>().ok();
    let period = schedule
        .every
        .map(|every| every.duration().as_millis() as i64)
        .or_else(|| Some(1000 * seconds(schedule.cron.as_ref()?)?));
    match period {
        Some(period) => Some((after / period + 1) * period),
        None => schedule.at.map(|at| at.millis()).filter(|at| *at > after),
    }
}

/// The books of one job.
#[derive(Default)]
struct Account<'a> {
    /// Its changes in the catalog that the journal has not yet shown.
    coming: VecDeque<&'a Change>,
    job: Option<&'a JobRecord>,
    cursors: Vec<i64>,
    /// Everything up to here belongs to the past of this life of the job.
    settled: i64,
    skips: BTreeMap<RunId, &'a Skipped>,
    /// Its scheduled runs that have neither started nor ended.
    waiting: BTreeSet<RunId>,
}

pub(super) fn check(evidence: &Evidence) -> Verdict {
    let mut accounts = BTreeMap::<JobId, Account<'_>>::new();
    evidence.changes.iter().for_each(|change| accounts.entry(change.job.id).or_default().coming.push_back(change));
    for entry in evidence.journals.values().flatten() {
        for event in &entry.events {
            let (id, verdict) = match event {
                Event::JobChanged(changed) => {
                    (changed.job.id, accounts.entry(changed.job.id).or_default().change(changed, entry))
                }
                Event::RunCreated(created) => {
                    (created.run.job_id, accounts.entry(created.run.job_id).or_default().run(&created.run, entry))
                }
                Event::Skipped(skipped) => {
                    (skipped.job_id, accounts.entry(skipped.job_id).or_default().skip(skipped, entry))
                }
                Event::AttemptStarted(Attempt { run, .. })
                | Event::RunFinished(RunFinished { run: RunHead { id: run, .. }, .. }) => {
                    accounts.values_mut().for_each(|account| _ = account.waiting.remove(run));
                    continue;
                }
                _ => continue,
            };
            verdict.map_err(|fault| format!("job {}: {fault}, at {}", id.0, json!(event)))?;
        }
    }
    Ok(())
}

impl<'a> Account<'a> {
    fn change(&mut self, JobChanged { job, after }: &'a JobChanged, entry: &Entry) -> Verdict {
        if job.deleted && self.job == Some(job) {
            return Ok(());
        }
        let change = self
            .coming
            .pop_front()
            .filter(|change| change.job == **job)
            .ok_or("it is not the catalog's next change")?;
        let (after, stored_at) = (after.millis(), change.at.millis());
        // A job that is deleted and made again starts a new life.
        let floor = if self.job.is_some_and(|old| old.deleted) { 0 } else { self.settled };
        ensure!(after >= floor, "it would govern instants that are accounted for");
        ensure!(after >= stored_at.min(entry.decided_at.millis()), "it would govern instants before it was made");
        ensure!(
            after <= stored_at.max(self.settled),
            "it would leave instants to the version before, which are its own"
        );
        if let Some(old) = self.job.filter(|old| !old.deleted) {
            for (schedule, cursor) in old.spec.schedules.iter().zip(&self.cursors) {
                ensure!(
                    next(schedule, *cursor).is_none_or(|instant| instant > after),
                    "an instant after {cursor} is lost"
                );
            }
        }
        (self.job, self.cursors, self.settled) = (Some(&**job), vec![after; job.spec.schedules.len()], after);
        Ok(())
    }

    fn live_job(&self, version: u32) -> Result<&'a JobRecord, String> {
        self.job
            .filter(|job| !job.deleted && job.version == version)
            .ok_or_else(|| "that version does not govern".into())
    }

    /// Takes the next instant of a schedule off the books.
    fn take(&mut self, job: &JobRecord, schedule: u16, entry: &Entry) -> Result<i64, String> {
        let cursor = self.cursors.get_mut(usize::from(schedule)).ok_or("there is no such schedule")?;
        *cursor =
            next(&job.spec.schedules[usize::from(schedule)], *cursor).ok_or("the schedule has no instant left")?;
        self.settled = self.settled.max(*cursor);
        ensure!(*cursor <= entry.furthest_wall.millis() + EARLY_MILLIS, "it is early");
        Ok(*cursor)
    }

    fn run(&mut self, run: &RunHead, entry: &Entry) -> Verdict {
        let job = self.live_job(run.job_version)?;
        let Some(schedule) = run.schedule else { return Ok(()) };
        ensure!(job.paused.is_none(), "it fired while paused");
        self.waiting.insert(run.id);
        let due = self.take(job, schedule, entry)?;
        ensure!(due == run.scheduled_at.millis(), "the instant that was due is {due}");
        Ok(())
    }

    fn skip(&mut self, skipped: &'a Skipped, entry: &Entry) -> Verdict {
        let (job, earlier) = (self.live_job(skipped.job_version)?, self.skips.insert(skipped.id, skipped));
        let added = skipped.count.saturating_sub(earlier.map_or(0, |earlier| earlier.count));
        let instants = (0..added).map(|_| self.take(job, skipped.schedule, entry)).collect::<Result<Vec<_>, _>>()?;
        let first = earlier.map(|earlier| earlier.first.millis()).or(instants.first().copied());
        let range = (Some(skipped.first.millis()), Some(&skipped.last.millis()));
        ensure!((first, instants.last()) == range, "the instants that were due are {instants:?}");
        ensure!(earlier.is_none_or(|earlier| earlier.reason == skipped.reason), "a record changed its reason");
        let is_true = match skipped.reason {
            SkipReason::Paused => job.paused.is_some(),
            SkipReason::Missed => {
                job.paused.is_none() && skipped.last.millis() + GRACE_MILLIS < entry.decided_at.millis()
            }
            SkipReason::Backlog => {
                job.paused.is_none() && self.waiting.len() >= job.spec.backlog.unwrap_or(10) as usize
            }
        };
        ensure!(is_true, "its reason is not true");
        Ok(())
    }
}
