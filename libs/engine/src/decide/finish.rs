//! What follows when an attempt ends: another attempt, the next steps, or the end of the run.

use std::time::Duration;

use cronjet_events::job::{OnLost, Overlap};
use cronjet_events::journal::{Attempt, AttemptEnded, AttemptRow, Event, RunFinished};
use cronjet_events::work::{Offer, Report};
use cronjet_events::{AppName, Outcome, RunId, RunStatus, Timestamp, limits};

use super::Engine;
use super::queue::lane;
use crate::definition::Step;
use crate::state::{Run, Tally, status_after};

/// How often `on_lost: rerun` tries again.
const RERUNS: u32 = 3;

impl Engine {
    pub(super) fn report(&mut self, app: &AppName, report: Report) {
        if self.running(report.attempt).is_some_and(|(run, _)| run.open.run.app == *app) {
            self.end_attempt(report);
        }
    }

    pub(super) fn end_attempt(&mut self, report: Report) {
        let Some((run, attempt)) = self.running(report.attempt) else { return };
        let Some(step) = run.definition.step(attempt.step) else { return };
        let again = report.outcome == Outcome::Lost
            && run.open.status != RunStatus::Stopping
            && step.on_lost() == OnLost::Rerun
            && attempt.number <= RERUNS;
        let tally = run.tally(step.index).after(report.outcome, again);
        let step_succeeded = tally.succeeded == step.shards();
        let row = history_row(attempt, step, report, self.now.wall);
        let status = run_status(run, |index| if index == step.index { tally } else { run.tally(index) }, row.outcome);
        let error = run.open.failure.as_ref().map_or(&row.error, |first| &first.error).clone();

        let attempt = attempt.clone();
        self.close_lease(&attempt);
        if status.is_finished() {
            return self.finish(attempt.run, status, error, Some(row));
        }
        self.emit(Event::AttemptEnded(AttemptEnded { run: attempt.run, status, attempt: row, again }));
        if again {
            self.enqueue(Offer {
                run: attempt.run,
                step: attempt.step,
                shard: attempt.shard,
                attempt: attempt.number + 1,
            });
        } else if step_succeeded {
            self.enqueue_steps(attempt.run, |step| step.needs().contains(&attempt.step));
        }
    }

    /// Ends a run of which no attempt is running.
    pub(super) fn abandon(&mut self, id: RunId, status: RunStatus, error: Option<String>) {
        self.finish(id, status, error, None);
    }

    fn finish(&mut self, id: RunId, status: RunStatus, error: Option<String>, last_attempt: Option<AttemptRow>) {
        let run = &self.state.runs[&id];
        if status != RunStatus::Succeeded {
            run.definition.steps().for_each(|step| self.pools.withdraw(lane(run, step), id));
        }
        let (open, job) = (&run.open, run.open.run.job_id);
        let finished_at = last_attempt.as_ref().map_or(self.now.wall, |attempt| attempt.finished_at);
        let (started_at, attempts) = (open.started_at, open.attempts);
        let finished =
            RunFinished { run: open.run.clone(), status, started_at, finished_at, attempts, error, last_attempt };
        self.emit(Event::RunFinished(finished));
        let job = self.state.jobs.get(&job).filter(|job| job.definition.overlap() == Overlap::Queue);
        if let Some(next) = job.and_then(|job| job.next_in_line()) {
            self.enqueue_run(next);
        }
    }
}

fn history_row(attempt: &Attempt, step: Step<'_>, report: Report, now: Timestamp) -> AttemptRow {
    let reported_end = report.elapsed_ms.map(|millis| attempt.started_at + Duration::from_millis(millis));
    AttemptRow {
        id: attempt.id,
        step: step.name(),
        shard: attempt.shard,
        number: attempt.number,
        executor: attempt.executor.clone(),
        started_at: attempt.started_at,
        finished_at: reported_end.map_or(now, |end| end.min(now)).max(attempt.started_at),
        outcome: report.outcome,
        result: report.result.map(limits::cut_result),
        error: report.error.map(limits::cut_error),
    }
}

/// Where a run stands with these tallies, after an attempt that ended with `outcome`.
///
/// A failed shard holds back only the steps that need it. A run that has done all its work has succeeded, even if a
/// cancel was on its way.
fn run_status(run: &Run, tally: impl Fn(u16) -> Tally + Copy, outcome: Outcome) -> RunStatus {
    let steps = || run.definition.steps().map(|step| (step, tally(step.index)));
    let stopping = run.open.status == RunStatus::Stopping;
    if steps().any(|(_, tally)| tally.running > 0) {
        run.open.status
    } else if steps().all(|(step, tally)| tally.succeeded == step.shards()) {
        RunStatus::Succeeded
    } else if stopping {
        RunStatus::Cancelled
    } else if steps().any(|(step, own)| own.waiting(step) > 0 && run.is_unblocked(step, tally)) {
        RunStatus::Queued
    } else {
        run.open.failure.as_ref().map_or(status_after(outcome), |first| first.status)
    }
}
