use cronjet_events::journal::Skipped;
use sqlx::PgConnection;

use super::values::{column, instant};
use crate::Result;

pub(super) async fn upsert(connection: &mut PgConnection, mut skips: Vec<&Skipped>) -> Result<()> {
    if skips.is_empty() {
        return Ok(());
    }
    skips.sort_by_cached_key(|skip| skip.id);
    // After a gap, the snapshot's record is stored before the journal's earlier and shorter ones.
    sqlx::query(
        "INSERT INTO cronjet.skips (id, first_at, last_at, count, job_id, job_version, schedule, app, job, reason)
         SELECT * FROM unnest($1::bigint[], $2::timestamptz[], $3::timestamptz[], $4::bigint[], $5::integer[],
            $6::integer[], $7::smallint[], $8::text[], $9::text[], $10::text[])
         ON CONFLICT (id) WHERE id >= 0 DO UPDATE SET last_at = excluded.last_at, count = excluded.count
         WHERE excluded.count > skips.count",
    )
    .bind(column(&skips, |skip| skip.id.get()))
    .bind(column(&skips, |skip| instant(skip.first)))
    .bind(column(&skips, |skip| instant(skip.last)))
    .bind(column(&skips, |skip| skip.count.cast_signed()))
    .bind(column(&skips, |skip| skip.job_id.0.cast_signed()))
    .bind(column(&skips, |skip| skip.job_version.cast_signed()))
    .bind(column(&skips, |skip| skip.schedule.cast_signed()))
    .bind(column(&skips, |skip| &*skip.app))
    .bind(column(&skips, |skip| &*skip.job))
    .bind(column(&skips, |skip| skip.reason.as_str()))
    .execute(connection)
    .await?;
    Ok(())
}
