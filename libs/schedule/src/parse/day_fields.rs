//! The forms that only the two day fields have: `?`, `L`, `W` and `#`.

use super::values::{FieldReader, number, refusal};
use crate::dates::{MonthDays, Weekdays};
use crate::{CronError, Dialect, Field};

const SATURDAY_ONLY: u8 = 1 << 6;

impl FieldReader {
    pub(super) fn month_days(&mut self, text: &str) -> Result<MonthDays, CronError> {
        let mut days = MonthDays::default();
        for item in self.with_question_mark_as_star(text).split(',') {
            let refuse = |mend| refusal(Field::DayOfMonth, item, mend);
            let (day, wants_workday) = item.strip_suffix(['W', 'w']).map_or((item, false), |day| (day, true));
            if wants_workday && self.dialect == Dialect::Unix {
                return Err(refuse("Unix has no `W`, so write six fields in Quartz or Spring".to_owned()));
            }
            match (day.strip_prefix(['L', 'l']), wants_workday) {
                (None, false) => days.numbered |= self.item_set(Field::DayOfMonth, item)? as u32,
                (None, true) => days.workday_near_numbered |= 1 << self.day_before_w(day).map_err(refuse)?,
                (Some(offset), false) => days.before_last |= 1 << offset_after_l(offset).map_err(refuse)?,
                (Some(offset), true) if !offset.is_empty() && self.dialect == Dialect::Spring => {
                    return Err(refuse("only Quartz has `L-nW`, so write `LW` or `L-n`".to_owned()));
                }
                (Some(offset), true) => days.workday_near_before_last |= 1 << offset_after_l(offset).map_err(refuse)?,
            }
        }
        Ok(days)
    }

    pub(super) fn weekdays(&mut self, text: &str) -> Result<Weekdays, CronError> {
        let mut days = Weekdays::default();
        for item in self.with_question_mark_as_star(text).split(',') {
            let refuse = |mend| refusal(Field::DayOfWeek, item, mend);
            if let Some((weekday, ordinal)) = item.split_once('#') {
                days.nth[week_after_hash(ordinal).map_err(refuse)?] |= 1 << self.weekday(weekday).map_err(refuse)?;
            } else if let Some(weekday) = item.strip_suffix(['L', 'l']) {
                match weekday {
                    "" if self.dialect == Dialect::Quartz => days.every |= SATURDAY_ONLY,
                    "" => return Err(refuse("put a weekday before `L`, as in `FRIL`".to_owned())),
                    _ => days.last |= 1 << self.weekday(weekday).map_err(refuse)?,
                }
            } else {
                days.every |= self.item_set(Field::DayOfWeek, item)? as u8;
            }
        }
        if self.dialect == Dialect::Quartz {
            check_quartz_list(text)?;
        }
        // Dropping what `every` already covers lets two readings be compared.
        days.nth = days.nth.map(|weekdays| weekdays & !days.every);
        days.last &= !days.every;
        Ok(days)
    }

    fn with_question_mark_as_star<'a>(&self, text: &'a str) -> &'a str {
        if text == "?" && self.dialect != Dialect::Unix { "*" } else { text }
    }

    fn day_before_w(&self, text: &str) -> Result<u32, String> {
        self.value(Field::DayOfMonth, text).map_err(|_| "put one day from 1 to 31 before `W`, as in `15W`".to_owned())
    }
}

fn offset_after_l(text: &str) -> Result<u32, String> {
    let offset = if text.is_empty() { Some(0) } else { text.strip_prefix('-').and_then(number) };
    offset.filter(|offset| *offset <= 30).ok_or_else(|| "write `L`, or `L-1` to `L-30` for the days before".to_owned())
}

/// Counts from 0.
fn week_after_hash(text: &str) -> Result<usize, String> {
    match number(text) {
        Some(ordinal @ 1..=5) => Ok(ordinal as usize - 1),
        _ => Err("follow `#` with a number from 1 to 5, as in `FRI#3`".to_owned()),
    }
}

fn check_quartz_list(text: &str) -> Result<(), CronError> {
    let rule = if text.contains(',') && text.contains(['L', 'l']) {
        "no `L` in a list of weekdays"
    } else if text.matches('#').count() > 1 {
        "only one `#`"
    } else {
        return Ok(());
    };
    Err(refusal(Field::DayOfWeek, text, format!("Quartz allows {rule}, so use a schedule for each item")))
}
