use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::job::Invalid;
use crate::{AppName, JobName, Json, RunId, RunStatus, Timestamp, limits};

/// The optional body of a submit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SubmitRequest {
    /// An object, laid over the job's parameters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub params: Option<Json>,
    /// The run does not start before this. Now, if left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<Timestamp>,
    /// A second submit with this key gives the first one's run, until 24 hours after that has finished.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
}

impl SubmitRequest {
    /// Checks it against the limits.
    pub fn check(&self) -> Result<(), Invalid> {
        self.params.iter().try_for_each(limits::check_params).map_err(|cause| Invalid::new("params", cause))?;
        self.key.as_deref().map_or(Ok(()), limits::check_key).map_err(|cause| Invalid::new("key", cause))
    }
}

/// The run that a submit has. It is in the journal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Submitted {
    /// The run's id.
    pub id: RunId,
    /// Its job's app.
    pub app: AppName,
    /// Its job's name.
    pub job: JobName,
    /// Where it stands. `null` if it has already finished: ask for the run to learn how.
    pub status: Option<RunStatus>,
    /// The instant that it is for. `null` when `status` is.
    pub scheduled_at: Option<Timestamp>,
    /// Whether an earlier submit with the same key made it.
    pub duplicate: bool,
}

/// The answer to a cancel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Cancelled {
    /// The run's id.
    pub id: RunId,
    /// `cancelled`, or `stopping` while an attempt of it still runs.
    pub status: RunStatus,
}
