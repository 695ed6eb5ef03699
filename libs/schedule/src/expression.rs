//! A parsed cron expression, and what it means on a wall clock.
//!
//! A *local* time here is a wall-clock reading, counted in seconds like a Unix timestamp.

use std::ops::Range;

use chrono::NaiveDate;

use crate::dates::Dates;
use crate::times_of_day::{SECONDS_PER_DAY, TimesOfDay};
use crate::{CronError, Dialect, parse};

/// A cron expression that is valid and fires at least once between 1970 and 2199.
///
/// It takes 56 bytes, plus a share of a table that all expressions with the same times of day have in common.
/// The text is not kept: `MON` and `1` give equal values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cron {
    pub(crate) dialect: Dialect,
    pub(crate) times: TimesOfDay,
    pub(crate) dates: Dates,
    pub(crate) wildcard_minute: bool,
    pub(crate) wildcard_hour: bool,
}

impl Cron {
    /// Reads `text`, of at most 1 KiB, in `dialect`.
    ///
    /// With no dialect, five fields or a macro are Unix, seven are Quartz, and six are whichever of Quartz and Spring
    /// accepts them. If both do, the result is Quartz where they agree and an error where they do not.
    ///
    /// An expression that can never fire is refused. One whose years are all past is not.
    pub fn parse(text: &str, dialect: Option<Dialect>) -> Result<Self, CronError> {
        parse::expression(text, dialect)
    }

    /// The dialect that the text was read in.
    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    /// The earliest matching local time at or after `start`.
    pub(crate) fn first_local_from(&self, start: i64) -> Option<i64> {
        let (day, time) = split(start.max(0));
        let today = date(day)?;
        let mut matching = self.dates.first_from(today)?;
        if matching == today {
            if let Some(time) = self.times.first_from(time) {
                return Some(day * SECONDS_PER_DAY + time);
            }
            matching = self.dates.first_from(today.succ_opt()?)?;
        }
        Some(i64::from(matching.to_epoch_days()) * SECONDS_PER_DAY + self.times.first())
    }

    /// The latest matching local time in `span`.
    pub(crate) fn last_local_in(&self, span: Range<i64>) -> Option<i64> {
        self.matching_days(span).rev().find_map(|(midnight, times)| {
            let time = self.times.last_through(times.end - 1).filter(|time| times.contains(time))?;
            Some(midnight + time)
        })
    }

    /// How many local times in `span` match.
    pub(crate) fn count_local_in(&self, span: Range<i64>) -> u64 {
        let count = |times: Range<i64>| self.times.count_before(times.end) - self.times.count_before(times.start);
        self.matching_days(span).map(|(_, times)| count(times)).sum()
    }

    /// Each matching day that `span` touches: its midnight, and the times of that day within `span`.
    fn matching_days(&self, span: Range<i64>) -> impl DoubleEndedIterator<Item = (i64, Range<i64>)> {
        (split(span.start).0..=split(span.end - 1).0)
            .filter(|&day| date(day).is_some_and(|date| self.dates.contains(date)))
            .map(|day| day * SECONDS_PER_DAY)
            .map(move |midnight| (midnight, (span.start - midnight).max(0)..(span.end - midnight).min(SECONDS_PER_DAY)))
    }
}

/// Days since 1970, and seconds since midnight.
fn split(local: i64) -> (i64, i64) {
    (local.div_euclid(SECONDS_PER_DAY), local.rem_euclid(SECONDS_PER_DAY))
}

fn date(day: i64) -> Option<NaiveDate> {
    NaiveDate::from_epoch_days(day.try_into().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_million_expressions_fit_in_56_megabytes() {
        assert!(size_of::<Cron>() <= 56, "{} bytes each", size_of::<Cron>());
    }
}
