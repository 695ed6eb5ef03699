//! The bodies of the HTTP API.

mod run;

pub use run::{AttemptView, Run, RunDetail, Skip, Trigger};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Part of a list.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Page<T> {
    /// The items.
    pub items: Vec<T>,
    /// Give this as `cursor` to get the next page. It is `null` on the last one.
    pub next_cursor: Option<String>,
}
