//! The grammar that all fields share: values, names, ranges, steps and lists.

use std::ops::RangeInclusive;

use super::words::{MONTHS, WEEKDAYS};
use crate::dates::{FIRST_YEAR, LAST_YEAR};
use crate::{CronError, Dialect, Field};

/// Reads the fields of one expression.
pub(super) struct FieldReader {
    pub(super) dialect: Dialect,
    /// Set once a range has run past the end of its field.
    pub(super) wraps: bool,
}

impl FieldReader {
    /// Reads a whole field whose values are under 64, as bits.
    pub(super) fn set(&mut self, field: Field, text: &str) -> Result<u64, CronError> {
        text.split(',').try_fold(0, |set, item| Ok(set | self.item_set(field, item)?))
    }

    /// Reads one item of a list whose values are under 64, as bits.
    pub(super) fn item_set(&mut self, field: Field, item: &str) -> Result<u64, CronError> {
        Ok(self.values(field, item)?.fold(0, |set, value| set | 1 << value))
    }

    /// The values of one item of a list. Weekdays come out as 0 for Sunday to 6 for Saturday.
    pub(super) fn values(&mut self, field: Field, item: &str) -> Result<impl Iterator<Item = u32>, CronError> {
        let (span, step) = self.span_and_step(field, item).map_err(|mend| refusal(field, item, mend))?;
        let (lowest, cycle) = (self.lowest(field), self.cycle(field));
        let base = if field == Field::DayOfWeek { 0 } else { lowest };
        Ok(span.step_by(step as usize).map(move |value| {
            let position = value - lowest;
            base + if position < cycle { position } else { position - cycle }
        }))
    }

    /// Reads a single weekday, as 0 for Sunday to 6 for Saturday.
    pub(super) fn weekday(&self, text: &str) -> Result<u32, String> {
        Ok((self.value(Field::DayOfWeek, text)? - self.lowest(Field::DayOfWeek)) % 7)
    }

    /// Reads a single number or name, in the dialect's own numbering.
    pub(super) fn value(&self, field: Field, text: &str) -> Result<u32, String> {
        let names: &[&str] = match field {
            Field::Month => &MONTHS,
            Field::DayOfWeek => &WEEKDAYS,
            _ => &[],
        };
        let lowest = self.lowest(field);
        let named = || {
            let is_named = |name: &&str| name[..3].eq_ignore_ascii_case(text) || name.eq_ignore_ascii_case(text);
            names.iter().position(is_named).map(|index| lowest + index as u32)
        };
        number(text)
            .filter(|value| (lowest..=self.highest(field)).contains(value))
            .or_else(named)
            .ok_or_else(|| self.value_mend(field, text))
    }

    /// The span may run past the field's highest value, by less than a cycle.
    fn span_and_step(&mut self, field: Field, item: &str) -> Result<(RangeInclusive<u32>, u32), String> {
        let (range, step) = match item.split_once('/') {
            Some((range, step)) => (range, Some(step_size(step)?)),
            None => (item, None),
        };
        if let Some((start, end)) = range.split_once('-') {
            return Ok((self.closed_span(field, start, end)?, step.unwrap_or(1)));
        }
        let start = match (range, step) {
            ("", None) => return Err("remove the stray comma, and any space beside it".to_owned()),
            ("", Some(step)) if self.dialect != Dialect::Quartz => return Err(format!("write `*/{step}`")),
            // Spring's week starts on Monday, although it also takes 0 for Sunday.
            ("*", _) if field == Field::DayOfWeek && self.dialect == Dialect::Spring => 1,
            ("*" | "", _) => self.lowest(field),
            _ => self.value(field, range)?,
        };
        let highest = self.highest(field);
        match step {
            Some(step) if step > highest && self.dialect == Dialect::Quartz => Err(format!(
                "a step restarts with each larger unit, so Quartz allows at most {highest} here; \
                 for a longer period use `every`"
            )),
            None if range != "*" => Ok((start..=start, 1)),
            _ => Ok((start..=highest, step.unwrap_or(1))),
        }
    }

    fn closed_span(&mut self, field: Field, start: &str, end: &str) -> Result<RangeInclusive<u32>, String> {
        let (start, end) = (self.value(field, start)?, self.value(field, end)?);
        if start <= end {
            return Ok(start..=end);
        }
        if field == Field::Year {
            return Err(format!("put the earlier year first, as in `{end}-{start}`"));
        }
        // Where Sunday is both 0 and 7, `FRI-SUN` and `7-2` only look as if they wrap.
        let bounded_by_sunday =
            field == Field::DayOfWeek && self.dialect != Dialect::Quartz && (start == 7 || end == 0);
        self.wraps |= !bounded_by_sunday;
        Ok(start..=end + self.cycle(field))
    }

    fn lowest(&self, field: Field) -> u32 {
        match field {
            Field::Second | Field::Minute | Field::Hour => 0,
            Field::DayOfMonth | Field::Month => 1,
            Field::DayOfWeek => u32::from(self.dialect == Dialect::Quartz),
            Field::Year => FIRST_YEAR,
        }
    }

    fn highest(&self, field: Field) -> u32 {
        match field {
            Field::Second | Field::Minute => 59,
            Field::Hour => 23,
            Field::DayOfMonth => 31,
            Field::Month => 12,
            Field::DayOfWeek => 7,
            Field::Year => LAST_YEAR,
        }
    }

    /// How many distinct values the field has.
    fn cycle(&self, field: Field) -> u32 {
        if field == Field::DayOfWeek { 7 } else { self.highest(field) - self.lowest(field) + 1 }
    }

    fn value_mend(&self, field: Field, text: &str) -> String {
        let alternatives = match (field, self.dialect) {
            (_, Dialect::Unix) if text == "?" => return "Unix has no `?`, so write `*`".to_owned(),
            _ if text == "?" => return "`?` must be the whole of a day field, so write `*`".to_owned(),
            (Field::Month, _) => ", or JAN to DEC",
            (Field::DayOfWeek, Dialect::Quartz) => " (in Quartz 1 is Sunday), or SUN to SAT",
            (Field::DayOfWeek, _) => " (0 and 7 are Sunday), or SUN to SAT",
            _ => "",
        };
        let missing = if text.is_empty() { "a value is missing; " } else { "" };
        format!("{missing}use a number from {} to {}{alternatives}", self.lowest(field), self.highest(field))
    }
}

/// Digits only, whereas `str::parse` also takes a `+`.
pub(super) fn number(text: &str) -> Option<u32> {
    text.bytes().all(|byte| byte.is_ascii_digit()).then(|| text.parse().ok()).flatten()
}

pub(super) fn refusal(field: Field, item: &str, mend: String) -> CronError {
    // An empty item comes from a stray comma, which is then the text to point at.
    let text = if item.is_empty() { "," } else { item };
    CronError::Field { field, text: text.to_owned(), mend }
}

fn step_size(text: &str) -> Result<u32, String> {
    number(text).filter(|step| *step > 0).ok_or_else(|| "follow `/` with a step of 1 or more, as in `*/5`".to_owned())
}
