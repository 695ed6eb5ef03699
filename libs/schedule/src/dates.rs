//! The day, month and year fields: which dates an expression fires on.

use chrono::{Datelike, NaiveDate};

use crate::bits;

pub(crate) const FIRST_YEAR: u32 = 1970;
pub(crate) const LAST_YEAR: u32 = 2199;

const SUNDAY: u32 = 0;
const SATURDAY: u32 = 6;

/// The dates that an expression allows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Dates {
    pub(crate) month_days: MonthDays,
    pub(crate) weekdays: Weekdays,
    /// Whether one day field is enough. Otherwise both must match.
    pub(crate) either_day_field: bool,
    /// Bit 1 is January.
    pub(crate) months: u16,
    /// Boxed because few expressions name their years.
    pub(crate) years: Option<Box<Years>>,
}

/// The day-of-month field. Bit `n` stands for the `n` of each form.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct MonthDays {
    /// `n`
    pub(crate) numbered: u32,
    /// `nW`
    pub(crate) workday_near_numbered: u32,
    /// `L-n`, where `L` is `L-0`
    pub(crate) before_last: u32,
    /// `L-nW`, where `LW` is `L-0W`
    pub(crate) workday_near_before_last: u32,
}

/// The day-of-week field. Bit 0 is Sunday, whatever the dialect calls it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Weekdays {
    pub(crate) every: u8,
    /// `nL`
    pub(crate) last: u8,
    /// `n#1` to `n#5`
    pub(crate) nth: [u8; 5],
}

/// The year field. Bit 0 is [`FIRST_YEAR`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Years([u64; 4]);

/// All that the day fields need to know of a month.
#[derive(Clone, Copy)]
struct MonthShape {
    length: u32,
    first_weekday: u32,
}

impl Dates {
    pub(crate) fn contains(&self, date: NaiveDate) -> bool {
        bits::contains(self.days_in(date.year(), date.month()), date.day())
    }

    /// The earliest allowed date at or after `start`.
    pub(crate) fn first_from(&self, start: NaiveDate) -> Option<NaiveDate> {
        let (mut first_month, mut first_day) = (start.month(), start.day());
        for year in start.year()..=LAST_YEAR as i32 {
            for month in first_month..=12 {
                let days = self.days_in(year, month) >> first_day << first_day;
                if days != 0 {
                    return NaiveDate::from_ymd_opt(year, month, days.trailing_zeros());
                }
                first_day = 1;
            }
            first_month = 1;
        }
        None
    }

    /// The allowed days of one month. Bit 1 is the 1st.
    fn days_in(&self, year: i32, month: u32) -> u32 {
        if !bits::contains(self.months, month) || !self.allows_year(year) {
            return 0;
        }
        let Some(first) = NaiveDate::from_ymd_opt(year, month, 1) else { return 0 };
        let shape = MonthShape {
            length: first.num_days_in_month().into(),
            first_weekday: first.weekday().num_days_from_sunday(),
        };
        let (by_number, by_weekday) = (self.month_days.days_in(shape), self.weekdays.days_in(shape));
        let days = if self.either_day_field { by_number | by_weekday } else { by_number & by_weekday };
        days & shape.all_days()
    }

    fn allows_year(&self, year: i32) -> bool {
        let year = year.max(0).unsigned_abs();
        (FIRST_YEAR..=LAST_YEAR).contains(&year) && self.years.as_ref().is_none_or(|years| years.contains(year))
    }
}

impl MonthDays {
    fn days_in(self, month: MonthShape) -> u32 {
        let counted_back = |offsets: u32| offsets.reverse_bits() >> (31 - month.length);
        let near_workday =
            (self.workday_near_numbered | counted_back(self.workday_near_before_last)) & month.all_days();
        let exact = self.numbered | counted_back(self.before_last);
        bits::members(near_workday).fold(exact, |days, day| days | 1 << month.workday_nearest(day))
    }
}

impl Weekdays {
    fn days_in(self, month: MonthShape) -> u32 {
        let mut days = 0;
        let mut last_days = 0;
        for (week, nth) in self.nth.into_iter().enumerate() {
            days |= month.in_first_week(self.every | nth) << (7 * week);
            last_days |= month.in_first_week(self.last) << (7 * week);
        }
        let last_week = 0x7f << (month.length - 6);
        days | (last_days & last_week)
    }
}

impl Years {
    pub(crate) fn insert(&mut self, year: u32) {
        let index = year - FIRST_YEAR;
        self.0[index as usize / 64] |= 1 << (index % 64);
    }

    fn contains(&self, year: u32) -> bool {
        let index = year - FIRST_YEAR;
        bits::contains(self.0[index as usize / 64], index % 64)
    }
}

impl MonthShape {
    fn all_days(self) -> u32 {
        ((1 << self.length) - 1) << 1
    }

    /// Which of the days 1 to 7 fall on one of `weekdays`.
    fn in_first_week(self, weekdays: u8) -> u32 {
        let two_weeks = u32::from(weekdays) | u32::from(weekdays) << 7;
        (two_weeks >> self.first_weekday & 0x7f) << 1
    }

    /// The Monday-to-Friday day nearest to `day` within this month.
    fn workday_nearest(self, day: u32) -> u32 {
        match (self.first_weekday + day - 1) % 7 {
            SATURDAY if day == 1 => day + 2,
            SATURDAY => day - 1,
            SUNDAY if day == self.length => day - 2,
            SUNDAY => day + 1,
            _ => day,
        }
    }
}
