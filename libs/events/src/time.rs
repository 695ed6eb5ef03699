use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use chrono::{DateTime, FixedOffset, Utc};
use serde::{Serialize, Serializer};

use crate::from_text;

/// Text that is not a time or a length of time.
#[derive(Debug, thiserror::Error)]
#[error("{text:?} {problem}")]
pub struct TimeError {
    text: String,
    problem: &'static str,
}

fn refuse(text: &str, problem: &'static str) -> TimeError {
    TimeError { text: text.chars().take(80).collect(), problem }
}

/// An instant from 1970 to 9999, to the millisecond. It is RFC 3339 in JSON.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(i64);

impl Timestamp {
    /// The earliest instant.
    pub const EPOCH: Self = Self(0);
    const MAX_MILLIS: i64 = 253_402_300_799_999;

    /// The instant this long after the Unix epoch, or the nearest one in range.
    pub fn from_millis(millis: i64) -> Self {
        Self(millis.clamp(0, Self::MAX_MILLIS))
    }

    /// Milliseconds since the Unix epoch.
    pub const fn millis(self) -> i64 {
        self.0
    }

    /// Reads this machine's clock.
    pub fn now() -> Self {
        SystemTime::now().into()
    }

    /// The time since `earlier`, or zero if that is later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis((self.0 - earlier.0).max(0) as u64)
    }
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        Self::EPOCH + time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
    }
}

impl From<DateTime<Utc>> for Timestamp {
    fn from(time: DateTime<Utc>) -> Self {
        Self::from_millis(time.timestamp_millis())
    }
}

impl From<Timestamp> for DateTime<Utc> {
    fn from(time: Timestamp) -> Self {
        Self::from_timestamp_millis(time.0).expect("a timestamp is within chrono's range")
    }
}

fn millis(duration: Duration) -> i64 {
    duration.as_millis().min(Timestamp::MAX_MILLIS as u128) as i64
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self::from_millis(self.0 + millis(duration))
    }
}

impl Sub<Duration> for Timestamp {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self::from_millis(self.0 - millis(duration))
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let time = SystemTime::UNIX_EPOCH + self.since(Self::EPOCH);
        match self.0 % 1000 {
            0 => humantime::format_rfc3339_seconds(time).fmt(f),
            _ => humantime::format_rfc3339_millis(time).fmt(f),
        }
    }
}

impl fmt::Debug for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Timestamp {
    type Err = TimeError;

    fn from_str(text: &str) -> Result<Self, TimeError> {
        let time = DateTime::parse_from_rfc3339(text).or_else(|_| text.trim().parse::<DateTime<FixedOffset>>());
        let time = time.map_err(|_| {
            refuse(text, "is not an instant: give the date, the time to the second, and Z or an offset, as in 2027-03-01T09:00:00+01:00")
        })?;
        match time.timestamp_millis() {
            millis @ 0..=Self::MAX_MILLIS => Ok(Self(millis)),
            _ => Err(refuse(text, "is outside the years 1970 to 9999")),
        }
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

from_text!(Timestamp, "an RFC 3339 instant, such as 2027-03-01T09:00:00Z", { "format": "date-time" });

/// A length of time in whole milliseconds, written with units: `500ms`, `10s`, `1h 30m`, `7d`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span(u64);

impl Span {
    const UNITS: [(u64, &str); 5] = [(86_400_000, "d"), (3_600_000, "h"), (60_000, "m"), (1000, "s"), (1, "ms")];

    /// The same length as a [`Duration`].
    pub const fn duration(self) -> Duration {
        Duration::from_millis(self.0)
    }
}

impl From<Duration> for Span {
    fn from(duration: Duration) -> Self {
        Self(millis(duration) as u64)
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 == 0 {
            return f.write_str("0s");
        }
        let mut rest = self.0;
        for (size, unit) in Self::UNITS {
            if rest >= size {
                let gap = if rest == self.0 { "" } else { " " };
                write!(f, "{gap}{}{unit}", rest / size)?;
                rest %= size;
            }
        }
        Ok(())
    }
}

impl FromStr for Span {
    type Err = TimeError;

    fn from_str(text: &str) -> Result<Self, TimeError> {
        // humantime reads `M` as months, and takes a month to be 30.44 days. Nobody who types these means that.
        for unit in text.split(|c: char| !c.is_alphabetic()) {
            let lower = unit.to_lowercase();
            if unit == "M" {
                return Err(refuse(text, "could mean minutes or months: write `m` for minutes, or use days"));
            } else if lower.starts_with("mo") || lower.starts_with('y') {
                return Err(refuse(text, "has no fixed length: use days, or a cron schedule"));
            }
        }
        let duration = humantime::parse_duration(&text.to_lowercase()).map_err(|_| {
            refuse(text, "is not a length of time: write a number and a unit, as in 500ms, 10s, 5m, 2h or 7d")
        })?;
        let span = Self::from(duration);
        if span.duration() == duration {
            Ok(span)
        } else {
            Err(refuse(text, "is finer than a millisecond, or too long"))
        }
    }
}

impl Serialize for Span {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

from_text!(Span, "a length of time with its unit, such as 500ms, 10s or 1h 30m", {});

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn instants_are_read_in_their_usual_spellings() {
        for text in
            ["2027-03-01T08:00:00Z", "2027-03-01 09:00:00+01:00", "2027-03-01t08:00:00.000z", "2027-3-1 9:00:00 +0100"]
        {
            assert_eq!(text.parse::<Timestamp>().unwrap().to_string(), "2027-03-01T08:00:00Z", "{text}");
        }
        for text in ["2027-03-01T08:00:00", "01/03/2027", "1969-12-31T23:59:59Z"] {
            assert!(text.parse::<Timestamp>().is_err(), "{text}");
        }
    }

    #[test]
    fn spans_round_trip_and_refuse_what_is_ambiguous() {
        for (text, canonical) in [("90m", "1h 30m"), ("10S", "10s"), ("400 days", "400d"), ("1.5s", "1s 500ms")] {
            let span: Span = text.parse().unwrap();
            assert_eq!(span.to_string(), canonical);
            assert_eq!(canonical.parse::<Span>().unwrap(), span);
        }
        for text in ["30M", "1 month", "1y", "10", "-1s", "1ns", ""] {
            assert!(text.parse::<Span>().is_err(), "{text}");
        }
    }
}
