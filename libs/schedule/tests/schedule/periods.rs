//! Schedules that are not cron.

use std::time::Duration;

use chrono::{DateTime, Utc};
use cronjet_schedule::{Occurrences, Schedule};

use crate::support::{assert_fires, utc};

#[test]
fn a_period_counts_from_the_epoch() {
    let weekly = Schedule::every(Duration::from_secs(7 * 86_400)).unwrap();
    assert_fires(&weekly, "1969-12-30T00:00:00Z", "1970-01-01T00:00 1970-01-08T00:00");

    let quick = Schedule::every(Duration::from_millis(250)).unwrap();
    assert_fires(&quick, "2026-01-01T00:00:00.2499Z", "2026-01-01T00:00:00.250 2026-01-01T00:00:00.500");
    let (first, last) = (utc("2026-01-01T00:00:00.5Z"), utc("2026-01-01T00:00:01Z"));
    let found = quick.between(utc("2026-01-01T00:00:00.25Z"), utc("2026-01-01T00:00:01.2499Z"));
    assert_eq!(found, Some(Occurrences { first, last, count: 3 }));
    assert_eq!(quick.between(last, first), None);
    assert_eq!(quick.next_after(DateTime::<Utc>::MAX_UTC), None);
}

#[test]
fn an_instant_fires_once() {
    let (before, instant) = (utc("2026-01-01T00:00:00Z"), utc("2026-01-01T00:00:00.5Z"));
    let once = Schedule::at(instant);
    assert_eq!(once.next_after(before), Some(instant));
    assert_eq!(once.next_after(instant), None);
    assert_eq!(once.between(before, instant), Some(Occurrences { first: instant, last: instant, count: 1 }));
    assert_eq!(once.between(before, before), None);
}
