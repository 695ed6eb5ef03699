//! An executor's decisions, with no I/O and no clock: what to claim, what may start, and what must stop.

use std::collections::BTreeMap;
use std::time::Duration;

use cronjet_events::lease::{self, HEARTBEAT_INTERVAL};
use cronjet_events::work::{Grant, Offer, Report};
use cronjet_events::{AttemptId, Json, Outcome, Span, limits};
use tokio::time::Instant;

use crate::Failure;

/// As many attempts as one heartbeat can list.
const MAX_HELD: usize = 16_000;
/// The longest that a handler may take to stop when it is asked to.
pub(crate) const LONGEST_STOP: Duration = Duration::from_secs(10);

pub(crate) struct Ledger {
    slots: usize,
    grace: Duration,
    /// Slots that are kept for claims on their way, by the claim's number.
    claims: BTreeMap<u64, usize>,
    last_claim: u64,
    /// From its grant until NATS has its report.
    held: BTreeMap<AttemptId, Held>,
    running: usize,
    drain_until: Option<Instant>,
    next_heartbeat: Instant,
}

struct Held {
    started: Instant,
    lease: Option<Span>,
    lease_until: Instant,
    timeout: Option<Span>,
    phase: Phase,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Running,
    Stopping { reason: Reason, drop_at: Instant },
    Dropped(Reason),
    Ended,
}

impl Phase {
    fn stopping(reason: Reason, grace: Duration, now: Instant) -> Self {
        Self::Stopping { reason, drop_at: now + grace.min(LONGEST_STOP) }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Reason {
    Cancelled,
    TimedOut(Span),
    LeaseLost,
    Shutdown,
}

/// What to do to a running handler.
#[derive(Debug, PartialEq)]
pub(crate) enum Order {
    AskToStop(AttemptId),
    Drop(AttemptId),
}

pub(crate) struct Claim {
    pub(crate) number: u64,
    pub(crate) accepted: Vec<Offer>,
    pub(crate) declined: Vec<Offer>,
}

impl Ledger {
    pub(crate) fn new(slots: u32, grace: Duration, now: Instant) -> Self {
        let (claims, held) = (BTreeMap::new(), BTreeMap::new());
        Self {
            slots: slots as usize,
            grace,
            claims,
            last_claim: 0,
            held,
            running: 0,
            drain_until: None,
            next_heartbeat: now,
        }
    }

    /// The slots to advertise.
    pub(crate) fn slots(&self) -> u32 {
        if self.drain_until.is_some() { 0 } else { self.slots as u32 }
    }

    pub(crate) fn free_slots(&self) -> usize {
        let free = (self.slots() as usize).saturating_sub(self.running).min(MAX_HELD.saturating_sub(self.held.len()));
        free.saturating_sub(self.claims.values().sum())
    }

    pub(crate) fn held(&self) -> usize {
        self.held.len()
    }

    pub(crate) fn claim(&mut self, mut accepted: Vec<Offer>) -> Claim {
        let declined = accepted.split_off(accepted.len().min(self.free_slots()).min(limits::CLAIM_OFFERS));
        self.last_claim += 1;
        self.claims.insert(self.last_claim, accepted.len());
        Claim { number: self.last_claim, accepted, declined }
    }

    /// Takes the answer to a claim that was last sent at `asked`. Only the first answer to a claim counts.
    /// Gives the attempts that it now holds, each with the time after which its handler must not be called.
    pub(crate) fn admit(
        &mut self,
        claim: u64,
        grants: Vec<Grant>,
        asked: Instant,
        now: Instant,
    ) -> Vec<(Grant, Instant)> {
        if self.claims.remove(&claim).is_none() {
            return Vec::new();
        }
        let mut admissions = Vec::new();
        for grant in grants {
            if self.held.contains_key(&grant.id) {
                continue;
            }
            let length = lease::length(grant.lease, Duration::ZERO);
            let lease_until = asked + lease::usable(length);
            let phase = Phase::Running;
            self.held.insert(
                grant.id,
                Held { started: now, lease: grant.lease, lease_until, timeout: grant.timeout, phase },
            );
            self.next_heartbeat = self.next_heartbeat.min(asked + length / 4);
            self.running += 1;
            admissions.push((grant, lease_until));
        }
        admissions
    }

    pub(crate) fn next_heartbeat(&self) -> Instant {
        self.next_heartbeat
    }

    /// The attempts for a heartbeat that is sent now, with their ages in seconds.
    pub(crate) fn list(&mut self, now: Instant) -> Vec<(AttemptId, u32)> {
        let shortest = self.held.values().filter_map(|held| held.lease).min();
        self.next_heartbeat =
            now + shortest.map_or(HEARTBEAT_INTERVAL, |lease| HEARTBEAT_INTERVAL.min(lease.duration() / 4));
        self.held.iter().map(|(id, held)| (*id, (now - held.started).as_secs() as u32)).collect()
    }

    /// Renews the leases in a heartbeat that was `sent` and is now stored, unless they ran out in between.
    pub(crate) fn confirm(&mut self, listed: &[(AttemptId, u32)], sent: Instant, now: Instant) {
        for (id, seconds) in listed {
            if let Some(held) = self.held.get_mut(id).filter(|held| now < held.lease_until) {
                let length = lease::length(held.lease, Duration::from_secs((*seconds).into()));
                held.lease_until = held.lease_until.max(sent + lease::usable(length));
            }
        }
    }

    pub(crate) fn cancel(&mut self, id: AttemptId, now: Instant) -> Option<Order> {
        let held = self.held.get_mut(&id).filter(|held| held.phase == Phase::Running)?;
        held.phase = Phase::stopping(Reason::Cancelled, self.grace, now);
        Some(Order::AskToStop(id))
    }

    pub(crate) fn drain(&mut self, now: Instant) {
        self.drain_until = Some(now + self.grace);
        self.next_heartbeat = now;
    }

    /// Whether a drain is complete. Claims that are still unanswered after the grace are left to their leases.
    pub(crate) fn is_drained(&self, now: Instant) -> bool {
        self.drain_until.is_some_and(|until| self.held.is_empty() && (self.claims.is_empty() || now >= until))
    }

    /// What time demands.
    pub(crate) fn tick(&mut self, now: Instant) -> Vec<Order> {
        let mut orders = Vec::new();
        for (&id, held) in &mut self.held {
            if let (Phase::Running, Some(reason)) = (held.phase, held.reason_to_stop(self.drain_until, now)) {
                held.phase = Phase::stopping(reason, self.grace, now);
                orders.push(Order::AskToStop(id));
            }
            // Whatever the grace, the handler is gone before the owner can start the next attempt.
            let last_moment = held.lease_until + lease::length(held.lease, Duration::ZERO) / 10;
            if let Phase::Stopping { reason, drop_at } = held.phase
                && now >= drop_at.min(last_moment)
            {
                held.phase = Phase::Dropped(reason);
                orders.push(Order::Drop(id));
            }
        }
        orders
    }

    /// Frees the slot of a handler that has ended, or with no `result` was never called, and words its report.
    pub(crate) fn end(
        &mut self,
        id: AttemptId,
        result: Option<Result<Option<Json>, Failure>>,
        now: Instant,
    ) -> Option<Report> {
        let held = self.held.get_mut(&id)?;
        let reason = match std::mem::replace(&mut held.phase, Phase::Ended) {
            Phase::Running => None,
            Phase::Stopping { reason, .. } | Phase::Dropped(reason) => Some(reason),
            Phase::Ended => return None,
        };
        self.running -= 1;
        let (outcome, result, error) = match (reason, result) {
            (_, None) => (Outcome::Lost, None, Some("its executor could not start it within its lease".into())),
            (Some(Reason::TimedOut(limit)), _) => {
                (Outcome::TimedOut, None, Some(format!("it ran past its timeout of {limit}")))
            }
            (_, Some(Ok(result))) => (Outcome::Succeeded, result.map(limits::cut_result), None),
            (None, Some(Err(failure))) => (Outcome::Failed, None, Some(limits::cut_error(failure.to_string()))),
            (Some(Reason::Cancelled), _) => (Outcome::Cancelled, None, None),
            (Some(Reason::LeaseLost), _) => {
                (Outcome::Lost, None, Some("its executor could not renew the lease".into()))
            }
            (Some(Reason::Shutdown), _) => (Outcome::Lost, None, Some("its executor shut down".into())),
        };
        Some(Report { attempt: id, outcome, elapsed_ms: Some((now - held.started).as_millis() as u64), result, error })
    }

    /// Forgets an attempt whose report NATS has stored.
    pub(crate) fn release(&mut self, id: AttemptId) {
        self.held.remove(&id);
    }
}

impl Held {
    fn reason_to_stop(&self, drain_until: Option<Instant>, now: Instant) -> Option<Reason> {
        if let Some(limit) = self.timeout.filter(|limit| now - self.started >= limit.duration()) {
            Some(Reason::TimedOut(limit))
        } else if now >= self.lease_until {
            Some(Reason::LeaseLost)
        } else {
            drain_until.filter(|until| now >= *until).map(|_| Reason::Shutdown)
        }
    }
}

#[cfg(test)]
mod tests;
