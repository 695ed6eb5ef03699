//! Lets a rebuild replace history row by row, so that none goes before its replacement is at hand.

use sqlx::PgConnection;

use crate::{Changes, Result};

/// Removes the stored rows of the history that `changes` is about to write.
pub(super) async fn remove_earlier_rows(connection: &mut PgConnection, changes: &Changes) -> Result<()> {
    let runs: Vec<_> = changes.finished.iter().map(|finished| finished.run.id.get()).collect();
    // A plan made while a table is small must suit it when it is huge. So each row is looked up by itself, and the
    // order leaves the planner only the index by status.
    sqlx::query(
        "DELETE FROM cronjet.runs stored
         USING unnest($1::bigint[]) run, unnest(enum_range(NULL::cronjet.run_status)) wanted, LATERAL (
            SELECT id, ctid AS place FROM cronjet.runs
            WHERE status = wanted AND id BETWEEN run AND run AND id >= 0 ORDER BY id OFFSET 0
         ) found WHERE stored.id = found.id AND stored.ctid = found.place",
    )
    .bind(runs)
    .execute(&mut *connection)
    .await?;

    let (runs, attempts): (Vec<_>, Vec<_>) =
        changes.attempts.iter().map(|ended| (ended.run.get(), ended.attempt.id.get())).unzip();
    sqlx::query(
        "DELETE FROM cronjet.attempts stored USING unnest($1::bigint[], $2::bigint[]) AS again (run, attempt), LATERAL (
            SELECT tableoid AS day, ctid AS place FROM cronjet.attempts
            WHERE run_id = again.run AND attempt_id = again.attempt OFFSET 0
         ) found WHERE stored.tableoid = found.day AND stored.ctid = found.place",
    )
    .bind(runs)
    .bind(attempts)
    .execute(&mut *connection)
    .await?;

    let skips: Vec<_> = changes.skips.keys().map(|id| id.get()).collect();
    sqlx::query("DELETE FROM cronjet.skips WHERE id = ANY($1) AND id >= 0").bind(skips).execute(connection).await?;
    Ok(())
}
