//! Why a cron expression is refused.

use std::fmt;

use crate::Dialect;
use crate::parse::MAX_TEXT_BYTES;

/// Why a cron expression was refused. Each message says how to mend it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CronError {
    /// The text is over 1 KiB.
    #[error("the cron expression is {bytes} bytes long: shorten it to {MAX_TEXT_BYTES} with ranges or steps")]
    TooLong {
        /// The length of the text.
        bytes: usize,
    },
    /// There are too few or too many fields.
    #[error("`{text}` has {found} field{}: {}", if *.found == 1 { "" } else { "s" }, layout(*.dialect))]
    FieldCount {
        /// The whole expression.
        text: String,
        /// How many fields it has.
        found: usize,
        /// The dialect that was asked for.
        dialect: Option<Dialect>,
    },
    /// A word starting with `@` is unknown, is `@reboot`, or was given to Quartz.
    #[error("`{text}` is not a schedule: {mend}")]
    Macro {
        /// The macro as written.
        text: String,
        /// What to write instead.
        mend: String,
    },
    /// One field is wrong.
    #[error("bad {field} `{text}`: {mend}")]
    Field {
        /// Which field.
        field: Field,
        /// The offending part of it.
        text: String,
        /// What is wrong, and what to write instead.
        mend: String,
    },
    /// Quartz and Spring both accept the text, and number its weekdays differently.
    #[error(
        "day of week `{text}` means {quartz} in Quartz, but {spring} in Spring: set the dialect to quartz or spring"
    )]
    Ambiguous {
        /// The day-of-week field.
        text: String,
        /// Quartz's reading, in words.
        quartz: String,
        /// Spring's reading, in words.
        spring: String,
    },
    /// No date satisfies the day, month and year fields together.
    #[error("the schedule can never fire, because no date has {dates}: change one of these fields")]
    NeverFires {
        /// The fields that restrict the date, by name.
        dates: String,
    },
}

/// A field of a cron expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    /// 0 to 59. Unix has none.
    Second,
    /// 0 to 59.
    Minute,
    /// 0 to 23.
    Hour,
    /// 1 to 31.
    DayOfMonth,
    /// 1 to 12, or a name.
    Month,
    /// A name, or a number that depends on the [`Dialect`].
    DayOfWeek,
    /// 1970 to 2199. Only Quartz has one.
    Year,
}

impl fmt::Display for Field {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Second => "second",
            Self::Minute => "minute",
            Self::Hour => "hour",
            Self::DayOfMonth => "day of month",
            Self::Month => "month",
            Self::DayOfWeek => "day of week",
            Self::Year => "year",
        })
    }
}

fn layout(dialect: Option<Dialect>) -> &'static str {
    match dialect {
        None => "write 5 (minute, hour, day of month, month, day of week), 6 (second first) or 7 (year last)",
        Some(Dialect::Unix) => "Unix takes 5 (minute, hour, day of month, month, day of week)",
        Some(Dialect::Spring) => "Spring takes 6 (second, minute, hour, day of month, month, day of week)",
        Some(Dialect::Quartz) => {
            "Quartz takes 6 (second, minute, hour, day of month, month, day of week) or 7 (year last)"
        }
    }
}
