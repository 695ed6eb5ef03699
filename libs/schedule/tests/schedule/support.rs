//! Shorthand for the other modules.

use chrono::{DateTime, Utc};
use cronjet_schedule::{Cron, Dialect, Schedule, parse_zone};

pub(crate) fn utc(text: &str) -> DateTime<Utc> {
    text.parse().unwrap()
}

pub(crate) fn schedule(text: &str, dialect: Option<Dialect>, zone: &str) -> Schedule {
    let cron = Cron::parse(text, dialect).unwrap_or_else(|error| panic!("{text}: {error}"));
    Schedule::cron(cron, parse_zone(zone).unwrap())
}

pub(crate) fn fires(schedule: &Schedule, after: DateTime<Utc>) -> impl Iterator<Item = DateTime<Utc>> {
    std::iter::successors(schedule.next_after(after), |fire| schedule.next_after(*fire))
}

/// Checks the next fires. `expected` lists UTC instants, each of which may be cut short, as in `2026-03-08T07:00`.
#[track_caller]
pub(crate) fn assert_fires(schedule: &Schedule, after: &str, expected: &str) {
    let expected: Vec<&str> = expected.split_whitespace().collect();
    let shortened = |(fire, like): (DateTime<Utc>, &&str)| fire.to_rfc3339()[..like.len()].to_owned();
    let found: Vec<String> = fires(schedule, utc(after)).zip(&expected).map(shortened).collect();
    assert_eq!(found, expected, "{schedule:?}");
}
