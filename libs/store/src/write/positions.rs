use std::collections::HashMap;

use cronjet_events::Timestamp;
use sqlx::postgres::PgRow;
use sqlx::{PgConnection, Row};

use super::values::{column, instant};
use crate::read::Columns;
use crate::{Error, Gap, Result};

/// How far a stream is projected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    /// When the stream was created, which tells it from a later one of the same name.
    pub stream_created_at: Timestamp,
    /// The last message that is dealt with, or 0.
    pub sequence: u64,
    /// When that was stored, which tells it from a later one with the same sequence. Absent if it was never seen.
    pub stored_at: Option<Timestamp>,
    /// In a journal, the open runs came from a snapshot at this sequence, so messages up to it add only history.
    pub snapshot_sequence: u64,
    /// A rebuild kept the history of the messages up to this sequence, so it is no gap that they are gone.
    pub kept_through: u64,
    /// After a rebuild, the messages up to this sequence may have rows already, which they replace.
    pub rewrite_through: u64,
}

pub(super) type Positions = HashMap<String, Position>;

pub(super) async fn load(connection: &mut PgConnection) -> Result<Positions> {
    let read = |row: &PgRow| {
        let position = Position {
            stream_created_at: row.time("stream_created_at")?,
            sequence: row.u64("sequence")?,
            stored_at: row.maybe_time("stored_at")?,
            snapshot_sequence: row.u64("snapshot_sequence")?,
            kept_through: row.u64("kept_through")?,
            rewrite_through: row.u64("rewrite_through")?,
        };
        Ok((row.try_get("stream")?, position))
    };
    sqlx::query("SELECT * FROM cronjet.positions").fetch_all(connection).await?.iter().map(read).collect()
}

impl Position {
    pub(super) fn before_all(stream_created_at: Timestamp) -> Self {
        Self {
            stream_created_at,
            sequence: 0,
            stored_at: None,
            snapshot_sequence: 0,
            kept_through: 0,
            rewrite_through: 0,
        }
    }
}

/// Stores a position from which nothing is read yet.
pub(super) async fn start(connection: &mut PgConnection, stream: &str, position: Position) -> Result<()> {
    sqlx::query(
        "INSERT INTO cronjet.positions (stream, stream_created_at, sequence, snapshot_sequence, kept_through, rewrite_through)
         VALUES ($1, $2, 0, 0, $3, $4)",
    )
    .bind(stream)
    .bind(instant(position.stream_created_at))
    .bind(position.kept_through.cast_signed())
    .bind(position.rewrite_through.cast_signed())
    .execute(connection)
    .await?;
    Ok(())
}

/// Moves each stream in `to`, provided that it still stands as in `from`.
pub(super) async fn advance(connection: &mut PgConnection, from: &Positions, to: &Positions) -> Result<()> {
    let moves: Vec<_> = to.iter().collect();
    let outcome = sqlx::query(
        "UPDATE cronjet.positions stored
         SET sequence = new.sequence, stored_at = new.stored_at, snapshot_sequence = new.snapshot_sequence
         FROM unnest($1::text[], $2::bigint[], $3::bigint[], $4::timestamptz[], $5::bigint[])
            AS new (stream, expected, sequence, stored_at, snapshot_sequence)
         WHERE stored.stream = new.stream AND stored.sequence = new.expected",
    )
    .bind(column(&moves, |(stream, _)| stream.as_str()))
    .bind(column(&moves, |(stream, _)| from.get(*stream).map(|position| position.sequence.cast_signed())))
    .bind(column(&moves, |(_, position)| position.sequence.cast_signed()))
    .bind(column(&moves, |(_, position)| position.stored_at.map(instant)))
    .bind(column(&moves, |(_, position)| position.snapshot_sequence.cast_signed()))
    .execute(connection)
    .await?;
    if outcome.rows_affected() == moves.len() as u64 { Ok(()) } else { Err(Error::Superseded) }
}

pub(super) async fn record_gap(connection: &mut PgConnection, gap: &Gap) -> Result<()> {
    if gap.first > gap.last {
        return Ok(());
    }
    sqlx::query(
        "INSERT INTO cronjet.gaps (partition, first_sequence, last_sequence, since, until) VALUES ($1, $2, $3, $4, $5)
         ON CONFLICT (partition, first_sequence) DO UPDATE SET last_sequence = $3, until = $5",
    )
    .bind(i16::from(gap.partition))
    .bind(gap.first.cast_signed())
    .bind(gap.last.cast_signed())
    .bind(gap.since.map(instant))
    .bind(instant(gap.until))
    .execute(connection)
    .await?;
    Ok(())
}
