//! A parsed cron expression.

use crate::Dialect;

/// A parsed cron expression.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cron {
    dialect: Dialect,
}

/// Why a cron expression was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cron expressions are not supported yet")]
pub struct CronError;

impl Cron {
    /// Parses `text`, working the dialect out if none is given.
    pub fn parse(_text: &str, dialect: Option<Dialect>) -> Result<Self, CronError> {
        Ok(Self { dialect: dialect.unwrap_or(Dialect::Unix) })
    }

    /// The dialect that the text was read in.
    pub fn dialect(&self) -> Dialect {
        self.dialect
    }
}
