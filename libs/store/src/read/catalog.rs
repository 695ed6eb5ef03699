use cronjet_events::catalog::{AppRecord, JobRecord};
use cronjet_events::{AppName, JobName, JobRef, Partition, Timestamp};
use sqlx::postgres::PgRow;
use sqlx::{AssertSqlSafe, Row};

use super::columns::{Columns, unreadable};
use crate::{Result, Store};

/// A job as its latest change left it.
#[derive(Clone, Debug, PartialEq)]
pub struct JobRow {
    /// The job.
    pub record: JobRecord,
    /// When CATALOG stored the change.
    pub changed_at: Timestamp,
    /// Who made it.
    pub changed_by: String,
}

impl Store {
    /// Every app, by name.
    pub async fn apps(&self) -> Result<Vec<AppRecord>> {
        let rows = sqlx::query("SELECT name, partition FROM cronjet.apps ORDER BY name").fetch_all(&self.pool).await?;
        let read = |row: &PgRow| {
            Ok(AppRecord { name: row.parsed("name")?, partition: row.try_get::<i16, _>("partition")? as Partition })
        };
        rows.iter().map(read).collect()
    }

    /// The jobs that are not deleted and come after `after`, ordered by the bytes of their app and name.
    pub async fn jobs(&self, app: Option<&AppName>, after: Option<&JobRef>, limit: u32) -> Result<Vec<JobRow>> {
        let (after_app, after_name) = after.map_or(("", ""), |job| (&*job.app, &*job.name));
        let (range, app, name) = match app.map(|app| &**app) {
            None => ("(app, name) > ($1, $2)", after_app, after_name),
            Some(app) if app < after_app => return Ok(Vec::new()),
            Some(app) => ("app = $1 AND name > $2", app, if app == after_app { after_name } else { "" }),
        };
        let sql = format!(
            "SELECT record, changed_at, changed_by FROM cronjet.jobs
             WHERE {range} AND NOT deleted ORDER BY app, name LIMIT $3"
        );
        let query = sqlx::query(AssertSqlSafe(sql)).bind(app).bind(name).bind(i64::from(limit));
        query.fetch_all(&self.pool).await?.iter().map(read_job).collect()
    }

    /// The ids of the jobs of that name, deleted ones included.
    pub(super) async fn job_ids(&self, app: Option<&AppName>, name: &JobName) -> Result<Vec<i32>> {
        let query = match app {
            Some(app) => sqlx::query_scalar("SELECT id FROM cronjet.jobs WHERE app = $1 AND name = $2").bind(&**app),
            None => sqlx::query_scalar("SELECT id FROM cronjet.jobs WHERE name = $1"),
        };
        Ok(query.bind(&**name).fetch_all(&self.pool).await?)
    }
}

fn read_job(row: &PgRow) -> Result<JobRow> {
    Ok(JobRow {
        record: serde_json::from_str(row.try_get("record")?).map_err(|cause| unreadable("record", cause))?,
        changed_at: row.time("changed_at")?,
        changed_by: row.try_get("changed_by")?,
    })
}
