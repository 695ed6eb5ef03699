//! Each form of the grammar, in UTC. 2026 starts on a Thursday.

use chrono::{DateTime, Utc};
use cronjet_schedule::Cron;
use cronjet_schedule::Dialect::{self, Quartz, Spring, Unix};

use crate::support::{assert_fires, fires, schedule, utc};

#[track_caller]
fn fires_in_2026(dialect: Dialect, text: &str, expected: &str) {
    let expected: String = expected.split_whitespace().map(|fire| format!("2026-{fire} ")).collect();
    assert_fires(&schedule(text, Some(dialect), "UTC"), "2025-12-31T23:59:59Z", &expected);
}

#[track_caller]
fn same(dialect: Dialect, text: &str, plain: &str) {
    assert_eq!(Cron::parse(text, Some(dialect)).unwrap(), Cron::parse(plain, Some(dialect)).unwrap());
}

#[test]
fn steps_restart_in_each_larger_unit() {
    fires_in_2026(Unix, "*/45 * * * *", "01-01T00:00 01-01T00:45 01-01T01:00");
    fires_in_2026(Unix, "*/90 * * * *", "01-01T00:00 01-01T01:00");
    fires_in_2026(Quartz, "/40 * * * * ?", "01-01T00:00:00 01-01T00:00:40 01-01T00:01:00");
    same(Unix, "10/20 5-9/2,23 * * *", "10,30,50 5,7,9,23 * * *");
    same(Quartz, "0 0-59/90 1 * * ?", "0 0 1 * * ?");
}

#[test]
fn names_take_any_case_length_and_step() {
    same(Unix, " 0\t0  * jan-Mar monday-FRI ", "0 0 * 1-3 1-5");
    same(Spring, "0\t0\t0\tlw\t*\tfril", "0 0 0 LW * 5L");
    for dialect in [Quartz, Spring] {
        same(dialect, "0 0 0 ? JAN/3 MON-FRI/2", "0 0 0 ? 1,4,7,10 MON,WED,FRI");
        same(dialect, "0 0 0 ? * SUN/2", "0 0 0 ? * SUN,TUE,THU,SAT");
    }
}

#[test]
fn descending_ranges_wrap() {
    for dialect in [Quartz, Spring] {
        same(dialect, "58-1 0 22-2/2 30-2 NOV-FEB ?", "58,59,0,1 0 22,0,2 30,31,1,2 11,12,1,2 ?");
        same(dialect, "0 0 0 ? * FRI-MON", "0 0 0 ? * FRI,SAT,SUN,MON");
        same(dialect, "0 0 0 ? * SUN-SUN", "0 0 0 ? * SUN");
    }
    same(Unix, "0 22-1 * * FRI-SUN", "0 22,23,0,1 * * 5,6,0");
    same(Unix, "0 0 * * SUN-SUN", "0 0 * * 7");
    same(Unix, "0 0 * * 7-2", "0 0 * * 0,1,2");
}

#[test]
fn each_dialect_numbers_the_week_its_own_way() {
    for (text, next) in [
        ("0 17 * * 1-6", "2026-01-05T17:00"),
        ("0 17 * * 7", "2026-01-04T17:00"),
        ("0 0 17 ? * 1-6 *", "2026-01-04T17:00"),
        ("0 0 17 ? * 7 *", "2026-01-10T17:00"),
    ] {
        assert_fires(&schedule(text, None, "UTC"), "2026-01-03T18:00:00Z", next);
    }
    same(Unix, "0 0 * * */2", "0 0 * * SUN,TUE,THU,SAT");
    same(Quartz, "0 0 0 ? * */2", "0 0 0 ? * SUN,TUE,THU,SAT");
    same(Spring, "0 0 0 ? * */2", "0 0 0 ? * MON,WED,FRI,SUN");
}

#[test]
fn each_dialect_combines_the_day_fields_its_own_way() {
    fires_in_2026(Unix, "0 0 13 * 5", "01-02 01-09 01-13 01-16");
    fires_in_2026(Unix, "0 0 */2 * 1", "01-05 01-19 02-09");
    fires_in_2026(Unix, "0 0 30 2 1", "02-02 02-09");
    fires_in_2026(Spring, "0 0 0 13 * 5", "02-13 03-13 11-13");
}

#[test]
fn days_count_back_from_the_end_of_the_month() {
    fires_in_2026(Unix, "0 0 L * *", "01-31 02-28 03-31 04-30");
    fires_in_2026(Quartz, "0 0 0 1,L-2 * ?", "01-01 01-29 02-01 02-26");
    fires_in_2026(Spring, "0 0 0 L-30 * *", "01-01 03-01 05-01");
}

#[test]
fn the_nearest_workday_stays_in_its_month() {
    for dialect in [Quartz, Spring] {
        fires_in_2026(dialect, "0 0 9,17 15W * ?", "01-15T09 01-15T17 02-16T09 02-16T17");
        fires_in_2026(dialect, "0 0 0 31W * ?", "01-30 03-31 05-29 07-31");
        fires_in_2026(dialect, "0 0 0 LW * ?", "01-30 02-27 03-31 04-30 05-29");
    }
    fires_in_2026(Quartz, "0 0 0 L-6W * ?", "01-26 02-23 03-25");
    assert_fires(&schedule("0 0 0 1W * ?", None, "UTC"), "2026-07-15T00:00:00Z", "2026-08-03T00:00:00");
}

#[test]
fn weekdays_are_picked_by_their_place_in_the_month() {
    fires_in_2026(Quartz, "0 0 0 ? * 6L", "01-30 02-27");
    fires_in_2026(Quartz, "0 0 0 ? * L", "01-03 01-10");
    fires_in_2026(Quartz, "0 0 0 ? * FRI#5", "01-30 05-29 07-31");
    fires_in_2026(Quartz, "0 0 0 ? * 2#1,6", "01-02 01-05 01-09 01-16");
    fires_in_2026(Spring, "0 0 0 * * 7#1,6#3,0L", "01-04 01-17 01-25");
    fires_in_2026(Unix, "0 0 * * 1#2,5L", "01-12 01-30");
}

#[test]
fn macros_are_spelled_out() {
    for (name, fields) in [
        ("@hourly", "0 * * * *"),
        ("@DAILY", "0 0 * * *"),
        ("@midnight", "0 0 * * *"),
        ("@weekly", "0 0 * * 0"),
        ("@monthly", "0 0 1 * *"),
        ("@yearly", "0 0 1 1 *"),
        ("@annually", "0 0 1 1 *"),
    ] {
        same(Unix, name, fields);
        same(Spring, name, &format!("0 {fields}"));
    }
}

#[test]
fn years_bound_a_schedule() {
    let years = |text| {
        let schedule = schedule(text, None, "UTC");
        fires(&schedule, utc("2026-01-01T00:00:00Z"))
            .take(3)
            .map(|fire| fire.to_string()[..4].to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(years("0 0 0 1 1 ? 2030,2199"), ["2030", "2199"]);
    assert_eq!(years("0 0 0 1 1 ? */4"), ["2030", "2034", "2038"]);
    assert_eq!(years("0 0 0 29 2 ? 2095-2105"), ["2096", "2104"]);
    assert!(years("0 0 0 1 1 ? 2020").is_empty());
}

#[test]
fn fractions_of_a_second_are_respected() {
    let every_second = schedule("* * * * * *", None, "UTC");
    assert_fires(&every_second, "2026-01-01T00:00:00.999Z", "2026-01-01T00:00:01+00:00");
    assert_eq!(every_second.between(utc("2026-01-01T00:00:00.1Z"), utc("2026-01-01T00:00:00.9Z")), None);
}

#[test]
fn the_ends_of_time_are_safe() {
    for zone in ["UTC", "America/New_York", "Pacific/Kiritimati"] {
        let yearly = schedule("@yearly", None, zone);
        assert_eq!(yearly.next_after(DateTime::<Utc>::MAX_UTC), None);
        assert_eq!(yearly.between(DateTime::<Utc>::MIN_UTC, DateTime::<Utc>::MAX_UTC).unwrap().count, 230);
        assert_eq!(yearly.between(DateTime::<Utc>::MAX_UTC, DateTime::<Utc>::MIN_UTC), None);
    }
}
