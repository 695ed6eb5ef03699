use cronjet_events::{Partition, RunId};
use sqlx::PgConnection;

use super::copy::{HEAD_COLUMNS, RowEncoder, copy};
use super::values::{column, instant};
use crate::{OpenedRun, Progress, Result};

pub(super) async fn add(connection: &mut PgConnection, mut runs: Vec<&OpenedRun>) -> Result<()> {
    runs.sort_by_cached_key(|run| run.head.id);
    let target = format!("cronjet.open_runs ({HEAD_COLUMNS}, status, attempts, started_at, executor, partition)");
    let encode = |row: &mut RowEncoder, run: &&OpenedRun| {
        row.head(&run.head)
            .text(run.progress.status.as_str())
            .integer(run.progress.attempts)
            .maybe(run.progress.started_at, RowEncoder::time)
            .maybe(run.progress.executor.as_deref(), RowEncoder::text)
            .smallint(run.partition.into());
    };
    copy(connection, &target, &runs, encode).await
}

pub(super) async fn update(connection: &mut PgConnection, mut runs: Vec<(&RunId, &Progress)>) -> Result<()> {
    if runs.is_empty() {
        return Ok(());
    }
    runs.sort_unstable_by_key(|(id, _)| **id);
    // A plain join may scan the whole table for each change, if the table was empty when it was last vacuumed.
    sqlx::query(
        "UPDATE cronjet.open_runs stored SET
            status = change.status::cronjet.run_status,
            attempts = stored.attempts + change.attempts,
            started_at = coalesce(stored.started_at, change.started_at),
            executor = coalesce(change.executor, stored.executor)
         FROM unnest($1::bigint[], $2::text[], $3::integer[], $4::timestamptz[], $5::text[])
            AS change (run, status, attempts, started_at, executor)
         WHERE stored.ctid = (SELECT ctid FROM cronjet.open_runs WHERE id + 0 = change.run LIMIT 1)",
    )
    .bind(column(&runs, |(id, _)| id.get()))
    .bind(column(&runs, |(_, progress)| progress.status.as_str()))
    .bind(column(&runs, |(_, progress)| progress.attempts.cast_signed()))
    .bind(column(&runs, |(_, progress)| progress.started_at.map(instant)))
    .bind(column(&runs, |(_, progress)| progress.executor.as_deref()))
    .execute(connection)
    .await?;
    Ok(())
}

pub(super) async fn remove(connection: &mut PgConnection, runs: &[RunId]) -> Result<()> {
    if !runs.is_empty() {
        let delete = sqlx::query("DELETE FROM cronjet.open_runs WHERE id + 0 = ANY($1)");
        delete.bind(column(runs, |id| id.get())).execute(connection).await?;
    }
    Ok(())
}

pub(super) async fn clear(connection: &mut PgConnection, partition: Partition) -> Result<()> {
    let delete = sqlx::query("DELETE FROM cronjet.open_runs WHERE partition = $1");
    delete.bind(i16::from(partition)).execute(connection).await?;
    Ok(())
}
