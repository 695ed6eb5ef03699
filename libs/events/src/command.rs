//! Requests to a partition's owner, and its answers. A message holds many, matched by id.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::lines::line_enum;
use crate::{AppName, CommandId, JobName, Json, RunId, RunStatus, Timestamp, is_default};

line_enum! {
    /// A line of a message to an owner.
    RequestLine {
        /// A command.
        "command" => Command(Command),
    }
}

/// A request that is safe to repeat.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Command {
    /// The same in each repeat.
    pub id: CommandId,
    /// The owner refuses it after this.
    pub deadline: Timestamp,
    /// The owner waits until it has taken in this sequence of CATALOG, which holds a job of its partition.
    #[serde(default, skip_serializing_if = "is_default")]
    pub needs_catalog: u64,
    /// What to do.
    pub action: Action,
}

/// What a command asks for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// Nothing but an answer, which proves that `needs_catalog` is journaled.
    Sync,
    /// Create a run.
    Submit(Submit),
    /// Cancel a run.
    Cancel(RunId),
}

/// A run that is asked for by hand.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Submit {
    /// The job's app.
    pub app: AppName,
    /// Its name.
    pub job: JobName,
    /// Laid over the job's parameters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub params: Option<Json>,
    /// The run's instant, which it does not start before. Now, if left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<Timestamp>,
    /// A second submit with this key gives the first one's run, until 24 hours after that has finished.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<Arc<str>>,
}

line_enum! {
    /// A line of an owner's reply.
    ReplyLine {
        /// The answer to one command.
        "reply" => Reply(Reply),
        /// A line of the request could not be read.
        "error" => Error(Unreadable),
    }
}

/// The answer to one command. What it reports is in the journal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Reply {
    /// The command's id.
    pub id: CommandId,
    /// What came of it.
    pub answer: Answer,
}

/// What came of a command.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    /// The catalog is journaled as far as was asked.
    Synced,
    /// The submit has a run.
    Submitted(Receipt),
    /// The run is now `cancelled` or `stopping`.
    Cancelled(RunStatus),
    /// The run has finished, or never existed.
    NotOpen,
    /// The partition has no such job.
    UnknownJob,
    /// The command breaks a rule, which the text names.
    Invalid(String),
    /// The partition holds all that it may. The text names the cap.
    Full(String),
    /// The deadline is past, or too far ahead, by the owner's clock, which reads this.
    BadDeadline(Timestamp),
}

/// The run that a submit has.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Receipt {
    /// Its id.
    pub run: RunId,
    /// Whether an earlier submit with the same key made it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub duplicate: bool,
    /// Its status and instant, unless it has finished.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub open: Option<(RunStatus, Timestamp)>,
}

/// Why a request, or a line of it, was not understood.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Unreadable {
    /// The place and the cause.
    pub message: String,
}
