use std::fmt;

use schemars::JsonSchema;
use serde::de::{self, SeqAccess, Visitor, value::SeqAccessDeserializer};
use serde::{Deserialize, Deserializer, Serialize};

use crate::HandlerName;

/// What to run. Exactly one key is given.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with `handler` or `command`, such as { command: [echo, hello] }")]
pub struct RunSpec {
    /// A handler that a worker has registered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub handler: Option<HandlerName>,
    /// A program, which `cronjet executor --allow command` runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<CommandLine>,
}

impl RunSpec {
    /// The handler that an executor must advertise to be offered this.
    pub fn handler(&self) -> HandlerName {
        self.handler.clone().unwrap_or(HandlerName::COMMAND)
    }
}

/// A program and its arguments, or one line for a shell.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum CommandLine {
    /// Run as it stands, with no shell.
    Arguments(Vec<String>),
    /// Run by `/bin/sh -c`.
    Shell(String),
}

impl CommandLine {
    /// The program and its arguments, or the one line.
    pub(super) fn words(&self) -> &[String] {
        match self {
            Self::Arguments(arguments) => arguments,
            Self::Shell(line) => std::slice::from_ref(line),
        }
    }
}

// An untagged enum would take YAML's `[sleep, 5]` for a string and a number, and then explain nothing.
impl<'de> Deserialize<'de> for CommandLine {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct ListOrLine;
        impl<'de> Visitor<'de> for ListOrLine {
            type Value = CommandLine;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a list of arguments, or one quoted line for a shell")
            }

            fn visit_str<E: de::Error>(self, line: &str) -> Result<CommandLine, E> {
                Ok(CommandLine::Shell(line.into()))
            }

            fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<CommandLine, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(list)).map(CommandLine::Arguments)
            }
        }
        deserializer.deserialize_any(ListOrLine)
    }
}
