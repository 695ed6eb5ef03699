//! What the fields of an expression mean in one dialect.

use super::values::FieldReader;
use crate::dates::{Dates, Years};
use crate::times_of_day::TimeFields;
use crate::{CronError, Dialect, Field};

/// The fields as written, with a second of `0` supplied for Unix.
pub(super) struct FieldTexts<'a> {
    pub(super) second: &'a str,
    pub(super) minute: &'a str,
    pub(super) hour: &'a str,
    pub(super) day_of_month: &'a str,
    pub(super) month: &'a str,
    pub(super) day_of_week: &'a str,
    pub(super) year: &'a str,
}

impl<'a> FieldTexts<'a> {
    /// Names six or seven fields.
    pub(super) fn new(fields: &[&'a str]) -> Self {
        let [second, minute, hour, day_of_month, month, day_of_week, year] =
            std::array::from_fn(|index| fields.get(index).copied().unwrap_or("*"));
        Self { second, minute, hour, day_of_month, month, day_of_week, year }
    }

    pub(super) fn has_one_question_mark(&self) -> bool {
        (self.day_of_month == "?") != (self.day_of_week == "?")
    }
}

pub(super) struct Reading {
    pub(super) dialect: Dialect,
    pub(super) times: TimeFields,
    pub(super) dates: Dates,
    /// Whether a range runs past the end of its field, like `22-2`.
    pub(super) wraps: bool,
}

impl Reading {
    pub(super) fn new(texts: &FieldTexts<'_>, dialect: Dialect) -> Result<Self, CronError> {
        let mut reader = FieldReader { dialect, wraps: false };
        let times = TimeFields {
            seconds: reader.set(Field::Second, texts.second)?,
            minutes: reader.set(Field::Minute, texts.minute)?,
            hours: reader.set(Field::Hour, texts.hour)?,
        };
        let dates = Dates {
            month_days: reader.month_days(texts.day_of_month)?,
            months: reader.set(Field::Month, texts.month)? as u16,
            weekdays: reader.weekdays(texts.day_of_week)?,
            years: years(&mut reader, texts.year)?,
            either_day_field: dialect == Dialect::Unix
                && !texts.day_of_month.starts_with('*')
                && !texts.day_of_week.starts_with('*'),
        };
        if dialect == Dialect::Quartz && !texts.has_one_question_mark() {
            return Err(question_mark_error(texts));
        }
        Ok(Self { dialect, times, dates, wraps: reader.wraps })
    }
}

fn years(reader: &mut FieldReader, text: &str) -> Result<Option<Box<Years>>, CronError> {
    if text == "*" {
        return Ok(None);
    }
    let mut years = Box::<Years>::default();
    for item in text.split(',') {
        reader.values(Field::Year, item)?.for_each(|year| years.insert(year));
    }
    Ok(Some(years))
}

fn question_mark_error(texts: &FieldTexts<'_>) -> CronError {
    let (field, text, mend) = match (texts.day_of_month, texts.day_of_week) {
        ("?", text) => (Field::DayOfWeek, text, "write `*` here"),
        (_, text @ "*") => (Field::DayOfWeek, text, "write `?` here"),
        (text @ "*", _) => (Field::DayOfMonth, text, "write `?` here"),
        (_, text) => (Field::DayOfWeek, text, "write `?` in one, or use Spring to require both"),
    };
    let mend = format!("Quartz needs `?` in exactly one of the two day fields, so {mend}");
    CronError::Field { field, text: text.to_owned(), mend }
}
