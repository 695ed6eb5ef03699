//! Promise 2, by the handlers' own record: an attempt starts at most once, and only when what came before it is over.

use std::collections::{BTreeMap, BTreeSet};

use cronjet_events::Outcome;
use cronjet_events::job::{OnLost, Overlap};
use cronjet_events::journal::Event;

use super::runs::{Runs, Story, ended_attempt};
use super::{Verdict, ensure};
use crate::evidence::{Evidence, Execution};

pub(super) fn check(evidence: &Evidence, runs: &Runs<'_>) -> Verdict {
    let queued = |name| {
        evidence.changes.iter().all(|change| change.job.name != name || change.job.spec.overlap != Some(Overlap::Allow))
    };
    let (mut started, mut by_job) = (BTreeSet::new(), BTreeMap::<_, Vec<&Execution>>::new());
    for execution in &evidence.executions {
        let grant = &execution.grant;
        let name =
            format!("attempt {} of run {}, step {:?}, shard {}", grant.attempt, grant.run, grant.step, grant.shard);
        ensure!(started.insert((grant.run, &grant.step, grant.shard, grant.attempt)), "{name} started twice");
        let story = runs.0.get(&grant.run).ok_or_else(|| format!("{name} started, and the journal has no such run"))?;
        is_granted(execution, story).map_err(|fault| format!("{name} {fault}"))?;

        let earlier = by_job.entry(&grant.job).or_default();
        earlier.retain(|earlier| earlier.end() > execution.began && !earlier.was_frozen());
        for other in earlier.iter().map(|earlier| &earlier.grant) {
            let same_shard = (other.run, &other.step, other.shard) == (grant.run, &grant.step, grant.shard);
            ensure!(!same_shard, "{name} started while attempt {} still ran", other.attempt);
            ensure!(
                other.run == grant.run || !queued(grant.job.clone()),
                "{name} started while run {} still ran",
                other.run
            );
        }
        earlier.push(execution);
    }
    Ok(())
}

fn is_granted(execution: &Execution, story: &Story<'_>) -> Verdict {
    let (grant, job) = (&execution.grant, &story.job.ok_or("has no job")?.spec);
    let attempt = story.attempts().find(|attempt| attempt.id == grant.id).ok_or("is not in the journal")?;
    let by_then =
        || story.events.iter().filter(|(sequence, _)| *sequence <= execution.journaled).map(|(_, event)| *event);
    ensure!(
        by_then().any(|event| matches!(event, Event::AttemptStarted(started) if started.id == grant.id)),
        "started before it was journaled"
    );
    ensure!(by_then().filter_map(ended_attempt).all(|row| row.id != grant.id), "started after it was called lost");
    ensure!(&*attempt.executor == execution.process.name(), "was granted to {}", attempt.executor);
    ensure!(
        story.created().is_some_and(|created| created.run.scheduled_at == grant.scheduled_at),
        "has another instant than its run"
    );

    let before = |step, shard| {
        story.rows().filter(move |row| (row.step.as_ref(), row.shard) == (step, shard) && row.id < grant.id)
    };
    let outcomes: Vec<_> = before(grant.step.as_ref(), grant.shard).map(|row| row.outcome).collect();
    ensure!(outcomes == vec![Outcome::Lost; grant.attempt as usize - 1], "follows {outcomes:?}");
    ensure!(grant.attempt <= if job.on_lost == Some(OnLost::Fail) { 1 } else { 4 }, "is one too many");

    let needs = job.steps.iter().filter(|step| Some(&step.name) == grant.step.as_ref()).flat_map(|step| &step.needs);
    for needed in needs.filter_map(|name| job.steps.iter().find(|step| step.name == *name)) {
        let succeeded = |shard| before(Some(&needed.name), shard).any(|row| row.outcome == Outcome::Succeeded);
        ensure!((0..needed.shards.unwrap_or(1)).all(succeeded), "started before step {} had succeeded", needed.name);
    }
    Ok(())
}
