//! When a Cronjet schedule fires.
//!
//! Nothing here reads a clock or does I/O: every question names the instant that it starts from.
//!
//! ```
//! use cronjet_schedule::{Cron, Schedule, parse_zone};
//!
//! let nightly = Schedule::cron(Cron::parse("30 2 * * *", None)?, parse_zone("America/New_York")?);
//!
//! // New York skips from 02:00 to 03:00 that night, so the job fires at 03:00.
//! let next = nightly.next_after("2026-03-07T07:30:00Z".parse()?);
//! assert_eq!(next, Some("2026-03-08T07:00:00Z".parse()?));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bits;
mod dates;
mod dialect;
mod error;
mod expression;
mod parse;
mod period;
mod schedule;
mod times_of_day;
mod zone;
mod zoned;

pub use chrono_tz::Tz;
pub use dialect::{Dialect, DialectError};
pub use error::{CronError, Field};
pub use expression::Cron;
pub use period::{Period, PeriodError};
pub use schedule::{Occurrences, Schedule};
pub use zone::{ZoneError, parse_zone};
