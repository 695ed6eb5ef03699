//! The tables that are only added to.

use cronjet_events::journal::{AttemptEnded, AttemptRow, RunFinished};
use sqlx::PgConnection;

use super::copy::{HEAD_COLUMNS, RowEncoder, copy};
use super::slices::Slices;
use crate::{LogMention, Result};

const ATTEMPT_COLUMNS: [&str; 10] = [
    "attempt_id",
    "attempt_started_at",
    "attempt_finished_at",
    "attempt_shard",
    "attempt_number",
    "attempt_step",
    "executor",
    "attempt_outcome",
    "attempt_result",
    "attempt_error",
];

pub(super) async fn add_runs(connection: &mut PgConnection, runs: &[RunFinished], slices: &Slices) -> Result<()> {
    let mut runs: Vec<_> = runs.iter().collect();
    // An index takes rows fastest in its own order.
    runs.sort_by_cached_key(|finished| finished.run.id);
    let target = format!(
        "cronjet.runs ({HEAD_COLUMNS}, status, attempts, started_at, finished_at, slice, error, {})",
        ATTEMPT_COLUMNS.join(", ")
    );
    let encode = |row: &mut RowEncoder, finished: &&RunFinished| {
        row.head(&finished.run)
            .text(finished.status.as_str())
            .integer(finished.attempts)
            .maybe(finished.started_at, RowEncoder::time)
            .time(finished.finished_at)
            .integer(slices.number_of(finished.run.id))
            .maybe(finished.error.as_deref(), RowEncoder::text);
        match &finished.last_attempt {
            Some(attempt) => encode_attempt(row, attempt),
            None => row.nulls(ATTEMPT_COLUMNS.len()),
        };
    };
    copy(connection, &target, &runs, encode).await
}

pub(super) async fn add_attempts(connection: &mut PgConnection, attempts: &[AttemptEnded]) -> Result<()> {
    let target = format!("cronjet.attempts (run_id, {})", ATTEMPT_COLUMNS.join(", "));
    let encode = |row: &mut RowEncoder, ended: &AttemptEnded| {
        encode_attempt(row.bigint(ended.run.get()), &ended.attempt);
    };
    copy(connection, &target, attempts, encode).await
}

pub(super) async fn add_logs(connection: &mut PgConnection, mentions: &[LogMention]) -> Result<()> {
    let encode = |row: &mut RowEncoder, mention: &LogMention| {
        row.bigint(mention.run.get()).bigint(mention.sequence.cast_signed()).text(&mention.app);
    };
    copy(connection, "cronjet.log_chunks (run_id, sequence, app)", mentions, encode).await
}

fn encode_attempt<'a>(row: &'a mut RowEncoder, attempt: &AttemptRow) -> &'a mut RowEncoder {
    row.bigint(attempt.id.get())
        .time(attempt.started_at)
        .time(attempt.finished_at)
        .integer(attempt.shard)
        .integer(attempt.number)
        .maybe(attempt.step.as_deref(), RowEncoder::text)
        .text(&attempt.executor)
        .text(attempt.outcome.as_str())
        .maybe(attempt.result.as_ref().map(|result| result.as_str()), RowEncoder::text)
        .maybe(attempt.error.as_deref(), RowEncoder::text)
}
