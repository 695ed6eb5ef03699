//! Promise 4: every run and every attempt ends, once and for a reason, and nothing happens to a run after that.

use std::collections::BTreeSet;

use cronjet_events::job::OnLost;
use cronjet_events::journal::Event;
use cronjet_events::{Outcome, RunStatus};

use super::runs::{Runs, Story, ended_attempt};
use super::{Verdict, ensure};
use crate::evidence::Evidence;

pub(super) fn check(evidence: &Evidence, runs: &Runs<'_>) -> Verdict {
    let mut ids = BTreeSet::new();
    ensure!(runs.attempts().all(|(attempt, _)| ids.insert(attempt.id)), "two attempts have one id");
    runs.0.iter().try_for_each(|(id, story)| check_run(evidence, story).map_err(|fault| format!("run {id} {fault}")))
}

fn check_run(evidence: &Evidence, story: &Story<'_>) -> Verdict {
    let (created, finished) =
        (story.created().ok_or("was never created")?, story.finished().ok_or("does not end with its end")?);
    let ends =
        story.events.iter().filter(|(_, event)| matches!(event, Event::RunCreated(_) | Event::RunFinished(_))).count();
    ensure!(ends == 2, "was created or finished twice");
    ensure!(created.run == finished.run && finished.status.is_finished(), "has a false row of history");

    let mut running = BTreeSet::new();
    for (_, event) in &story.events {
        if let Event::AttemptStarted(attempt) = event {
            running.insert(attempt.id);
        }
        ensure!(ended_attempt(event).is_none_or(|row| running.remove(&row.id)), "ends an attempt that does not run");
    }
    ensure!(running.is_empty(), "finished while the attempts {running:?} ran");
    ensure!(finished.attempts as usize == story.attempts().count(), "miscounts its attempts");

    let job = &story.job.ok_or("has no job")?.spec;
    let shards = job.steps.iter().map(|step| step.shards.unwrap_or(1)).sum::<u32>().max(job.shards.unwrap_or(1));
    let all_succeeded = story.rows().filter(|row| row.outcome == Outcome::Succeeded).count() == shards as usize;
    ensure!(all_succeeded == (finished.status == RunStatus::Succeeded), "is {}, against its shards", finished.status);

    let was_deleted = evidence.changes.iter().any(|change| change.job.id == created.run.job_id && change.job.deleted);
    let last_attempts = if job.on_lost == Some(OnLost::Fail) { 1 } else { 4 };
    let has = |outcome, number| story.rows().any(|row| row.outcome == outcome && row.number >= number);
    let has_cause = match finished.status {
        RunStatus::Succeeded => true,
        RunStatus::Failed => has(Outcome::Failed, 1) || has(Outcome::Lost, last_attempts),
        RunStatus::TimedOut => has(Outcome::TimedOut, 1),
        RunStatus::Cancelled => evidence.cancels.contains(&created.run.id) || (was_deleted && finished.attempts == 0),
        // No simulation lasts the day after which a run expires.
        _ => false,
    };
    ensure!(has_cause, "is {} for no reason", finished.status);
    Ok(())
}
