//! Fixed rates, counted from the Unix epoch so that every node agrees on them.

use std::time::Duration;

use chrono::{DateTime, Utc};

const SHORTEST: Duration = Duration::from_millis(100);
const LONGEST: Duration = Duration::from_secs(36_525 * 86_400);

/// The time between two fires of [`Schedule::every`](crate::Schedule::every).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Period {
    millis: i64,
}

/// A duration that cannot be a [`Period`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PeriodError {
    /// Under 100 ms.
    #[error("a period of {0:?} is too short: use 100ms or more")]
    TooShort(Duration),
    /// Over 100 years.
    #[error("a period of {0:?} is too long: use 100 years or less")]
    TooLong(Duration),
    /// Has a fraction of a millisecond.
    #[error("a period of {0:?} is too fine: use whole milliseconds")]
    TooFine(Duration),
}

impl Period {
    pub(crate) fn new(duration: Duration) -> Result<Self, PeriodError> {
        if duration < SHORTEST {
            Err(PeriodError::TooShort(duration))
        } else if duration > LONGEST {
            Err(PeriodError::TooLong(duration))
        } else if !duration.subsec_nanos().is_multiple_of(1_000_000) {
            Err(PeriodError::TooFine(duration))
        } else {
            Ok(Self { millis: duration.as_millis() as i64 })
        }
    }

    /// The period's length.
    pub fn duration(self) -> Duration {
        Duration::from_millis(self.millis.unsigned_abs())
    }

    /// The number of the latest fire at or before `instant`. Fire 0 is the epoch.
    pub(crate) fn number_at(self, instant: DateTime<Utc>) -> i64 {
        instant.timestamp_millis().div_euclid(self.millis)
    }

    /// When the fire with this number is due.
    pub(crate) fn instant_of(self, number: i64) -> Option<DateTime<Utc>> {
        DateTime::from_timestamp_millis(number.checked_mul(self.millis)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bounds_are_enforced() {
        assert_eq!(Period::new(SHORTEST).map(Period::duration), Ok(SHORTEST));
        assert!(matches!(Period::new(Duration::from_millis(99)), Err(PeriodError::TooShort(_))));
        assert!(matches!(Period::new(Duration::MAX), Err(PeriodError::TooLong(_))));
        assert!(matches!(Period::new(Duration::from_micros(100_500)), Err(PeriodError::TooFine(_))));
    }
}
