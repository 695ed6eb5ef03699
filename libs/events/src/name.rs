//! Names that users choose. Each is checked when it is read, so it is safe in a subject, a key or a path.

use std::fmt;
use std::ops::Deref;
use std::str::FromStr;

use compact_str::CompactString;
use serde::Serialize;

use crate::from_text;

/// Text that is not allowed as a name.
#[derive(Debug, thiserror::Error)]
#[error("{text:?} is not {rule}")]
pub struct NameError {
    text: String,
    rule: &'static str,
}

impl NameError {
    fn new(text: &str, rule: &'static str) -> Self {
        Self { text: text.chars().take(140).collect(), rule }
    }
}

/// One token of a subject, which also suits the names of streams, consumers and keys.
fn is_token(text: &str) -> bool {
    (1..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

fn is_dotted(text: &str) -> bool {
    let is_word = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || c == '-' || c == '_');
    text.len() <= 128 && text.split('.').all(is_word)
}

fn is_handler(text: &str) -> bool {
    is_dotted(text.strip_prefix('@').unwrap_or(text))
}

fn is_printable(text: &str) -> bool {
    (1..=128).contains(&text.len()) && !text.chars().any(char::is_control)
}

macro_rules! name {
    ($(#[$doc:meta])* $name:ident, $check:ident, $rule:literal, $schema:tt) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
        pub struct $name(CompactString);

        impl FromStr for $name {
            type Err = NameError;

            fn from_str(text: &str) -> Result<Self, NameError> {
                if $check(text) { Ok(Self(text.into())) } else { Err(NameError::new(text, $rule)) }
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }

        from_text!($name, $rule, $schema);
    };
}

name! {
    /// A group of jobs, and the executors that run them.
    AppName, is_token, "an app name (1 to 64 ASCII letters, digits, `-` or `_`)", { "pattern": "^[A-Za-z0-9_-]{1,64}$" }
}
name! {
    /// Sets some executors of an app apart from the others.
    QueueName, is_token, "a queue name (1 to 64 ASCII letters, digits, `-` or `_`)", { "pattern": "^[A-Za-z0-9_-]{1,64}$" }
}
name! {
    /// The first token of every subject, which lets installations share a NATS account.
    Prefix, is_token, "a prefix (1 to 64 ASCII letters, digits, `-` or `_`)", { "pattern": "^[A-Za-z0-9_-]{1,64}$" }
}
name! {
    /// A job within its app.
    JobName, is_dotted, "a job name (up to 128 bytes of letters, digits, `-` or `_`, with single dots between)", { "minLength": 1, "maxLength": 128 }
}
name! {
    /// A step within its job.
    StepName, is_dotted, "a step name (up to 128 bytes of letters, digits, `-` or `_`, with single dots between)", { "minLength": 1, "maxLength": 128 }
}
name! {
    /// Code that an executor can run. The built-in kinds start with `@`.
    HandlerName, is_handler, "a handler name (up to 128 bytes of letters, digits, `-` or `_`, with single dots between)", { "minLength": 1, "maxLength": 129 }
}
name! {
    /// What an executor calls itself in history. It need not be unique.
    ExecutorName, is_printable, "an executor name (1 to 128 bytes of printable text)", { "minLength": 1, "maxLength": 128 }
}

impl Default for QueueName {
    fn default() -> Self {
        Self(CompactString::const_new("default"))
    }
}

impl Default for Prefix {
    fn default() -> Self {
        Self(CompactString::const_new("cronjet"))
    }
}

impl HandlerName {
    /// The handler behind `run: { command: … }`.
    pub const COMMAND: Self = Self(CompactString::const_new(Self::COMMAND_TEXT));
    /// Its name.
    pub const COMMAND_TEXT: &str = "@command";

    /// Whether the name is one of those kept for the ready-made executor.
    pub fn is_built_in(&self) -> bool {
        self.starts_with('@')
    }
}

/// A job's full name, written `APP/NAME`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct JobRef {
    /// The job's app.
    pub app: AppName,
    /// Its name there.
    pub name: JobName,
}

impl FromStr for JobRef {
    type Err = NameError;

    fn from_str(text: &str) -> Result<Self, NameError> {
        let (app, name) = text.split_once('/').ok_or_else(|| NameError::new(text, "a job's full name (APP/NAME)"))?;
        Ok(Self { app: app.parse()?, name: name.parse()? })
    }
}

impl fmt::Display for JobRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.app, self.name)
    }
}

/// The candidate that `typed` most likely meant, if any is close.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let scored = candidates.into_iter().map(|name| (strsim::jaro_winkler(&typed, &name.to_lowercase()), name));
    scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_can_alter_a_subject_or_a_path() {
        for text in ["", "a b", "a*", ">", "a..b", ".a", "a.", "..", "a/b", "a\r\nPUB x"] {
            assert!(text.parse::<JobName>().is_err(), "{text:?}");
            assert!(text.parse::<AppName>().is_err(), "{text:?}");
        }
        assert!("a.b".parse::<AppName>().is_err());
        assert_eq!("billing/对账.daily".parse::<JobRef>().unwrap().to_string(), "billing/对账.daily");
    }

    #[test]
    fn suggests_only_what_is_close() {
        assert_eq!(nearest("Schedule", ["name", "schedules"]), Some("schedules"));
        assert_eq!(nearest("zzz", ["name", "schedules"]), None);
    }
}
