//! Working out the dialect from the text.

use cronjet_schedule::Dialect::{Quartz, Spring, Unix};
use cronjet_schedule::{Cron, CronError};

#[test]
fn the_text_decides_when_it_can() {
    for (text, dialect) in [
        ("* * * * *", Unix),
        ("@daily", Unix),
        ("0 0 9 ? * 2-6 *", Quartz),
        ("0 0 9 ? * L", Quartz),
        ("0 0 9 ? * 6-2", Quartz),
        ("0 0 22-2 ? * 2", Quartz),
        ("0 /5 9 ? * 2", Quartz),
        ("0 0 9 L-2W * ?", Quartz),
        ("0 0 9 * * 1-5", Spring),
        ("0 0 9 ? * ?", Spring),
        ("0 0 9 ? * 0-4", Spring),
        ("0 */60 9 ? * 2", Spring),
        ("0 0 9 ? * 1#1,2#2", Spring),
    ] {
        assert_eq!(Cron::parse(text, None).map(|cron| cron.dialect()), Ok(dialect), "{text}");
    }
}

#[test]
fn text_on_which_both_agree_is_quartz() {
    for days in ["L * ?", "31W JAN/3 ?", "? * *", "? * 1-7", "? * */1", "? * FRI-SUN", "? * MON-FRI/2", "? * MON#1,FRI"]
    {
        assert_eq!(Cron::parse(&format!("0 0 9 {days}"), None).map(|cron| cron.dialect()), Ok(Quartz), "{days}");
    }
}

#[test]
fn text_on_which_they_differ_is_refused_with_both_readings() {
    for (weekdays, quartz, spring) in [
        ("1", "Sunday", "Monday"),
        ("2-6", "Monday to Friday", "Tuesday to Saturday"),
        ("7-2", "Sunday, Monday and Saturday", "Sunday to Tuesday"),
        ("6L", "the last Friday of the month", "the last Saturday of the month"),
        ("6#3", "the third Friday of the month", "the third Saturday of the month"),
        ("*/2", "Sunday, Tuesday, Thursday and Saturday", "Sunday, Monday, Wednesday and Friday"),
    ] {
        let text = format!("0 0 9 ? * {weekdays}");
        let error = CronError::Ambiguous { text: weekdays.into(), quartz: quartz.into(), spring: spring.into() };
        assert_eq!(Cron::parse(&text, None), Err(error));
        assert!(Cron::parse(&text, Some(Quartz)).is_ok() && Cron::parse(&text, Some(Spring)).is_ok());
    }
}
