use std::fmt::Display;
use std::str::FromStr;

use chrono::{DateTime, Utc};
use cronjet_events::Timestamp;
use sqlx::Row;
use sqlx::postgres::PgRow;

use crate::{Error, Result};

/// Reads columns as Cronjet's own types. Unsigned numbers are stored bit for bit in signed columns.
pub(crate) trait Columns {
    fn parsed<T: FromStr<Err: Display>>(&self, column: &str) -> Result<T>;
    fn maybe_parsed<T: FromStr<Err: Display>>(&self, column: &str) -> Result<Option<T>>;
    fn time(&self, column: &str) -> Result<Timestamp>;
    fn maybe_time(&self, column: &str) -> Result<Option<Timestamp>>;
    fn u32(&self, column: &str) -> Result<u32>;
    fn u64(&self, column: &str) -> Result<u64>;
}

impl Columns for PgRow {
    fn parsed<T: FromStr<Err: Display>>(&self, column: &str) -> Result<T> {
        self.try_get::<&str, _>(column)?.parse().map_err(|cause| unreadable(column, cause))
    }

    fn maybe_parsed<T: FromStr<Err: Display>>(&self, column: &str) -> Result<Option<T>> {
        self.try_get::<Option<&str>, _>(column)?.map(|_| self.parsed(column)).transpose()
    }

    fn time(&self, column: &str) -> Result<Timestamp> {
        Ok(self.try_get::<DateTime<Utc>, _>(column)?.into())
    }

    fn maybe_time(&self, column: &str) -> Result<Option<Timestamp>> {
        Ok(self.try_get::<Option<DateTime<Utc>>, _>(column)?.map(Timestamp::from))
    }

    fn u32(&self, column: &str) -> Result<u32> {
        Ok(self.try_get::<i32, _>(column)?.cast_unsigned())
    }

    fn u64(&self, column: &str) -> Result<u64> {
        Ok(self.try_get::<i64, _>(column)?.cast_unsigned())
    }
}

pub(super) fn unreadable(column: &str, cause: impl Display) -> Error {
    Error::Failed(format!("the column `{column}` cannot be read: {cause}"))
}
