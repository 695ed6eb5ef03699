//! The LOGS stream: what attempts print. One message holds chunks of many attempts of one app.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::lines::line_enum;
use crate::{JobName, LogStream, RunId, StepName, Timestamp, is_default};

line_enum! {
    /// A line of a message on LOGS.
    LogLine {
        /// Part of an attempt's log.
        "log" => Chunk(LogChunk),
    }
}

/// Consecutive lines of one attempt's log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LogChunk {
    /// The run.
    pub run: RunId,
    /// The job's name.
    pub job: JobName,
    /// The step's name. Absent in a job without `steps`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<StepName>,
    /// The index of the shard.
    #[serde(default, skip_serializing_if = "is_default")]
    pub shard: u32,
    /// The attempt's number.
    pub attempt: u32,
    /// The lines.
    pub lines: Vec<LogEntry>,
}

/// One line of a log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LogEntry {
    /// When it was written, by the executor's clock.
    pub at: Timestamp,
    /// Where it came from.
    pub stream: LogStream,
    /// Its text, without the line end.
    pub text: String,
}
