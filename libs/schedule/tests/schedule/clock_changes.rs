//! Gaps and repeated hours.

use cronjet_schedule::Occurrences;

use crate::support::{assert_fires, schedule, utc};

#[track_caller]
fn in_new_york(text: &str, after: &str, expected: &str) {
    assert_fires(&schedule(text, None, "America/New_York"), after, expected);
}

#[test]
fn a_local_time_follows_the_clocks() {
    in_new_york("30 9 * * 1-5", "2026-03-06T00:00:00Z", "2026-03-06T14:30 2026-03-09T13:30");
}

#[test]
fn times_in_a_gap_become_one_fire_at_its_end() {
    in_new_york("30 2 * * *", "2026-03-07T07:30:00Z", "2026-03-08T07:00 2026-03-09T06:30");
    in_new_york("*/10 2 * * *", "2026-03-08T00:00:00Z", "2026-03-08T07:00 2026-03-09T06:00");
    in_new_york("0,30 2,3 * * *", "2026-03-08T06:59:59Z", "2026-03-08T07:00 2026-03-08T07:30 2026-03-09T06:00");
}

#[test]
fn a_wildcard_hour_adds_nothing_for_a_gap() {
    in_new_york("30 * * * *", "2026-03-08T06:00:00Z", "2026-03-08T06:30 2026-03-08T07:30");
    in_new_york("0 30 0/2 * * ?", "2026-03-08T05:00:00Z", "2026-03-08T05:30 2026-03-08T08:30");
}

#[test]
fn a_gap_may_swallow_midnight_or_a_whole_day() {
    let santiago = schedule("@daily", None, "America/Santiago");
    assert_fires(&santiago, "2026-09-05T12:00:00Z", "2026-09-06T04:00 2026-09-07T03:00");
    let samoa = schedule("0 12 * * *", None, "Pacific/Apia");
    assert_fires(&samoa, "2011-12-29T00:00:00Z", "2011-12-29T22:00 2011-12-30T10:00 2011-12-30T22:00");
}

#[test]
fn a_fixed_time_fires_on_the_first_pass_only() {
    in_new_york("30 1 * * *", "2026-11-01T00:00:00Z", "2026-11-01T05:30 2026-11-02T06:30");
    in_new_york("30 1 * * *", "2026-11-01T06:10:00Z", "2026-11-02T06:30");
}

#[test]
fn a_wildcard_fires_on_both_passes() {
    let both = "2026-11-01T05:00 2026-11-01T05:30 2026-11-01T06:00 2026-11-01T06:30";
    for text in ["*/30 1 * * *", "0 0/30 1 * * ?", "0 /30 1 * * ?", "0,30 * * * *"] {
        in_new_york(text, "2026-11-01T04:59:00Z", both);
    }
    in_new_york("@hourly", "2026-11-01T04:59:00Z", "2026-11-01T05:00 2026-11-01T06:00 2026-11-01T07:00");
}

#[test]
fn a_long_day_has_a_hundred_quarter_hours() {
    let quarterly = schedule("*/15 * * * *", None, "Europe/Berlin");
    let second_pass = "2026-10-25T01:00 2026-10-25T01:15 2026-10-25T01:30 2026-10-25T01:45 2026-10-25T02:00";
    assert_fires(&quarterly, "2026-10-25T00:45:00Z", second_pass);
    assert_eq!(quarterly.between(utc("2026-10-24T21:59:59Z"), utc("2026-10-25T22:59:59Z")).unwrap().count, 100);
}

#[test]
fn an_outage_is_summed_up_without_walking_it() {
    let (down, up) = (utc("2026-05-01T10:00:30Z"), utc("2026-05-01T12:00:30Z"));
    let missed = Occurrences { first: utc("2026-05-01T10:01:00Z"), last: utc("2026-05-01T12:00:00Z"), count: 120 };
    assert_eq!(schedule("* * * * *", None, "UTC").between(down, up), Some(missed));

    let (down, up) = (utc("2026-01-01T00:00:00Z"), utc("2027-01-01T00:00:00Z"));
    let missed = Occurrences { first: utc("2026-01-01T00:00:01Z"), last: up, count: 365 * 86_400 };
    assert_eq!(schedule("* * * * * *", None, "Europe/Berlin").between(down, up), Some(missed));
}
