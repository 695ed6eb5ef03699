//! The second, minute and hour fields, enumerated by the `cron` crate.
//!
//! That crate's rules for days differ from every dialect's, so it is only ever given `*` for them.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use chrono::{DateTime, Utc};

use crate::bits;

pub(crate) const SECONDS_PER_DAY: i64 = 86_400;

/// A `cron::Schedule` takes hundreds of bytes, and most jobs have their times of day in common with others.
static SHARED: LazyLock<Mutex<HashMap<TimeFields, TimesOfDay>>> = LazyLock::new(Mutex::default);

/// The values that each field allows, as bits. None is empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TimeFields {
    pub(crate) seconds: u64,
    pub(crate) minutes: u64,
    pub(crate) hours: u64,
}

/// The times at which an expression fires on any matching day, in seconds since midnight.
#[derive(Clone)]
pub(crate) struct TimesOfDay(Arc<Compiled>);

struct Compiled {
    fields: TimeFields,
    daily: cron::Schedule,
}

impl TimesOfDay {
    pub(crate) fn shared(fields: TimeFields) -> Self {
        let mut shared = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(times) = shared.get(&fields) {
            return times.clone();
        }
        if shared.len() == shared.capacity() {
            shared.retain(|_, times| Arc::strong_count(&times.0) > 1);
            // Room for as many again keeps these sweeps rare.
            let in_use = shared.len();
            shared.reserve(in_use);
        }
        shared.entry(fields).or_insert_with(|| Self::compile(fields)).clone()
    }

    fn compile(fields: TimeFields) -> Self {
        let text =
            format!("{} {} {} * * *", list(fields.seconds, 60), list(fields.minutes, 60), list(fields.hours, 24));
        let daily = text.try_into().expect("lists of numbers within range are valid cron");
        Self(Arc::new(Compiled { fields, daily }))
    }

    /// The earliest time of all.
    pub(crate) fn first(&self) -> i64 {
        let TimeFields { seconds, minutes, hours } = self.0.fields;
        i64::from(hours.trailing_zeros() * 3600 + minutes.trailing_zeros() * 60 + seconds.trailing_zeros())
    }

    /// The earliest time at or after `time` on the same day.
    pub(crate) fn first_from(&self, time: i64) -> Option<i64> {
        time_on_sample_day(self.0.daily.after(&on_sample_day(time - 1)?).next()?)
    }

    /// The latest time at or before `time` on the same day.
    pub(crate) fn last_through(&self, time: i64) -> Option<i64> {
        time_on_sample_day(self.0.daily.after(&on_sample_day(time + 1)?).next_back()?)
    }

    /// How many times are earlier than `time`, which may be the midnight that ends the day.
    pub(crate) fn count_before(&self, time: i64) -> u64 {
        let TimeFields { seconds, minutes, hours } = self.0.fields;
        let (hour, minute, second) = ((time / 3600) as u32, (time / 60 % 60) as u32, (time % 60) as u32);
        let mut count = bits::count_below(hours, hour) * minutes.count_ones() * seconds.count_ones();
        if bits::contains(hours, hour) {
            count += bits::count_below(minutes, minute) * seconds.count_ones();
            if bits::contains(minutes, minute) {
                count += bits::count_below(seconds, second);
            }
        }
        count.into()
    }
}

impl PartialEq for TimesOfDay {
    fn eq(&self, other: &Self) -> bool {
        self.0.fields == other.0.fields
    }
}

impl Eq for TimesOfDay {}

impl fmt::Debug for TimesOfDay {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("TimesOfDay").field(&self.0.daily.source()).finish()
    }
}

fn list(set: u64, possible_values: u32) -> String {
    if set.count_ones() == possible_values {
        return "*".to_owned();
    }
    bits::members(set).map(|value| value.to_string()).collect::<Vec<_>>().join(",")
}

/// 1970-01-02T00:00:00Z. Any day will do whose neighbours are also within the `cron` crate's years.
const SAMPLE_MIDNIGHT: i64 = SECONDS_PER_DAY;

fn on_sample_day(time: i64) -> Option<DateTime<Utc>> {
    DateTime::from_timestamp(SAMPLE_MIDNIGHT + time, 0)
}

fn time_on_sample_day(instant: DateTime<Utc>) -> Option<i64> {
    Some(instant.timestamp() - SAMPLE_MIDNIGHT).filter(|time| (0..SECONDS_PER_DAY).contains(time))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn enumeration_and_counting_agree_at_every_second() {
        let fields = TimeFields { seconds: 1 | 1 << 59, minutes: 1 << 7 | 1 << 59, hours: 1 | 1 << 12 | 1 << 22 };
        let times = TimesOfDay::shared(fields);
        let all: Vec<i64> = std::iter::successors(Some(times.first()), |time| times.first_from(time + 1)).collect();
        assert_eq!(times.count_before(SECONDS_PER_DAY), 12);
        for time in 0..SECONDS_PER_DAY {
            assert_eq!(times.first_from(time), all.get(times.count_before(time) as usize).copied());
            assert_eq!(times.last_through(time), all[..times.count_before(time + 1) as usize].last().copied());
        }
    }

    #[test]
    fn times_in_use_are_shared_and_the_rest_are_forgotten() {
        let fields = |seconds| TimeFields { seconds, minutes: 1, hours: 1 };
        let held = TimesOfDay::shared(fields(1));
        for seconds in 2..5_000 {
            TimesOfDay::shared(fields(seconds));
        }
        assert!(Arc::ptr_eq(&held.0, &TimesOfDay::shared(fields(1)).0));
        assert!(SHARED.lock().unwrap().len() < 1_000);
    }
}
