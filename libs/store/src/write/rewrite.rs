//! Lets a rebuild replace history row by row, so that none goes before its replacement is at hand.

use sqlx::PgConnection;

use crate::{Changes, Result};

/// Removes the stored rows of the history that `changes` is about to write.
pub(super) async fn remove_earlier_rows(connection: &mut PgConnection, changes: &Changes) -> Result<()> {
    let runs: Vec<_> = changes.finished.iter().map(|finished| finished.run.id.get()).collect();
    // The bounds spare the partitions of other days.
    sqlx::query(
        "DELETE FROM cronjet.runs WHERE status = ANY(enum_range(NULL::cronjet.run_status))
            AND id = ANY($1) AND id >= 0 AND id BETWEEN $2 AND $3",
    )
    .bind(&runs)
    .bind(runs.iter().min())
    .bind(runs.iter().max())
    .execute(&mut *connection)
    .await?;

    let (runs, attempts): (Vec<_>, Vec<_>) =
        changes.attempts.iter().map(|ended| (ended.run.get(), ended.attempt.id.get())).unzip();
    sqlx::query(
        "DELETE FROM cronjet.attempts USING unnest($1::bigint[], $2::bigint[]) AS again (run, attempt)
         WHERE run_id = again.run AND attempt_id = again.attempt",
    )
    .bind(runs)
    .bind(attempts)
    .execute(&mut *connection)
    .await?;

    let skips: Vec<_> = changes.skips.keys().map(|id| id.get()).collect();
    sqlx::query("DELETE FROM cronjet.skips WHERE id = ANY($1) AND id >= 0").bind(skips).execute(connection).await?;
    Ok(())
}
