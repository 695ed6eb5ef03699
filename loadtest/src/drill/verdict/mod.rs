//! Compares what the schedules name, what history shows and what the handlers recorded. It shares no code with the
//! engine or with the schedules' own arithmetic. Times are in milliseconds since the epoch.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap, HashSet};

use cronjet_events::api::{Run, Skip};
use cronjet_events::{Outcome, RunId, RunStatus, SkipReason};
use serde::Serialize;

use super::starts::Start;

const GRACE_MS: i64 = 60_000;
const MOST_ATTEMPTS: u32 = 4;

/// Names each instant later than `after` that is `phase` past a multiple of `period`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Schedule {
    pub(super) period: i64,
    pub(super) phase: i64,
    pub(super) after: i64,
    /// How many runs of its job may wait.
    pub(super) backlog: usize,
}

impl Schedule {
    fn instants(self, first: i64, last: i64) -> impl Iterator<Item = i64> {
        let first = first.max(self.after + 1);
        (first + (self.phase - first).rem_euclid(self.period)..=last).step_by(self.period as usize)
    }
}

/// A run or a skip record of history.
#[derive(Clone, Debug)]
pub(super) struct Row {
    pub(super) job: String,
    pub(super) run: Run,
    /// How its attempts ended, by number. Needed only if it had several, or did not succeed.
    pub(super) outcomes: BTreeMap<u32, Outcome>,
}

pub(super) struct Evidence<'a> {
    pub(super) schedules: &'a HashMap<String, Schedule>,
    pub(super) history: &'a [Row],
    pub(super) starts: &'a [Start],
    /// The first and the last instant to judge. The load goes on after the last.
    pub(super) window: (i64, i64),
}

#[derive(Debug, Default, Serialize)]
pub(super) struct Verdict {
    pub(super) expected: u64,
    pub(super) run: u64,
    pub(super) skipped: BTreeMap<&'static str, u64>,
    /// Instants that history lacks, and successes that no handler started.
    pub(super) lost: u64,
    /// Second accounts of an instant, and starts that history does not justify.
    pub(super) duplicated: u64,
    pub(super) unfinished: u64,
    /// Runs that ended without success.
    pub(super) failed: u64,
    /// Attempts that followed a lost one, as they should.
    pub(super) reruns: u64,
    #[serde(skip)]
    pub(super) failures: Vec<String>,
}

pub(super) fn judge(evidence: &Evidence) -> Verdict {
    let mut verdict = Verdict::default();
    verdict.account_for_instants(evidence);
    verdict.check_reasons(evidence);
    verdict.match_starts(evidence);
    verdict
}

impl Evidence<'_> {
    fn judges(&self, instant: i64) -> bool {
        (self.window.0..=self.window.1).contains(&instant)
    }

    fn runs(&self) -> impl Iterator<Item = &Row> {
        self.history.iter().filter(|row| row.run.skip.is_none() && self.judges(row.run.scheduled_at.millis()))
    }
}

impl Verdict {
    fn lose(&mut self, why: String) {
        self.lost += 1;
        self.failures.push(why);
    }

    fn duplicate(&mut self, why: String) {
        self.duplicated += 1;
        self.failures.push(why);
    }

    fn account_for_instants(&mut self, evidence: &Evidence) {
        let mut accounts: HashMap<(&str, i64), u32> = HashMap::new();
        for Row { job, run, .. } in evidence.history {
            let first = run.scheduled_at.millis();
            let (last, count) = run.skip.as_ref().map_or((first, 1), |skip| (skip.until.millis(), skip.count));
            let named: Vec<i64> = evidence
                .schedules
                .get(job)
                .map(|schedule| schedule.instants(first, last).collect())
                .unwrap_or_default();
            if (named.first(), named.last(), named.len() as u64) != (Some(&first), Some(&last), count) {
                self.failures.push(format!("{job} does not name the {count} instants from {first} to {last}"));
            }
            for instant in named.into_iter().filter(|instant| evidence.judges(*instant)) {
                *accounts.entry((job, instant)).or_default() += 1;
                match &run.skip {
                    Some(Skip { reason, .. }) => *self.skipped.entry(reason.as_str()).or_default() += 1,
                    None => self.run += 1,
                }
            }
        }
        for (job, schedule) in evidence.schedules {
            for instant in schedule.instants(evidence.window.0, evidence.window.1) {
                self.expected += 1;
                match accounts.get(&(job.as_str(), instant)) {
                    Some(1) => {}
                    Some(times) => self.duplicate(format!("{job} at {instant} is in history {times} times")),
                    None => self.lose(format!("{job} at {instant} is neither a run nor skipped")),
                }
            }
        }
        if self.run == 0 {
            self.failures.push("nothing ran".into());
        }
    }

    fn check_reasons(&mut self, evidence: &Evidence) {
        for Row { job, run: record, .. } in evidence.history {
            let (Some(skip), Some(schedule)) = (&record.skip, evidence.schedules.get(job)) else { continue };
            let waits_at = |instant, Row { job: other, run, .. }: &Row| {
                let is_unstarted = run.started_at.is_none_or(|started| started >= instant);
                other == job && run.skip.is_none() && run.scheduled_at < instant && is_unstarted
            };
            let is_full =
                |instant| evidence.history.iter().filter(|row| waits_at(instant, row)).count() >= schedule.backlog;
            let is_true = match skip.reason {
                SkipReason::Missed => record.scheduled_at.millis() + GRACE_MS < record.id.time().millis(),
                SkipReason::Backlog => is_full(record.scheduled_at) && is_full(skip.until),
                // No drill pauses a job.
                SkipReason::Paused => false,
            };
            if !is_true {
                self.failures
                    .push(format!("{job} skipped {} as {}, which is not true", record.scheduled_at, skip.reason));
            }
        }
    }

    fn match_starts(&mut self, evidence: &Evidence) {
        let runs: HashMap<RunId, &Row> = evidence.runs().map(|row| (row.run.id, row)).collect();
        let mut started = HashSet::new();
        for Start { job, instant, run, attempt, .. } in evidence.starts {
            if !evidence.judges(*instant) {
                continue;
            }
            let granted = runs.get(run).is_some_and(|row| {
                (&row.job, row.run.scheduled_at.millis()) == (job, *instant) && (1..=row.run.attempts).contains(attempt)
            });
            if !started.insert((*run, *attempt)) {
                self.duplicate(format!("attempt {attempt} of run {run} started twice"));
            } else if !granted {
                self.duplicate(format!("history lacks attempt {attempt} of run {run}, for {job} at {instant}"));
            }
        }
        evidence.runs().for_each(|row| self.check_end(row, &started));
    }

    fn check_end(&mut self, Row { job, run, outcomes }: &Row, started: &HashSet<(RunId, u32)>) {
        let &Run { id, status, attempts, .. } = run;
        let was_lost = |attempt| outcomes.get(&attempt) == Some(&Outcome::Lost);
        for attempt in 1..attempts {
            if was_lost(attempt) {
                self.reruns += 1;
            } else {
                self.duplicate(format!("attempt {attempt} of run {id} was not lost, yet another followed"));
            }
        }
        if !status.is_finished() {
            self.unfinished += 1;
            self.failures.push(format!("run {id} of {job} is still {status}"));
        } else if status != RunStatus::Succeeded {
            self.failed += 1;
            // The handler never fails, so only running out of reruns may end a run so.
            if !was_lost(attempts) || attempts < MOST_ATTEMPTS {
                self.failures.push(format!("run {id} of {job} is {status}, though it had not used up its reruns"));
            }
        } else if !started.contains(&(id, attempts)) {
            self.lose(format!("run {id} of {job} succeeded, but no handler started its attempt {attempts}"));
        }
    }
}
