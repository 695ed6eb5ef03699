//! Seeded comparisons with evaluators that are too simple to share the crate's mistakes.

use std::collections::HashSet;

use chrono::{DateTime, Datelike, Days, NaiveDate, NaiveDateTime, TimeDelta, Timelike, Utc};
use cronjet_schedule::{Cron, Dialect, Occurrences, Schedule, parse_zone};

use crate::support::{fires, schedule, utc};

/// Changes of an hour, half an hour, two hours and a day, at night and across midnight.
const CLOCK_CHANGES: [(&str, &str); 12] = [
    ("America/New_York", "2026-03-08T07:00:00Z"),
    ("America/New_York", "2026-11-01T06:00:00Z"),
    ("America/Santiago", "2026-04-05T03:00:00Z"),
    ("America/Santiago", "2026-09-06T04:00:00Z"),
    ("America/Havana", "2026-11-01T05:00:00Z"),
    ("America/St_Johns", "2010-11-07T02:31:00Z"),
    ("Australia/Lord_Howe", "2026-04-04T15:00:00Z"),
    ("Australia/Lord_Howe", "2026-10-03T15:30:00Z"),
    ("Antarctica/Troll", "2026-03-29T01:00:00Z"),
    ("Antarctica/Troll", "2026-10-25T01:00:00Z"),
    ("Pacific/Chatham", "2026-09-26T14:00:00Z"),
    ("Pacific/Apia", "2011-12-30T10:00:00Z"),
];

/// A field's text, and a second opinion on the values that it allows.
type Form<T> = (&'static str, fn(T) -> bool);

const MINUTES: [Form<u32>; 7] = [
    ("*", |_| true),
    ("*/20", |minute| minute % 20 == 0),
    ("0/25", |minute| minute % 25 == 0),
    ("0", |minute| minute == 0),
    ("30", |minute| minute == 30),
    ("15,45", |minute| minute % 30 == 15),
    ("58-1", |minute| !(2..58).contains(&minute)),
];
const HOURS: [Form<u32>; 8] = [
    ("*", |_| true),
    ("*/2", |hour| hour % 2 == 0),
    ("0-23", |_| true),
    ("0", |hour| hour == 0),
    ("1", |hour| hour == 1),
    ("2", |hour| hour == 2),
    ("23", |hour| hour == 23),
    ("23-3", |hour| !(4..23).contains(&hour)),
];
/// Day of month, month and day of week, in Quartz. The first three suit any week.
const DATES: [Form<NaiveDate>; 12] = [
    ("* * ?", |_| true),
    ("? * SUN", |date| date.weekday().number_from_sunday() == 1),
    ("*/2 * ?", |date| date.day() % 2 == 1),
    ("L * ?", |date| days_left(date) == 0),
    ("L-28 * ?", |date| days_left(date) == 28),
    ("1W * ?", |date| is_workday_nearest(date, 1)),
    ("30W * ?", |date| is_workday_nearest(date, 30)),
    ("LW * ?", |date| is_workday_nearest(date, date.day() + days_left(date))),
    ("L-3W 2 ?", |date| date.month() == 2 && is_workday_nearest(date, date.day() + days_left(date) - 3)),
    ("? * 1L", |date| date.weekday().number_from_sunday() == 1 && days_left(date) < 7),
    ("? * 7#5", |date| date.weekday().number_from_sunday() == 7 && date.day() > 28),
    ("? * 4#2", |date| date.weekday().number_from_sunday() == 4 && (8..=14).contains(&date.day())),
];

fn days_left(date: NaiveDate) -> u32 {
    u32::from(date.num_days_in_month()) - date.day()
}

fn is_workday_nearest(date: NaiveDate, target: u32) -> bool {
    let workdays = (1..=31).filter_map(|day| date.with_day(day)).filter(|day| day.weekday().number_from_monday() <= 5);
    date.with_day(target).is_some() && workdays.min_by_key(|day| day.day().abs_diff(target)) == Some(date)
}

/// A linear congruential generator, so that a seed means the same on every machine.
struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) as usize % bound
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// An instant on, beside or up to `hours` away from `centre`.
    fn near(&mut self, centre: DateTime<Utc>, hours: usize) -> DateTime<Utc> {
        let reach = self.pick(&[1, 1_500, 7_200_000, hours * 3_600_000]);
        centre + TimeDelta::milliseconds(self.below(2 * reach) as i64 - reach as i64)
    }
}

fn summary(fires: impl Iterator<Item = DateTime<Utc>>) -> Option<Occurrences> {
    let single = |fire| Occurrences { first: fire, last: fire, count: 1 };
    fires.map(single).reduce(|all, next| Occurrences { last: next.last, count: all.count + 1, ..all })
}

/// Watches a zone's clock minute by minute, and applies the rules for changes to what it sees.
fn watch_clock(
    zone: &str,
    instants: impl Iterator<Item = DateTime<Utc>>,
    (minute, hour, date): (Form<u32>, Form<u32>, Form<NaiveDate>),
) -> Vec<DateTime<Utc>> {
    let zone = parse_zone(zone).unwrap();
    let is_wildcard = |text: &str| text.starts_with('*') || text.starts_with("0/");
    let matches = |local: NaiveDateTime| minute.1(local.minute()) && hour.1(local.hour()) && date.1(local.date());
    let mut seen = HashSet::new();
    let mut previous = None;
    let fires_at = |instant: &DateTime<Utc>| {
        let local = instant.with_timezone(&zone).naive_local();
        let jump = (local - previous.replace(local).unwrap_or(local)).num_minutes();
        let skipped_a_match = (1..jump).any(|back| matches(local - TimeDelta::minutes(back)));
        let pass_counts = seen.insert(local) || is_wildcard(minute.0) || is_wildcard(hour.0);
        (matches(local) && pass_counts) || (skipped_a_match && !is_wildcard(hour.0))
    };
    instants.filter(fires_at).collect()
}

#[test]
fn clock_changes_agree_with_watching_the_clock() {
    let mut random = Random(1);
    for (zone, change) in CLOCK_CHANGES.repeat(15) {
        let change = utc(change);
        let forms = (random.pick(&MINUTES), random.pick(&HOURS), random.pick(&DATES[..3]));
        let text = format!("0 {} {} {}", forms.0.0, forms.1.0, forms.2.0);
        let schedule = schedule(&text, Some(Dialect::Quartz), zone);
        let expected = watch_clock(zone, (-1800..=1800).map(|minutes| change + TimeDelta::minutes(minutes)), forms);
        for _ in 0..20 {
            let (after, through) = (random.near(change, 30), random.near(change, 30));
            let later = expected.iter().copied().filter(|fire| *fire > after);
            let next = schedule.next_after(after).filter(|fire| *fire <= change + TimeDelta::hours(30));
            let case = format!("`{text}` in {zone} after {after} through {through}");
            assert_eq!(next, later.clone().next(), "{case}");
            assert_eq!(schedule.between(after, through), summary(later.filter(|fire| *fire <= through)), "{case}");
        }
    }
}

#[test]
fn day_rules_agree_with_checking_every_date() {
    // The calendar repeats after 28 years.
    let start = utc("2025-01-01T00:00:00Z");
    let noons = (0..28 * 366).map(|days| start + Days::new(days) + TimeDelta::hours(12));
    for (text, allows) in DATES {
        let expected: Vec<_> = noons.clone().filter(|noon| allows(noon.date_naive())).collect();
        let schedule = schedule(&format!("0 0 12 {text}"), Some(Dialect::Quartz), "UTC");
        assert_eq!(fires(&schedule, start).take(expected.len()).collect::<Vec<_>>(), expected, "{text}");
    }
}

#[test]
fn between_equals_walking_and_each_step_moves_forward() {
    let mut random = Random(2);
    for (zone, change) in CLOCK_CHANGES.repeat(10) {
        let (second, hours) = random.pick(&[("0", 200), ("59", 60), ("0,1,59", 30), ("*/7", 4)]);
        let text =
            format!("{second} {} {} {}", random.pick(&MINUTES).0, random.pick(&HOURS).0, random.pick(&DATES[..3]).0);
        let schedule = schedule(&text, Some(Dialect::Quartz), zone);
        let ends = [random.near(utc(change), hours), random.near(utc(change), hours)];
        let (after, through) = (ends[0].min(ends[1]), ends[0].max(ends[1]));
        let case = format!("`{text}` in {zone} after {after} through {through}");
        let mut previous = after;
        let walk = fires(&schedule, after)
            .inspect(|fire| assert!(*fire > std::mem::replace(&mut previous, *fire), "{case}"))
            .take_while(|fire| *fire <= through);
        assert_eq!(schedule.between(after, through), summary(walk), "{case}");
    }
}

#[test]
fn garbled_text_is_refused_or_fires() {
    let pieces: Vec<&str> = "* ? , - / # L W 0 1 5 7 31 59 2199 4294967295 SUN dec é 日 @".split(' ').collect();
    let mut random = Random(3);
    let mut accepted = 0;
    for _ in 0..30_000 {
        let valid = random.pick(&["0 0 * * *", "0 0 0 ? * *", "0 0 0 * * ?", "0 0 0 1 * ? *"]);
        let mut fields: Vec<String> = valid.split(' ').map(str::to_owned).collect();
        let garbled = random.below(fields.len());
        fields[garbled] = (0..=random.below(5)).map(|_| random.pick(&pieces)).collect();
        let text = fields.join(" ");
        if let Ok(cron) = Cron::parse(&text, random.pick(&[None, None, Some(Dialect::Spring)])) {
            accepted += 1;
            let schedule = Schedule::cron(cron, parse_zone("UTC").unwrap());
            assert!(schedule.next_after(DateTime::<Utc>::MIN_UTC).is_some(), "{text}");
        }
    }
    assert!(accepted > 500, "only {accepted} texts were accepted");
}
