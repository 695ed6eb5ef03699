//! The query strings of the lists.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{AppName, JobName, RunStatus};

/// The most items that one page may hold.
pub const MAX_LIMIT: u32 = 1000;

/// Which page of a list to give.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PageQuery {
    /// The most items to give, up to [`MAX_LIMIT`].
    pub limit: Option<u32>,
    /// The `next_cursor` of the page before.
    pub cursor: Option<String>,
}

/// Which runs to list.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RunQuery {
    /// Only this app's.
    pub app: Option<AppName>,
    /// Only those of jobs with this name.
    pub job: Option<JobName>,
    /// Only those with this status.
    pub status: Option<RunStatus>,
    /// The most items to give, up to [`MAX_LIMIT`].
    pub limit: Option<u32>,
    /// The `next_cursor` of the page before.
    pub cursor: Option<String>,
}
