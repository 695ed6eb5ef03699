use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::catalog::{JobRecord, Pause};
use crate::job::JobSpec;
use crate::{AppName, JobId, JobRef, Timestamp};

/// How many coming fire times a job shows.
const FIRES_SHOWN: usize = 3;

/// A job as a file has it, with its app and what Cronjet knows of it. `PUT` takes it back as it is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Job {
    /// Its app.
    pub app: AppName,
    /// Its definition, with `name`, and with `paused` as it stands now.
    #[serde(flatten)]
    pub spec: JobSpec,
    /// What cannot be edited. `PUT` ignores it.
    pub meta: JobMeta,
}

/// What Cronjet knows of a job beyond its definition.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct JobMeta {
    /// Its permanent number.
    pub id: JobId,
    /// Rises with each edit. It is the job's ETag.
    pub version: u32,
    /// Present while its schedules are paused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pause: Option<Pause>,
    /// What its schedules will do.
    #[serde(flatten)]
    pub outlook: Outlook,
}

/// What a job's schedules will do.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Outlook {
    /// Up to three coming fire times. None while the job is paused.
    pub next_fires: Vec<Timestamp>,
    /// What is allowed but probably not meant.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

impl Job {
    /// Shows `record` as it stands at `now`.
    pub fn new(record: JobRecord, now: Timestamp) -> Self {
        let outlook = Outlook::new(&record, now);
        Self {
            app: record.app,
            spec: JobSpec { name: Some(record.name), paused: record.paused.is_some(), ..record.spec },
            meta: JobMeta { id: record.id, version: record.version, pause: record.paused, outlook },
        }
    }

    /// Its full name, which the API always gives.
    pub fn reference(&self) -> Option<JobRef> {
        Some(JobRef { app: self.app.clone(), name: self.spec.name.clone()? })
    }
}

impl Outlook {
    /// Looks ahead from `now`.
    pub fn new(job: &JobRecord, now: Timestamp) -> Self {
        let mut outlook = Self::default();
        for (index, schedule) in job.spec.schedules.iter().enumerate() {
            let Ok(schedule) = schedule.compile() else { continue };
            let first = schedule.next_after(now.into());
            if first.is_none() {
                outlook.warnings.push(format!("schedules[{index}]: its times are all past, so it will not fire"));
            }
            if job.paused.is_none() {
                let fires = std::iter::successors(first, |fire| schedule.next_after(*fire));
                outlook.next_fires.extend(fires.take(FIRES_SHOWN).map(Timestamp::from));
            }
        }
        outlook.next_fires.sort();
        outlook.next_fires.truncate(FIRES_SHOWN);
        outlook
    }
}

/// What a change did to a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum JobChange {
    /// It did not exist before.
    Created,
    /// Its definition changed.
    Updated,
    /// It already was as asked.
    Unchanged,
    /// Its schedules were paused.
    Paused,
    /// Its schedules were resumed.
    Resumed,
    /// It no longer exists.
    Deleted,
}

impl JobChange {
    /// What happened between two states of one name.
    pub fn between(before: Option<&JobRecord>, after: &JobRecord) -> Self {
        match before.filter(|before| !before.deleted) {
            None if after.deleted => Self::Unchanged,
            None => Self::Created,
            Some(_) if after.deleted => Self::Deleted,
            Some(before) if before.version != after.version => Self::Updated,
            Some(before) if before.paused == after.paused => Self::Unchanged,
            Some(_) if after.paused.is_some() => Self::Paused,
            Some(_) => Self::Resumed,
        }
    }

    /// The word for it.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Created => "created",
            Self::Updated => "updated",
            Self::Unchanged => "unchanged",
            Self::Paused => "paused",
            Self::Resumed => "resumed",
            Self::Deleted => "deleted",
        }
    }
}

/// One entry of a job's history.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct JobRevision {
    /// The job's version after the change.
    pub version: u32,
    /// What was done.
    pub change: JobChange,
    /// When.
    pub at: Timestamp,
    /// The name of the token that did it.
    pub by: String,
    /// Present if the job was paused after the change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pause: Option<Pause>,
    /// The definition after the change.
    pub spec: JobSpec,
}

/// The optional body of a pause.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PauseRequest {
    /// Shown to whoever wonders why the job does not fire.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn merges_schedules_warns_of_ended_ones_and_survives_json() {
        let schedules = json!([{"cron": "30 * * * *"}, {"at": "2020-01-01T00:00:00Z"}, {"every": "1h"}]);
        let spec = json!({"schedules": schedules, "run": {"command": ["true"]}, "params": {"n": 1}});
        let record = json!({"id": 7, "app": "a", "name": "b", "version": 2, "spec": spec});
        let job = Job::new(serde_json::from_value(record).unwrap(), "2027-01-01T00:00:00Z".parse().unwrap());

        let shown = serde_json::to_value(&job).unwrap();
        let fires = json!(["2027-01-01T00:30:00Z", "2027-01-01T01:00:00Z", "2027-01-01T01:30:00Z"]);
        assert_eq!(shown["meta"]["next_fires"], fires);
        assert!(job.meta.outlook.warnings[0].starts_with("schedules[1]"));
        assert_eq!(serde_json::from_value::<Job>(shown).unwrap(), job);
    }
}
