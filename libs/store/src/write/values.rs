//! Turns Cronjet's values into ones that Postgres takes.

use std::borrow::Cow;

use chrono::{DateTime, Utc};
use cronjet_events::Timestamp;

/// Postgres refuses NUL in text, so it becomes the replacement character.
pub(super) fn storable(text: &str) -> Cow<'_, str> {
    if text.contains('\0') { text.replace('\0', "\u{fffd}").into() } else { text.into() }
}

pub(super) fn instant(time: Timestamp) -> DateTime<Utc> {
    time.into()
}

/// One field of each row, as an array for `unnest`.
pub(super) fn column<'a, R, T>(rows: &'a [R], field: impl Fn(&'a R) -> T) -> Vec<T> {
    rows.iter().map(field).collect()
}
