use cronjet_events::catalog::AppRecord;
use sqlx::PgConnection;

use super::values::{column, instant, storable};
use crate::{JobRow, Result};

pub(super) async fn upsert_apps(connection: &mut PgConnection, apps: Vec<&AppRecord>) -> Result<()> {
    if apps.is_empty() {
        return Ok(());
    }
    sqlx::query(
        "INSERT INTO cronjet.apps (name, partition) SELECT * FROM unnest($1::text[], $2::smallint[])
         ON CONFLICT (name) DO UPDATE SET partition = excluded.partition",
    )
    .bind(column(&apps, |app| &*app.name))
    .bind(column(&apps, |app| i16::from(app.partition)))
    .execute(connection)
    .await?;
    Ok(())
}

pub(super) async fn upsert_jobs(connection: &mut PgConnection, jobs: Vec<&JobRow>) -> Result<()> {
    if jobs.is_empty() {
        return Ok(());
    }
    sqlx::query(
        "INSERT INTO cronjet.jobs (app, name, id, deleted, record, changed_at, changed_by)
         SELECT * FROM unnest(
            $1::text[], $2::text[], $3::integer[], $4::boolean[], $5::text[], $6::timestamptz[], $7::text[])
         ON CONFLICT (app, name) DO UPDATE SET id = excluded.id, deleted = excluded.deleted, record = excluded.record,
            changed_at = excluded.changed_at, changed_by = excluded.changed_by",
    )
    .bind(column(&jobs, |job| &*job.record.app))
    .bind(column(&jobs, |job| &*job.record.name))
    .bind(column(&jobs, |job| job.record.id.0.cast_signed()))
    .bind(column(&jobs, |job| job.record.deleted))
    .bind(column(&jobs, |job| serde_json::to_string(&job.record).expect("wire types always encode")))
    .bind(column(&jobs, |job| instant(job.changed_at)))
    .bind(column(&jobs, |job| storable(&job.changed_by).into_owned()))
    .execute(connection)
    .await?;
    Ok(())
}
