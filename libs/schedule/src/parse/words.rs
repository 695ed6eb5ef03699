//! English for months, weekdays and the parts of error messages that spell a field out.

use super::reading::FieldTexts;
use crate::dates::Weekdays;
use crate::{Field, bits};

#[rustfmt::skip]
pub(super) const MONTHS: [&str; 12] = [
    "January", "February", "March", "April", "May", "June",
    "July", "August", "September", "October", "November", "December",
];
pub(super) const WEEKDAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
const ORDINALS: [&str; 5] = ["first", "second", "third", "fourth", "fifth"];

/// Such as "Monday to Friday" or "Sunday and the last Friday of the month".
pub(super) fn weekdays(days: Weekdays) -> String {
    let names = |set: u8| bits::members(set).map(|weekday| WEEKDAYS[weekday as usize]);
    let every: Vec<&str> = names(days.every).collect();
    let mut phrases = match every[..] {
        [first, _, .., last] if is_unbroken(days.every) => vec![format!("{first} to {last}")],
        _ => every.into_iter().map(str::to_owned).collect(),
    };
    for (ordinal, set) in ORDINALS.into_iter().zip(days.nth).chain([("last", days.last)]) {
        phrases.extend(names(set).map(|name| format!("the {ordinal} {name} of the month")));
    }
    joined(&phrases)
}

/// Such as "day of month `30` and month `2`".
pub(super) fn date_fields(texts: &FieldTexts<'_>) -> String {
    let fields = [
        (Field::DayOfMonth, texts.day_of_month),
        (Field::Month, texts.month),
        (Field::DayOfWeek, texts.day_of_week),
        (Field::Year, texts.year),
    ];
    let restricting = fields.into_iter().filter(|(_, text)| !matches!(*text, "*" | "?"));
    joined(&restricting.map(|(field, text)| format!("{field} `{text}`")).collect::<Vec<_>>())
}

fn is_unbroken(set: u8) -> bool {
    set.leading_zeros() + set.count_ones() + set.trailing_zeros() == u8::BITS
}

fn joined(phrases: &[String]) -> String {
    match phrases {
        [others @ .., last] if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => phrases.concat(),
    }
}
