//! Nothing stays running for ever.

use cronjet_engine::Input;
use cronjet_events::command::{Action, Answer};
use cronjet_events::journal::Positions;
use cronjet_events::work::Grant;
use cronjet_events::{Outcome, RunStatus};
use serde_json::{Value, json};

use crate::owner::Owner;

fn running(job: Value) -> (Owner, Grant) {
    let mut owner = Owner::with(job);
    owner.submit();
    let grant = owner.start_all().remove(0);
    (owner, grant)
}

fn lose(owner: &mut Owner) {
    owner.wait("21s");
    assert!(owner.catch_up());
}

#[test]
fn a_lost_attempt_is_followed_by_three_more_and_its_late_result_is_refused() {
    let (mut owner, mut grant) = running(json!({}));
    for number in 2..=4 {
        lose(&mut owner);
        owner.report(grant.id, Outcome::Succeeded);
        grant = owner.start_all().remove(0);
        assert_eq!(grant.attempt, number);
    }
    lose(&mut owner);
    assert!(matches!(owner.finished()[..], [row] if row.status == RunStatus::Failed && row.attempts == 4));
}

#[test]
fn on_lost_fail_ends_the_run() {
    let (mut owner, _) = running(json!({"on_lost": "fail"}));
    lose(&mut owner);
    let row = owner.finished()[0];
    assert_eq!((row.status, row.last_attempt.as_ref().unwrap().outcome), (RunStatus::Failed, Outcome::Lost));
}

#[test]
fn only_its_own_executor_renews_a_lease_and_age_lengthens_it() {
    let (mut owner, grant) = running(json!({"on_lost": "fail"}));
    owner.beat(1, 1, &["work"], &[(grant.id, 1000)]);
    owner.wait("99s");
    assert!(!owner.catch_up());
    owner.beat(2, 1, &["work"], &[(grant.id, 1099)]);
    owner.wait("2s");
    assert!(owner.catch_up());
    assert_eq!(owner.finished().len(), 1);
}

#[test]
fn an_owner_that_was_merely_behind_loses_nothing() {
    let (mut owner, grant) = running(json!({"on_lost": "fail"}));
    owner.wait("30s");
    owner.beat(1, 1, &["work"], &[(grant.id, 29)]);
    assert!(owner.catch_up());
    assert!(owner.finished().is_empty());
}

#[test]
fn a_heartbeat_that_went_unread_may_have_renewed_any_lease() {
    let (mut owner, _) = running(json!({"on_lost": "fail"}));
    owner.wait("30s");
    owner.push(Input::HeartbeatMissed);
    assert!(owner.catch_up());
    assert!(owner.finished().is_empty());
    lose(&mut owner);
    assert_eq!(owner.finished().len(), 1);
}

#[test]
fn a_new_owner_starts_each_lease_afresh_and_reads_reports_first() {
    let (mut owner, grant) = running(json!({"on_lost": "fail"}));
    owner.wait("19s");
    owner.take_over(Positions { catalog: 0, reports: 5 });
    owner.wait("1m");
    assert!(!owner.catch_up());
    owner.report(grant.id, Outcome::Succeeded);
    owner.push(Input::ReportsRead(5));
    assert_eq!(owner.finished()[0].status, RunStatus::Succeeded);
}

#[test]
fn a_stop_is_repeated_until_the_attempt_ends_and_a_cancelled_run_is_not_rerun() {
    let (mut owner, grant) = running(json!({}));
    assert_eq!(owner.ask(Action::Cancel(grant.run)), Answer::Cancelled(RunStatus::Stopping));
    owner.beat(1, 1, &["work"], &[(grant.id, 0)]);
    assert_eq!(owner.stops(), 2);
    lose(&mut owner);
    assert_eq!(owner.finished()[0].status, RunStatus::Cancelled);
    assert_eq!(owner.ask(Action::Cancel(grant.run)), Answer::NotOpen);
}

#[test]
fn an_executor_that_still_lists_a_lost_attempt_is_told_to_stop_it() {
    let (mut owner, grant) = running(json!({}));
    lose(&mut owner);
    owner.beat(1, 1, &["work"], &[(grant.id, 3)]);
    assert_eq!(owner.stops(), 1);
}
