//! The ready-made executor: a [`Worker`] whose handlers are the built-in kinds of job.

mod command;
mod process_group;

use std::fmt;
use std::str::FromStr;

use cronjet_worker::{Job, Worker};

/// A kind of job that the executor can run. It runs only those that it is allowed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// `run: { command: … }`
    Command,
}

impl Kind {
    /// Every kind.
    pub const ALL: [Self; 1] = [Self::Command];

    /// Adds this kind's handler to `worker`.
    pub fn register(self, worker: Worker) -> Worker {
        match self {
            Self::Command => worker.register(Job::new(cronjet_events::HandlerName::COMMAND_TEXT), command::run),
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Command => "command",
        })
    }
}

impl FromStr for Kind {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let known = || Self::ALL.map(|kind| kind.to_string()).join(", ");
        let found = Self::ALL.into_iter().find(|kind| kind.to_string().eq_ignore_ascii_case(text.trim()));
        found.ok_or_else(|| format!("the kinds are: {}", known()))
    }
}
