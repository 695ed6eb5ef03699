//! The CATALOG stream: every version of every app and job, one subject each.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::job::JobSpec;
use crate::lines::{self, FORMAT, StoredError, line_enum};
use crate::{AppName, JobId, JobName, Partition, Timestamp, is_default, limits};

line_enum! {
    /// A line of a catalog message, which is a `change` and then the entity as that change left it.
    CatalogLine {
        /// Always first.
        "change" => Change(Change),
        /// An app.
        "app" => App(AppRecord),
        /// A job.
        "job" => Job(Box<JobRecord>),
    }
}

/// Who made a change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Change {
    /// The version of the stored format.
    pub format: u32,
    /// The name of the token or user.
    pub by: String,
}

/// An app, and where it lives.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AppRecord {
    /// Its name.
    pub name: AppName,
    /// Chosen when the app is created, and never changed.
    pub partition: Partition,
}

/// A job as it stands after a change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct JobRecord {
    /// Kept through edits, and when a deleted name is used again.
    pub id: JobId,
    /// Its app.
    pub app: AppName,
    /// Its name there.
    pub name: JobName,
    /// Starts at 1 and rises with each edit, but not with a pause. It is the job's ETag.
    pub version: u32,
    /// The definition, with the file's defaults resolved.
    pub spec: JobSpec,
    /// Present while its schedules are paused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paused: Option<Pause>,
    /// Whether the change deleted the job.
    #[serde(default, skip_serializing_if = "is_default")]
    pub deleted: bool,
}

/// Since when a job is paused, and why.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Pause {
    /// When the pause was asked for.
    pub since: Timestamp,
    /// What the operator said.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

/// What a catalog message describes.
#[derive(Clone, Debug, PartialEq)]
pub enum Entity {
    /// An app.
    App(AppRecord),
    /// A job, whose definition is valid.
    Job(Box<JobRecord>),
}

/// The payload that records a change to `entity`.
pub fn encode(entity: Entity, by: &str) -> Vec<u8> {
    let body = match entity {
        Entity::App(app) => CatalogLine::App(app),
        Entity::Job(job) => CatalogLine::Job(job),
    };
    lines::encode(&[CatalogLine::Change(Change { format: FORMAT, by: by.into() }), body])
}

/// Reads and checks a catalog payload. Each stands alone, so a bad one counts as foreign and is passed over.
pub fn decode(payload: &[u8]) -> Result<(Entity, Change), StoredError> {
    lines::check_format(payload)?;
    let foreign = |cause: &dyn ToString| StoredError::Foreign(cause.to_string());
    let mut lines = lines::read(payload).map(|line| line.map_err(|cause| foreign(&cause)));
    match (lines.next().transpose()?, lines.next().transpose()?) {
        (Some(CatalogLine::Change(change)), Some(CatalogLine::App(app))) => Ok((Entity::App(app), change)),
        (Some(CatalogLine::Change(change)), Some(CatalogLine::Job(job))) => {
            job.spec.check().map_err(|fault| foreign(&fault))?;
            let reason = job.paused.as_ref().and_then(|pause| pause.reason.as_ref()).map_or(0, String::len);
            if job.id > JobId::MAX || job.version > i32::MAX as u32 || reason > limits::REASON_BYTES {
                return Err(foreign(&"its id, version or pause reason is out of range"));
            }
            Ok((Entity::Job(job), change))
        }
        _ => Err(foreign(&"it is not a `change` line and then an entity")),
    }
}
