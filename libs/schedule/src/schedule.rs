//! The kinds of schedule, and the two questions that each answers.

use std::time::Duration;

use chrono::{DateTime, Utc};
use chrono_tz::Tz;

use crate::zoned::Zoned;
use crate::{Cron, Period, PeriodError};

/// A set of instants at which a job is due.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Schedule {
    /// See [`Schedule::cron`].
    Cron(Cron, Tz),
    /// See [`Schedule::every`].
    Every(Period),
    /// See [`Schedule::at`].
    At(DateTime<Utc>),
}

/// A summary of one or more consecutive fires.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Occurrences {
    /// The earliest fire.
    pub first: DateTime<Utc>,
    /// The latest fire: the same as `first` when there is only one.
    pub last: DateTime<Utc>,
    /// How many fires there are, both ends included.
    pub count: u64,
}

impl Schedule {
    /// Fires when the clocks of `zone` show a time that `cron` names, from 1970 to 2199.
    ///
    /// A field is a *wildcard* if it starts with `*`, `0/` or `/`. When the clocks change:
    /// - Skipped times become one fire at the end of the gap. With a wildcard hour nothing extra fires.
    /// - Repeated times fire on the first pass only. With a wildcard hour or minute they fire on both.
    pub fn cron(cron: Cron, zone: Tz) -> Self {
        Self::Cron(cron, zone)
    }

    /// Fires on each multiple of `period` since the Unix epoch.
    ///
    /// The period is whole milliseconds, from 100 ms to 100 years.
    pub fn every(period: Duration) -> Result<Self, PeriodError> {
        Period::new(period).map(Self::Every)
    }

    /// Fires once.
    pub fn at(instant: DateTime<Utc>) -> Self {
        Self::At(instant)
    }

    /// The first fire strictly later than `after`, or `None` once the schedule has ended.
    pub fn next_after(&self, after: DateTime<Utc>) -> Option<DateTime<Utc>> {
        match self {
            Self::Cron(cron, zone) => {
                DateTime::from_timestamp(Zoned { cron, zone: *zone }.next_after(after.timestamp())?, 0)
            }
            Self::Every(period) => period.instant_of(period.number_at(after) + 1),
            Self::At(instant) => (*instant > after).then_some(*instant),
        }
    }

    /// The fires later than `after` and no later than `through`, or `None` if there are none.
    ///
    /// The answer is what repeated [`next_after`](Self::next_after) would find, but its cost follows the number of
    /// days with a fire, not the number of fires.
    pub fn between(&self, after: DateTime<Utc>, through: DateTime<Utc>) -> Option<Occurrences> {
        let first = self.next_after(after).filter(|first| *first <= through)?;
        let (last, count) = match self {
            Self::Cron(cron, zone) => {
                let (last, count) =
                    Zoned { cron, zone: *zone }.last_and_count(first.timestamp(), through.timestamp())?;
                (DateTime::from_timestamp(last, 0)?, count)
            }
            Self::Every(period) => {
                let last = period.number_at(through);
                (period.instant_of(last)?, last.abs_diff(period.number_at(after)))
            }
            Self::At(_) => (first, 1),
        };
        Some(Occurrences { first, last, count })
    }
}
