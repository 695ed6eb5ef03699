//! A submit makes one run, however often it arrives.

use cronjet_engine::Input;
use cronjet_events::command::{Action, Answer, Command, Submit};
use cronjet_events::journal::Positions;
use cronjet_events::{Outcome, RunStatus};
use serde_json::json;

use crate::owner::{Owner, at, run_of, span, submit};

#[test]
fn a_repeated_command_gets_the_same_run_until_its_deadline_and_then_a_refusal() {
    let mut owner = Owner::with(json!({}));
    let command = owner.command(Action::Submit(submit()));
    let run = run_of(owner.send(command.clone()).unwrap());
    owner.ask(Action::Cancel(run));
    owner.take_over(Positions::default());
    assert_eq!(run_of(owner.send(command.clone()).unwrap()), run);

    owner.wait("11s");
    owner.ask(Action::Sync);
    owner.now.wall = owner.now.wall - span("11s");
    assert!(matches!(owner.send(command), Some(Answer::BadDeadline(_))));
    assert_eq!(owner.fired().len(), 1);
}

#[test]
fn a_key_is_remembered_while_its_run_is_open_and_for_a_day_after() {
    let mut owner = Owner::with(json!({}));
    let keyed = || Action::Submit(Submit { key: Some("invoice-7".into()), ..submit() });
    let run = run_of(owner.ask(keyed()));
    owner.wait("20h");
    assert!(matches!(owner.ask(keyed()), Answer::Submitted(receipt) if receipt.run == run && receipt.duplicate));
    let attempt = owner.start_all()[0].id;
    owner.report(attempt, Outcome::Succeeded);
    owner.wait("23h");
    owner.take_over(Positions::default());
    assert_eq!(run_of(owner.ask(keyed())), run);
    owner.wait("2h");
    owner.ask(Action::Sync);
    assert_ne!(run_of(owner.ask(keyed())), run);
}

#[test]
fn a_run_for_later_waits_for_its_time_and_holds_up_no_other() {
    let mut owner = Owner::with(json!({}));
    let later = owner.ask(Action::Submit(Submit { at: Some(at("10:01:00")), ..submit() }));
    assert!(
        matches!(&later, Answer::Submitted(receipt) if receipt.open == Some((RunStatus::Scheduled, at("10:01:00"))))
    );
    let now = owner.submit();
    let started = owner.start_all();
    assert_eq!(started[0].run, now);
    owner.report(started[0].id, Outcome::Succeeded);
    owner.wait("29s");
    assert_eq!(owner.start_all(), []);
    owner.wait("1s");
    assert_eq!(owner.start_all()[0].run, run_of(later));
}

#[test]
fn a_command_waits_for_the_catalog_change_that_it_needs() {
    let mut owner = Owner::with(json!({}));
    let needy = |owner: &mut Owner, needs_catalog| Command { needs_catalog, ..owner.command(Action::Sync) };
    let command = needy(&mut owner, 100);
    assert_eq!(owner.send(command), None);
    owner.push(Input::CatalogRead(100));
    assert_eq!(owner.answer(), Some(Answer::Synced));

    let command = needy(&mut owner, 200);
    assert_eq!(owner.send(command), None);
    owner.wait("10s");
    assert!(matches!(owner.answer(), Some(Answer::BadDeadline(_))));
}

#[test]
fn a_full_partition_refuses_a_submit_until_a_run_ends() {
    let step = |index| json!({"name": format!("step-{index}"), "run": {"handler": "work"}});
    let mut owner = Owner::with(json!({"shards": 10_000, "steps": (0..100).map(step).collect::<Vec<_>>()}));
    let later = || Action::Submit(Submit { at: Some(at("11:00:00")), ..submit() });
    let runs = [(); 2].map(|()| run_of(owner.ask(later())));
    assert!(matches!(owner.ask(later()), Answer::Full(cap) if cap.contains("2000000")));
    owner.ask(Action::Cancel(runs[0]));
    assert!(matches!(owner.ask(later()), Answer::Submitted(_)));
}

#[test]
fn a_bad_submit_makes_no_run() {
    let mut owner = Owner::with(json!({}));
    let mut answer = |submit| owner.ask(Action::Submit(submit));
    assert_eq!(answer(Submit { job: "other".parse().unwrap(), ..submit() }), Answer::UnknownJob);
    assert!(matches!(answer(Submit { params: Some("[]".parse().unwrap()), ..submit() }), Answer::Invalid(_)));
    assert!(matches!(answer(Submit { key: Some("".into()), ..submit() }), Answer::Invalid(_)));
    assert_eq!(owner.fired(), []);
}
