//! The three families of cron syntax.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};

/// Whose rules a cron expression follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    /// Five fields, minute first. Sunday is 0 or 7. Either day field may match, unless one starts with `*`.
    Unix,
    /// Six or seven fields, second first. Sunday is 1. Exactly one day field is `?`.
    Quartz,
    /// Six fields, second first. Sunday is 0 or 7. Both day fields must match.
    Spring,
}

/// A name that is none of the dialects.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown cron dialect `{0}`: use unix, quartz or spring")]
pub struct DialectError(String);

impl Dialect {
    fn name(self) -> &'static str {
        match self {
            Self::Unix => "unix",
            Self::Quartz => "quartz",
            Self::Spring => "spring",
        }
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for Dialect {
    type Err = DialectError;

    fn from_str(name: &str) -> Result<Self, DialectError> {
        [Self::Unix, Self::Quartz, Self::Spring]
            .into_iter()
            .find(|dialect| dialect.name().eq_ignore_ascii_case(name.trim()))
            .ok_or_else(|| DialectError(name.to_owned()))
    }
}

impl<'de> Deserialize<'de> for Dialect {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_any_letter_case_and_writes_lowercase() {
        assert_eq!("QUARTZ".parse(), Ok(Dialect::Quartz));
        assert_eq!(serde_json::from_str::<Dialect>(r#""Spring""#).unwrap(), Dialect::Spring);
        assert_eq!(serde_json::to_string(&Dialect::Unix).unwrap(), r#""unix""#);
        assert_eq!(Dialect::Quartz.to_string(), "quartz");
    }

    #[test]
    fn an_unknown_name_lists_the_choices() {
        let error = "vixie".parse::<Dialect>().unwrap_err();
        assert_eq!(error.to_string(), "unknown cron dialect `vixie`: use unix, quartz or spring");
    }
}
