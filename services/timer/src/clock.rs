//! The node's two clocks, both of which lean on its lease renewals.

use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use cronjet_bus::Machine;
use cronjet_engine::Now;
use cronjet_events::node::RENEWAL_INTERVAL;
use cronjet_events::{Span, Timestamp};
use tokio::time::Instant;

/// How far the node's clock may be from NATS's.
pub(crate) const MAX_SKEW: Duration = Duration::from_secs(2);
/// How much of a silence still counts as hearing NATS.
const HEARING: Duration = RENEWAL_INTERVAL.saturating_mul(2);

/// Both of the machine's clocks at one moment.
#[derive(Clone, Copy)]
pub(crate) struct Reading {
    pub(crate) wall: SystemTime,
    pub(crate) instant: Instant,
}

impl Reading {
    pub(crate) fn take(machine: &dyn Machine) -> Self {
        Self { wall: machine.wall(), instant: Instant::now() }
    }
}

pub(crate) struct Clock(Mutex<Basis>);

struct Basis {
    /// The time of day runs on from the last reading that NATS agreed with, so a clock that jumps fires nothing early.
    verified: Reading,
    heard: Duration,
    last_heard: Instant,
}

impl Basis {
    fn now(&self, instant: Instant) -> Now {
        Now {
            wall: (self.verified.wall + (instant - self.verified.instant)).into(),
            heard: self.heard + (instant - self.last_heard).min(HEARING),
        }
    }
}

impl Clock {
    pub(crate) fn new(verified: Reading) -> Self {
        Self(Mutex::new(Basis { verified, heard: Duration::ZERO, last_heard: verified.instant }))
    }

    pub(crate) fn now(&self) -> Now {
        self.basis().now(Instant::now())
    }

    /// Notes that NATS has just answered.
    pub(crate) fn hear(&self) {
        let mut basis = self.basis();
        let instant = Instant::now();
        (basis.heard, basis.last_heard) = (basis.now(instant).heard, instant);
    }

    /// Adopts `reading` if NATS's clock, which read `theirs` at some point since `asked`, agrees with it.
    pub(crate) fn verify(&self, asked: Instant, reading: Reading, theirs: Timestamp) -> Result<(), String> {
        let latest = Timestamp::from(reading.wall);
        let (ahead, behind) = ((latest - (reading.instant - asked)).since(theirs), theirs.since(latest));
        if ahead.max(behind) > MAX_SKEW {
            let way = if ahead > behind { "ahead of" } else { "behind" };
            let (skew, bound) = (Span::from(Duration::from_secs(ahead.max(behind).as_secs())), Span::from(MAX_SKEW));
            return Err(format!("its clock is {skew} {way} NATS's, and may differ by at most {bound}"));
        }
        self.basis().verified = reading;
        Ok(())
    }

    fn basis(&self) -> std::sync::MutexGuard<'_, Basis> {
        self.0.lock().expect("nothing panics while it holds the clock")
    }
}

#[cfg(test)]
mod tests {
    use cronjet_bus::RealMachine;

    use super::*;

    const DAY: Duration = Duration::from_secs(86_400);

    #[test]
    fn a_jump_counts_only_if_nats_made_it_too() {
        let true_time = Reading::take(&RealMachine);
        let clock = Clock::new(true_time);
        let jumped = Reading { wall: true_time.wall + DAY, ..true_time };
        let tomorrow = Timestamp::from(jumped.wall);

        let refusal = clock.verify(true_time.instant, jumped, true_time.wall.into()).unwrap_err();
        assert!(refusal.contains("1d ahead of NATS's"), "{refusal}");
        assert!(clock.now().wall < tomorrow);

        assert_eq!(clock.verify(true_time.instant, jumped, tomorrow), Ok(()));
        assert!(clock.now().wall >= tomorrow);
    }

    #[test]
    fn lease_time_stands_still_while_nats_is_silent() {
        let verified = Reading::take(&RealMachine);
        let basis = Basis { verified, heard: DAY, last_heard: verified.instant };
        assert_eq!(basis.now(verified.instant + RENEWAL_INTERVAL).heard, DAY + RENEWAL_INTERVAL);
        assert_eq!(basis.now(verified.instant + DAY).heard, DAY + HEARING);
    }
}
