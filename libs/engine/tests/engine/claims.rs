//! An attempt starts at most once.

use cronjet_engine::Input;
use cronjet_events::command::{Action, Submit};
use cronjet_events::journal::Positions;
use cronjet_events::work::{Offer, Report};
use cronjet_events::{Outcome, RunStatus};
use serde_json::json;

use crate::owner::{Owner, app, submit};

fn offered() -> (Owner, Vec<Offer>) {
    let mut owner = Owner::with(json!({}));
    owner.submit();
    owner.beat(1, 10, &["work"], &[]);
    let offers = owner.offers();
    assert_eq!(offers.len(), 1);
    (owner, offers)
}

#[test]
fn only_a_repeat_of_the_winning_claim_is_granted_again() {
    let (mut owner, offers) = offered();
    let won = owner.claim_as(app(), (1, 1), &[offers[0], offers[0]], &[]);
    assert_eq!(won.len(), 1);
    owner.take_over(Positions::default());
    assert_eq!(owner.claim_as(app(), (1, 1), &offers, &[]), won);
    assert_eq!(owner.claim_as(app(), (1, 2), &offers, &[]), []);
    assert_eq!(owner.claim_as(app(), (2, 1), &offers, &[]), []);
    owner.report(won[0].id, Outcome::Succeeded);
    assert_eq!(owner.claim_as(app(), (1, 1), &offers, &[]), []);
}

#[test]
fn another_app_can_neither_claim_nor_report() {
    let (mut owner, offers) = offered();
    let other = "other".parse().unwrap();
    assert_eq!(owner.claim_as(other, (1, 1), &offers, &[]), []);
    let attempt = owner.claim(&offers)[0].id;
    let report = Report { attempt, outcome: Outcome::Failed, elapsed_ms: None, result: None, error: None };
    owner.push(Input::Report { app: "other".parse().unwrap(), report });
    assert!(owner.finished().is_empty());
}

#[test]
fn an_offer_that_names_no_waiting_attempt_starts_nothing() {
    let (mut owner, offers) = offered();
    let real = offers[0];
    let made_up = [
        Offer { step: 9, ..real },
        Offer { shard: u32::MAX, ..real },
        Offer { attempt: 2, ..real },
        Offer { attempt: 0, ..real },
    ];
    assert_eq!(owner.claim(&made_up), []);
    owner.ask(Action::Cancel(real.run));
    assert_eq!(owner.claim(&offers), []);
}

#[test]
fn a_finished_run_never_changes() {
    let (mut owner, offers) = offered();
    let attempt = owner.claim(&offers)[0].id;
    owner.report(attempt, Outcome::Failed);
    owner.report(attempt, Outcome::Succeeded);
    assert!(matches!(owner.finished()[..], [row] if row.status == RunStatus::Failed && row.attempts == 1));
}

#[test]
fn a_run_keeps_its_version_and_lays_its_parameters_over_the_jobs() {
    let mut owner = Owner::with(json!({"params": {"a": 1, "b": 1}}));
    owner.ask(Action::Submit(Submit { params: Some(r#"{"b":2}"#.parse().unwrap()), ..submit() }));
    owner.define(json!({"params": {"a": 3}}));
    owner.take_over(Positions::default());
    assert_eq!(owner.start_all()[0].params.as_ref().unwrap().as_str(), r#"{"a":1,"b":2}"#);
}

#[test]
fn grants_that_do_not_fit_one_answer_are_offered_again() {
    let mut owner = Owner::with(json!({"overlap": "allow", "params": {"big": "x".repeat(100_000)}}));
    (0..8).for_each(|_| _ = owner.submit());
    assert_eq!(owner.start_all().len(), 6);
    assert_eq!(owner.start_all().len(), 2);
}
