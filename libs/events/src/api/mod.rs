//! The bodies of the HTTP API.

mod apply;
mod job;
mod log;
mod problem;
mod query;
mod run;
mod status;
mod submit;

pub use apply::{Applied, AppliedJob, ApplyRequest, Definition};
pub use job::{Job, JobChange, JobMeta, JobRevision, Outlook, PauseRequest};
pub use log::{LogItem, LogPage};
pub use problem::{Problem, ProblemCode, suggest_nearest};
pub use query::{MAX_LIMIT, PageQuery, RunQuery};
pub use run::{AttemptView, Run, RunDetail, Skip, Trigger};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use status::{
    Durability, ExecutorStatus, GapStatus, NatsStatus, NodeStatus, PartitionState, PartitionStatus, PostgresStatus,
    ProjectionStatus, Status,
};
pub use submit::{Cancelled, SubmitRequest, Submitted};

/// The header that marks an answer which may lack recent changes. Its value is `true`.
pub const STALE_HEADER: &str = "cronjet-stale";

/// Part of a list.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Page<T> {
    /// The items.
    pub items: Vec<T>,
    /// Give this as `cursor` to get the next page. It is `null` on the last one.
    pub next_cursor: Option<String>,
}

impl<T> Page<T> {
    /// The same page, with each item converted.
    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> Page<U> {
        Page { items: self.items.into_iter().map(convert).collect(), next_cursor: self.next_cursor }
    }
}
