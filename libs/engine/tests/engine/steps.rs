//! A run of several steps and shards has one outcome.

use cronjet_events::command::Action;
use cronjet_events::journal::Positions;
use cronjet_events::work::Grant;
use cronjet_events::{Outcome, RunStatus};
use serde_json::json;

use crate::owner::Owner;

/// A, then B and C, then D.
fn diamond() -> Owner {
    let step = |name: &str, needs: &[&str]| json!({"name": name, "needs": needs, "run": {"handler": "work"}});
    let mut owner =
        Owner::with(json!({"steps": [step("d", &["b", "c"]), step("a", &[]), step("b", &["a"]), step("c", &["a"])]}));
    owner.submit();
    owner
}

fn start(owner: &mut Owner, expected: &[&str]) -> Vec<Grant> {
    let grants = owner.start_all();
    assert_eq!(grants.iter().map(|grant| grant.step.as_deref().unwrap()).collect::<Vec<_>>(), expected);
    grants
}

#[test]
fn a_step_starts_once_when_all_that_it_needs_has_succeeded() {
    let mut owner = diamond();
    for steps in [&["a"][..], &["b", "c"], &["d"]] {
        for grant in start(&mut owner, steps) {
            start(&mut owner, &[]);
            owner.take_over(Positions::default());
            owner.report(grant.id, Outcome::Succeeded);
        }
    }
    assert!(matches!(owner.finished()[..], [row] if row.status == RunStatus::Succeeded && row.attempts == 4));
}

#[test]
fn a_failed_step_holds_back_what_needs_it_and_gives_the_run_its_error() {
    let mut owner = diamond();
    let first = start(&mut owner, &["a"]);
    owner.report(first[0].id, Outcome::Succeeded);
    let middle = start(&mut owner, &["b", "c"]);
    owner.report(middle[0].id, Outcome::Failed);
    assert!(owner.finished().is_empty());
    owner.report(middle[1].id, Outcome::Succeeded);
    start(&mut owner, &[]);
    let row = owner.finished()[0];
    assert_eq!((row.status, row.error.clone()), (RunStatus::Failed, Some(format!("attempt {} failed", middle[0].id))));
}

#[test]
fn a_cancel_starts_no_further_step() {
    let mut owner = diamond();
    let first = start(&mut owner, &["a"]);
    owner.ask(Action::Cancel(first[0].run));
    owner.report(first[0].id, Outcome::Succeeded);
    start(&mut owner, &[]);
    assert_eq!(owner.finished()[0].status, RunStatus::Cancelled);
}

#[test]
fn only_the_lost_shard_runs_again() {
    let mut owner = Owner::with(json!({"shards": 3}));
    owner.submit();
    let shards = owner.start_all();
    assert_eq!(shards.iter().map(|grant| (grant.shard, grant.shards)).collect::<Vec<_>>(), [(0, 3), (1, 3), (2, 3)]);
    for (grant, outcome) in shards.iter().zip([Outcome::Succeeded, Outcome::Lost, Outcome::Succeeded]) {
        owner.report(grant.id, outcome);
    }
    let again = owner.start_all();
    assert!(matches!(&again[..], [grant] if (grant.shard, grant.attempt) == (1, 2)));
    owner.report(again[0].id, Outcome::Succeeded);
    assert_eq!(owner.finished()[0].status, RunStatus::Succeeded);
}
