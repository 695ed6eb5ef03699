//! What is refused, and what the message says.

use cronjet_schedule::Dialect::{self, Quartz, Spring, Unix};
use cronjet_schedule::{Cron, CronError};

#[track_caller]
fn refused(dialect: impl Into<Option<Dialect>>, text: &str, beginning: &str) {
    let message = Cron::parse(text, dialect.into()).expect_err(text).to_string();
    assert!(message.starts_with(beginning), "{message}");
}

#[test]
fn a_bad_value_names_its_field_and_range() {
    refused(None, "60 * * * * ?", "bad second `60`: use a number from 0 to 59");
    refused(None, "5,75 * * * *", "bad minute `75`: use a number from 0 to 59");
    refused(None, "+5 * * * *", "bad minute `+5`");
    refused(None, "5, * * * *", "bad minute `,`: remove the stray comma");
    refused(None, "0 9-25 * * *", "bad hour `9-25`: use a number from 0 to 23");
    refused(None, "0 9- * * *", "bad hour `9-`: a value is missing");
    refused(None, "0 0 0 * *", "bad day of month `0`: use a number from 1 to 31");
    refused(None, "0 0 * MON *", "bad month `MON`: use a number from 1 to 12, or JAN to DEC");
    refused(Quartz, "0 0 0 ? * 0", "bad day of week `0`: use a number from 1 to 7 (in Quartz 1 is Sunday)");
    refused(None, "0 0 0 * * ? 1900", "bad year `1900`: use a number from 1970 to 2199");
    refused(None, "0 0 0 * * ? 2050-2040", "bad year `2050-2040`: put the earlier year first, as in `2040-2050`");
}

#[test]
fn a_bad_step_is_refused() {
    for dialect in [Quartz, Spring] {
        refused(dialect, "0 */0 * * * ?", "bad minute `*/0`: follow `/` with a step of 1 or more");
    }
    refused(None, "*/99999999999 * * * *", "bad minute");
    refused(Quartz, "0 */60 * * * ?", "bad minute `*/60`: a step restarts with each larger unit");
    refused(Unix, "/5 * * * *", "bad minute `/5`: write `*/5`");
}

#[test]
fn a_bad_day_form_is_refused() {
    refused(None, "0 0 ? * 1", "bad day of month `?`: Unix has no `?`");
    refused(None, "0 0 15W * *", "bad day of month `15W`: Unix has no `W`");
    refused(None, "0 0 ? * * ?", "bad hour `?`");
    refused(None, "0 0 0 1-5W * ?", "bad day of month `1-5W`: put one day from 1 to 31 before `W`");
    refused(None, "0 0 0 5C * ?", "bad day of month `5C`");
    refused(None, "0 0 0 L-31 * ?", "bad day of month `L-31`: write `L`, or `L-1` to `L-30`");
    refused(None, "0 0 0 ? * FRI#6", "bad day of week `FRI#6`: follow `#` with a number from 1 to 5");
    refused(Spring, "0 0 0 L-2W * ?", "bad day of month `L-2W`: only Quartz");
    refused(Spring, "0 0 0 ? * L", "bad day of week `L`: put a weekday before `L`");
    refused(Quartz, "0 0 0 ? * 2,6L", "bad day of week `2,6L`: Quartz allows no `L` in a list");
    refused(Quartz, "0 0 0 ? * 2#1,3#2", "bad day of week `2#1,3#2`: Quartz allows only one `#`");
    refused(Quartz, "0 0 0 * * MON", "bad day of month `*`: Quartz needs `?` in exactly one");
    for days in ["* * *", "? * ?", "1 * MON"] {
        refused(Quartz, &format!("0 0 0 {days}"), "bad day of week");
    }
}

#[test]
fn the_wrong_shape_is_refused() {
    refused(None, "", "`` has 0 fields: write 5");
    refused(None, "noon", "`noon` has 1 field: write 5");
    refused(Unix, "0 0 0 * * *", "`0 0 0 * * *` has 6 fields: Unix takes 5");
    refused(Spring, "0 0 0 * * ? *", "`0 0 0 * * ? *` has 7 fields: Spring takes 6");
    refused(None, "@reboot", "`@reboot` is not a schedule: a cluster has no single boot");
    refused(None, "@every 5m", "`@every 5m` is not a schedule: for a fixed rate use `every`");
    refused(None, "@often", "`@often` is not a schedule: use one of @hourly, @daily");
    refused(Quartz, "@daily", "`@daily` is not a schedule: Quartz has no macros");
}

#[test]
fn a_schedule_that_can_never_fire_is_refused() {
    refused(None, "0 0 30 2 *", "the schedule can never fire, because no date has day of month `30` and month `2`");
    for text in ["0 0 0 31W 4 ?", "0 0 0 L-29 2 ?", "0 0 0 29 2 ? 2041", "0 0 0 1 * MON#2", "0 0 0 LW * SAT"] {
        refused(None, text, "the schedule can never fire");
    }
}

#[test]
fn the_limit_is_one_kibibyte() {
    assert!(Cron::parse(&format!("{:1024}", "* * * * *"), None).is_ok());
    assert_eq!(Cron::parse(&format!("{:1025}", "* * * * *"), None), Err(CronError::TooLong { bytes: 1025 }));
}
