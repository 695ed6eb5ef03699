use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{LogStream, StepName, Timestamp};

/// Part of a run's log, oldest line first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LogPage {
    /// The lines.
    pub items: Vec<LogItem>,
    /// Give this as `cursor` to get the next page. It is `null` on the last one so far.
    pub next_cursor: Option<String>,
    /// The place after these lines, even on the last page. To follow the log, give it as `cursor` again and again.
    pub resume_cursor: String,
    /// Whether lines that belong on this page have been dropped for their age, or to make room.
    pub aged_out: bool,
}

/// One line of a run's log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LogItem {
    /// When it was written, by the executor's clock.
    pub time: Timestamp,
    /// Where it came from.
    pub stream: LogStream,
    /// Its text, without the line end.
    pub text: String,
    /// The number of the attempt that wrote it.
    pub attempt: u32,
    /// The name of its step, in a job with `steps`.
    pub step: Option<StepName>,
    /// The index of its shard.
    pub shard: u32,
}
