//! What is offered to whom, and when.

use cronjet_events::command::Action;
use cronjet_events::journal::Positions;
use cronjet_events::work::Offer;
use cronjet_events::{Outcome, RunId, RunStatus};
use serde_json::{Value, json};

use crate::owner::{Owner, app};

fn waiting(job: Value, count: usize) -> (Owner, Vec<RunId>) {
    let mut owner = Owner::with(job);
    let runs = (0..count).map(|_| owner.submit()).collect();
    (owner, runs)
}

fn runs_of(offers: &[Offer]) -> Vec<RunId> {
    offers.iter().map(|offer| offer.run).collect()
}

#[test]
fn overlap_queue_starts_one_run_at_a_time_in_order() {
    let (mut owner, runs) = waiting(json!({}), 4);
    owner.ask(Action::Cancel(runs[0]));
    for &run in &runs[1..] {
        let started = owner.start_all();
        assert!(matches!(&started[..], [grant] if grant.run == run));
        owner.take_over(Positions::default());
        assert_eq!(owner.claim(&[Offer { run: runs[3], step: 0, shard: 0, attempt: 1 }]), []);
        owner.report(started[0].id, Outcome::Failed);
    }
}

#[test]
fn a_change_of_overlap_counts_for_the_runs_that_wait() {
    let (mut owner, _) = waiting(json!({}), 3);
    assert_eq!(owner.start_all().len(), 1);
    owner.define(json!({"overlap": "allow"}));
    let offers = owner.offers();
    assert_eq!(offers.len(), 2);
    owner.define(json!({"overlap": "queue"}));
    assert_eq!(owner.claim(&offers), []);
}

#[test]
fn offers_go_only_to_live_executors_with_the_handler_and_a_free_slot() {
    let (mut owner, runs) = waiting(json!({"overlap": "allow"}), 5);
    owner.beat(2, 10, &["other"], &[]);
    owner.beat(3, 0, &["work"], &[]);
    assert_eq!(owner.offers(), []);

    owner.beat(1, 2, &["work", "other"], &[]);
    let offers = owner.offers();
    assert_eq!(runs_of(&offers), runs[..2]);
    let started = owner.claim(&offers);
    assert_eq!(owner.offers(), []);
    owner.report(started[0].id, Outcome::Succeeded);
    assert_eq!(runs_of(&owner.offers()), runs[2..3]);

    owner.wait("7s");
    owner.offers();
    owner.wait("10s");
    assert_eq!(owner.offers(), []);
}

#[test]
fn a_burst_is_packed_into_a_share_for_each_executor() {
    let mut owner = Owner::with(json!({"shards": 90}));
    (1..=3).for_each(|process| owner.beat(process, 100, &["work"], &[]));
    owner.submit();
    assert_eq!(owner.packs().iter().map(Vec::len).collect::<Vec<_>>(), [30, 30, 30]);
}

#[test]
fn an_offer_is_made_again_when_it_is_declined_or_goes_unanswered() {
    let (mut owner, _) = waiting(json!({}), 1);
    owner.beat(1, 1, &["work"], &[]);
    let offers = owner.offers();
    owner.claim_as(app(), (1, 1), &[], &offers);
    assert_eq!(owner.offers(), offers);
    owner.wait("1999ms");
    assert_eq!(owner.offers(), []);
    owner.wait("1ms");
    assert_eq!(owner.offers(), offers);
}

#[test]
fn a_run_that_is_queued_for_a_day_expires() {
    let (mut owner, _) = waiting(json!({}), 1);
    owner.wait("23h 59m");
    assert!(owner.finished().is_empty());
    owner.wait("1m");
    assert_eq!(owner.finished()[0].status, RunStatus::Expired);
    assert_eq!(owner.start_all(), []);
}
