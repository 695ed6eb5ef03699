//! A cron expression in a time zone: from wall-clock times to instants, across clock changes.
//!
//! Instants are Unix timestamps, and an offset is the seconds to add to one to get local time.

use chrono::{DateTime, MappedLocalTime, NaiveDateTime, Offset, TimeZone};
use chrono_tz::{GapInfo, Tz, TzOffset};

use crate::Cron;
use crate::times_of_day::SECONDS_PER_DAY;

pub(crate) struct Zoned<'a> {
    pub(crate) cron: &'a Cron,
    pub(crate) zone: Tz,
}

/// How often the clocks of a zone show a local time.
enum Shown {
    Never,
    Once { offset: i64 },
    Twice(Repeat),
}

/// The clocks going back.
#[derive(Clone, Copy)]
struct Repeat {
    first_offset: i64,
    second_offset: i64,
}

impl Zoned<'_> {
    /// The first fire later than `after`.
    pub(crate) fn next_after(&self, after: i64) -> Option<i64> {
        // Nothing fires before 1970, and far earlier instants may have no local time that chrono can hold.
        let after = after.max(-2 * SECONDS_PER_DAY);
        let local = after + self.offset_at(after)?;
        let Shown::Twice(repeat) = self.shown(local)? else { return self.first_from_local(local + 1) };

        // Inside a repeated hour the order of local times is not the order of instants, so take each pass in turn.
        let change = self.change_between(local - repeat.first_offset, local - repeat.second_offset)?;
        let repeated = change + repeat.second_offset..change + repeat.first_offset;
        let first_repeated_from = |start| self.cron.first_local_from(start).filter(|local| repeated.contains(local));
        let in_first_pass = after < change;
        if in_first_pass && let Some(next) = first_repeated_from(local + 1) {
            return Some(next - repeat.first_offset);
        }
        if (self.cron.wildcard_hour || self.cron.wildcard_minute)
            && let Some(next) = first_repeated_from(if in_first_pass { repeated.start } else { local + 1 })
        {
            return Some(next - repeat.second_offset);
        }
        self.first_from_local(repeated.end)
    }

    /// The last fire and the number of fires from `first`, which is one, to `through`.
    pub(crate) fn last_and_count(&self, first: i64, through: i64) -> Option<(i64, u64)> {
        let (mut fire, mut count) = (first, 0);
        loop {
            // Clock-change rules decide where a stretch starts. From there until the next change, every match fires.
            let offset = self.offset_at(fire)?;
            let end = self.end_of_stretch(fire, offset, through)?;
            let rest = fire + offset + 1..end + offset + 1;
            count += 1 + self.cron.count_local_in(rest.clone());
            match self.next_after(end) {
                Some(next) if next <= through => fire = next,
                _ => return Some((self.cron.last_local_in(rest).map_or(fire, |local| local - offset), count)),
            }
        }
    }

    /// The first fire for a local time at or after `start`, which the clocks have not shown yet.
    fn first_from_local(&self, mut start: i64) -> Option<i64> {
        loop {
            let local = self.cron.first_local_from(start)?;
            match self.shown(local)? {
                Shown::Once { offset } => return Some(local - offset),
                Shown::Twice(repeat) => return Some(local - repeat.first_offset),
                Shown::Never => {
                    let gap_end = GapInfo::new(&naive(local)?, &self.zone)?.end?;
                    if !self.cron.wildcard_hour {
                        return Some(gap_end.timestamp());
                    }
                    start = gap_end.timestamp() + seconds(*gap_end.offset());
                }
            }
        }
    }

    /// The last instant, up to `limit`, of a stretch from `start` in which the offset stays the same.
    fn end_of_stretch(&self, start: i64, offset: i64, limit: i64) -> Option<i64> {
        // No zone changes its clocks twice in a day, so equal offsets a day apart mean no change between.
        let end = limit.min(start + SECONDS_PER_DAY - 1);
        if self.offset_at(end)? == offset { Some(end) } else { Some(self.change_between(start, end)? - 1) }
    }

    /// The instant of the one clock change after `before` and no later than `since`.
    fn change_between(&self, mut before: i64, mut since: i64) -> Option<i64> {
        let old_offset = self.offset_at(before)?;
        while since - before > 1 {
            let middle = before.midpoint(since);
            if self.offset_at(middle)? == old_offset {
                before = middle;
            } else {
                since = middle;
            }
        }
        Some(since)
    }

    fn offset_at(&self, instant: i64) -> Option<i64> {
        Some(seconds(self.zone.offset_from_utc_datetime(&naive(instant)?)))
    }

    fn shown(&self, local: i64) -> Option<Shown> {
        Some(match self.zone.offset_from_local_datetime(&naive(local)?) {
            MappedLocalTime::None => Shown::Never,
            MappedLocalTime::Single(offset) => Shown::Once { offset: seconds(offset) },
            MappedLocalTime::Ambiguous(first, second) => {
                Shown::Twice(Repeat { first_offset: seconds(first), second_offset: seconds(second) })
            }
        })
    }
}

fn naive(seconds: i64) -> Option<NaiveDateTime> {
    DateTime::from_timestamp(seconds, 0).map(|instant| instant.naive_utc())
}

fn seconds(offset: TzOffset) -> i64 {
    offset.fix().local_minus_utc().into()
}
