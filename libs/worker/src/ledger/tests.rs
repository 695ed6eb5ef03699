use cronjet_events::{HandlerName, RunId, Timestamp};

use super::*;

const ID: AttemptId = AttemptId::from_bits(1);
const GRACE: Duration = Duration::from_secs(30);

fn offers(count: u64) -> Vec<Offer> {
    (0..count).map(|run| Offer { run: RunId::from_bits(run), step: 0, shard: 0, attempt: 1 }).collect()
}

fn grant() -> Grant {
    Grant {
        id: ID,
        run: RunId::default(),
        job: "job".parse().unwrap(),
        step: None,
        shard: 0,
        shards: 1,
        attempt: 1,
        scheduled_at: Timestamp::EPOCH,
        handler: HandlerName::COMMAND,
        command: None,
        env: [].into(),
        params: None,
        timeout: None,
        lease: None,
    }
}

/// A ledger with two slots that has started `grant`, and the time so many seconds after that.
fn running(grant: Grant) -> (Ledger, impl Fn(u64) -> Instant) {
    let start = Instant::now();
    let mut ledger = Ledger::new(2, GRACE, start);
    let claim = ledger.claim(offers(1));
    assert!(ledger.admit(claim.number, vec![grant], start, start).len() == 1);
    (ledger, move |seconds| start + Duration::from_secs(seconds))
}

fn outcome(ledger: &mut Ledger, result: Result<Option<Json>, Failure>, now: Instant) -> Outcome {
    ledger.end(ID, Some(result), now).unwrap().outcome
}

#[test]
fn claims_no_more_than_it_has_slots_for() {
    let (mut ledger, at) = running(grant());
    let claim = ledger.claim(offers(3));
    assert_eq!((claim.accepted.len(), claim.declined.len(), ledger.free_slots()), (1, 2, 0));
    ledger.admit(claim.number, Vec::new(), at(0), at(0));
    assert_eq!(ledger.free_slots(), 1);
}

#[test]
fn a_second_answer_to_a_claim_starts_nothing() {
    let (mut ledger, at) = running(grant());
    ledger.end(ID, Some(Ok(None)), at(1));
    ledger.release(ID);
    assert_eq!(ledger.admit(1, vec![grant()], at(1), at(1)), []);
}

#[test]
fn a_grant_must_start_within_the_lease_that_began_when_it_was_asked_for() {
    let (mut ledger, at) = running(grant());
    let (claim, id) = (ledger.claim(offers(1)), AttemptId::from_bits(2));
    assert_eq!(ledger.admit(claim.number, vec![Grant { id, ..grant() }], at(0), at(30))[0].1, at(16));
    assert_eq!(ledger.end(id, None, at(30)).unwrap().outcome, Outcome::Lost);
}

#[test]
fn an_unrenewed_attempt_is_gone_before_the_owner_calls_it_lost() {
    let (mut ledger, at) = running(grant());
    let listed = ledger.list(at(2));
    ledger.confirm(&listed, at(2), at(3));
    assert_eq!(ledger.tick(at(17)), []);
    assert_eq!(ledger.tick(at(18)), [Order::AskToStop(ID)]);
    // The owner waits until 22.
    assert_eq!(ledger.tick(at(20)), [Order::Drop(ID)]);
    assert_eq!(outcome(&mut ledger, Err(Failure::new("dropped")), at(20)), Outcome::Lost);
}

#[test]
fn a_heartbeat_that_is_confirmed_too_late_revives_nothing() {
    let (mut ledger, at) = running(grant());
    let listed = ledger.list(at(15));
    ledger.confirm(&listed, at(15), at(25));
    assert_eq!(ledger.tick(at(25)), [Order::AskToStop(ID), Order::Drop(ID)]);
}

#[test]
fn a_result_stays_listed_until_it_is_stored_but_takes_no_slot() {
    let (mut ledger, at) = running(grant());
    assert_eq!(outcome(&mut ledger, Err(Failure::new("no")), at(1)), Outcome::Failed);
    assert_eq!((ledger.free_slots(), ledger.list(at(100))), (2, vec![(ID, 100)]));
    assert_eq!(ledger.tick(at(100)), []);
    ledger.release(ID);
    assert_eq!(ledger.list(at(101)), []);
}

#[test]
fn work_that_completes_despite_a_cancel_succeeds_but_not_after_a_timeout() {
    let (mut ledger, at) = running(grant());
    assert_eq!(ledger.cancel(ID, at(1)), Some(Order::AskToStop(ID)));
    assert_eq!(outcome(&mut ledger, Ok(None), at(2)), Outcome::Succeeded);

    let (mut ledger, at) = running(Grant { timeout: Some("1s".parse().unwrap()), ..grant() });
    assert_eq!(ledger.tick(at(1)), [Order::AskToStop(ID)]);
    assert_eq!(outcome(&mut ledger, Ok(None), at(2)), Outcome::TimedOut);
}

#[test]
fn a_drain_takes_nothing_new_and_stops_what_outlasts_the_grace() {
    let (mut ledger, at) = running(Grant { lease: Some("10m".parse().unwrap()), ..grant() });
    ledger.drain(at(0));
    assert_eq!((ledger.slots(), ledger.free_slots()), (0, 0));
    assert_eq!(ledger.tick(at(29)), []);
    assert_eq!(ledger.tick(at(30)), [Order::AskToStop(ID)]);
    assert_eq!(ledger.tick(at(40)), [Order::Drop(ID)]);
    assert_eq!(outcome(&mut ledger, Err(Failure::new("dropped")), at(40)), Outcome::Lost);
    assert!(!ledger.is_drained(at(40)));
    ledger.release(ID);
    assert!(ledger.is_drained(at(40)));
}
