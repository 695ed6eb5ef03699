//! Promise 3: an edit, a submit, a cancel or a result that was acknowledged is in the journal, once.

use std::collections::BTreeMap;
use std::time::Duration;

use cronjet_events::journal::{Event, RunHead};
use cronjet_events::{Json, Outcome};
use serde_json::Value;

use super::runs::Runs;
use super::{Verdict, ensure};
use crate::evidence::{Evidence, Execution, Receipt};

/// An executor looks at its leases this often.
const TICK: Duration = Duration::from_millis(25);

pub(super) fn check(evidence: &Evidence, runs: &Runs<'_>) -> Verdict {
    let mut by_tag = BTreeMap::new();
    for run in runs.0.values().filter_map(|story| Some(&story.created()?.run)) {
        if let Some(twin) = tag(run).and_then(|tag| by_tag.insert(tag, run.id)) {
            return Err(format!("one submit made the runs {twin} and {}", run.id));
        }
    }
    let mut by_key = BTreeMap::new();
    for receipt in &evidence.receipts {
        match receipt {
            Receipt::Submitted { tag, job, key, run, duplicate } => {
                let head = &runs
                    .0
                    .get(run)
                    .and_then(|story| story.created())
                    .ok_or_else(|| format!("the submitted run {run} is gone"))?
                    .run;
                ensure!((head.job_id, &head.key) == (*job, key), "run {run} is not the one that was submitted");
                ensure!(*duplicate || by_tag.get(tag) == Some(run), "run {run} has another submit's parameters");
                ensure!(
                    key.is_none() || *by_key.entry((job, key)).or_insert(run) == run,
                    "the key {key:?} gave two runs"
                );
            }
            Receipt::Edited { sequence, partition, journaled } => {
                let changes = || evidence.changes.iter().filter(|change| change.sequence <= *sequence);
                let job = &changes().next_back().ok_or("a confirmed edit is not in the catalog")?.job;
                let events = evidence.journals[partition][..*journaled].iter().flat_map(|entry| &entry.events);
                let shown = events
                    .filter(|event| matches!(event, Event::JobChanged(changed) if changed.job.id == job.id))
                    .count();
                let made = changes().filter(|change| change.job.id == job.id).count();
                ensure!(shown >= made, "change {sequence} of the catalog was confirmed before it was journaled");
            }
            Receipt::Cancelled { run, journaled } => {
                let events = runs.0.get(run).map_or(&[][..], |story| &story.events);
                let end =
                    events.iter().position(|(_, event)| matches!(event, Event::RunStopping(_) | Event::RunFinished(_)));
                let rest = &events[end.ok_or_else(|| format!("the cancel of run {run} is gone"))?..];
                ensure!(rest[0].0 <= *journaled, "the cancel of run {run} was confirmed before it was journaled");
                ensure!(
                    !rest.iter().any(|(_, event)| matches!(event, Event::AttemptStarted(_))),
                    "run {run} went on after its cancel"
                );
            }
        }
    }
    results(evidence, runs)
}

fn tag(run: &RunHead) -> Option<u64> {
    run.params.as_ref()?.decode::<Value>().ok()?["tag"].as_u64()
}

fn results(evidence: &Evidence, runs: &Runs<'_>) -> Verdict {
    let executions: BTreeMap<_, _> =
        evidence.executions.iter().map(|execution| (execution.grant.id, execution)).collect();
    for row in runs.attempts().filter_map(|(_, row)| row) {
        let (id, report, execution) = (row.id, evidence.reports.get(&row.id), executions.get(&row.id));
        if row.outcome == Outcome::Lost {
            let in_time =
                report.zip(execution).is_some_and(|((stored, _), execution)| is_within_lease(execution, *stored));
            ensure!(!in_time, "attempt {id} was called lost, though its result was stored within its lease");
            continue;
        }
        ensure!(
            report.is_some_and(|(_, report)| report.outcome == row.outcome),
            "attempt {id} did not report {}",
            row.outcome
        );
        let execution = execution.ok_or_else(|| format!("attempt {id} is {}, and never ran", row.outcome))?;
        let succeeded = row.outcome == Outcome::Succeeded;
        let agrees = execution.undisturbed.is_none_or(|returned| returned == succeeded);
        ensure!(agrees || row.outcome == Outcome::TimedOut, "attempt {id} is not {}", row.outcome);
        ensure!(!succeeded || row.result == Json::encode(&id.to_string()).ok(), "attempt {id} has another's result");
    }
    Ok(())
}

/// A handler that was not asked to stop had at least a fifth of its lease left when it returned.
fn is_within_lease(execution: &Execution, stored: Duration) -> bool {
    let lease = execution.grant.lease.map_or(Duration::from_secs(20), |lease| lease.duration());
    execution.undisturbed.is_some()
        && !execution.was_frozen()
        && stored + 2 * TICK < execution.end().saturating_add(lease / 5)
}
