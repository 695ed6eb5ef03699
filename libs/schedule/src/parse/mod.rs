//! From text to a [`Cron`]: splitting it into fields and settling its dialect.

mod day_fields;
mod macros;
mod reading;
mod values;
mod words;

use chrono::NaiveDate;

use crate::times_of_day::TimesOfDay;
use crate::{Cron, CronError, Dialect};
use reading::{FieldTexts, Reading};

pub(crate) const MAX_TEXT_BYTES: usize = 1024;

pub(crate) fn expression(text: &str, dialect: Option<Dialect>) -> Result<Cron, CronError> {
    if text.len() > MAX_TEXT_BYTES {
        return Err(CronError::TooLong { bytes: text.len() });
    }
    let text = text.trim();
    let (texts, dialect) =
        if text.starts_with('@') { macros::expand(text, dialect)? } else { split_fields(text, dialect)? };
    let reading = match dialect {
        Some(dialect) => Reading::new(&texts, dialect)?,
        None => read_as_quartz_or_spring(&texts)?,
    };
    if reading.dates.first_from(NaiveDate::default()).is_none() {
        return Err(CronError::NeverFires { dates: words::date_fields(&texts) });
    }
    Ok(Cron {
        dialect: reading.dialect,
        times: TimesOfDay::shared(reading.times),
        dates: reading.dates,
        wildcard_minute: is_wildcard(texts.minute),
        wildcard_hour: is_wildcard(texts.hour),
    })
}

/// The fields, and the dialect unless it may still be either Quartz or Spring.
fn split_fields(text: &str, dialect: Option<Dialect>) -> Result<(FieldTexts<'_>, Option<Dialect>), CronError> {
    let mut fields = Vec::with_capacity(7);
    fields.extend(text.split_whitespace());
    let dialect = match (fields.len(), dialect) {
        (5, None | Some(Dialect::Unix)) => {
            fields.insert(0, "0");
            Some(Dialect::Unix)
        }
        (6, None | Some(Dialect::Quartz | Dialect::Spring)) => dialect,
        (7, None | Some(Dialect::Quartz)) => Some(Dialect::Quartz),
        (found, _) => return Err(CronError::FieldCount { text: text.to_owned(), found, dialect }),
    };
    Ok((FieldTexts::new(&fields), dialect))
}

fn read_as_quartz_or_spring(texts: &FieldTexts<'_>) -> Result<Reading, CronError> {
    let spring = Reading::new(texts, Dialect::Spring);
    if !texts.has_one_question_mark() {
        return spring;
    }
    match (Reading::new(texts, Dialect::Quartz), spring) {
        // Only the day of week can differ. Spring itself refuses a range that wraps, so one there points to Quartz.
        (Ok(quartz), Ok(spring)) if !spring.wraps && quartz.dates != spring.dates => Err(CronError::Ambiguous {
            text: texts.day_of_week.to_owned(),
            quartz: words::weekdays(quartz.dates.weekdays),
            spring: words::weekdays(spring.dates.weekdays),
        }),
        (Err(_), Ok(spring)) => Ok(spring),
        (quartz, _) => quartz,
    }
}

fn is_wildcard(field: &str) -> bool {
    field.starts_with(['*', '/']) || field.starts_with("0/")
}
