use std::collections::HashMap;

use cronjet_events::{Partition, Timestamp};
use sqlx::Row;
use sqlx::postgres::PgRow;

use super::Columns;
use crate::{Result, Store};

/// Messages that were trimmed from a journal before they reached Postgres. The history in them is missing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gap {
    /// Whose journal.
    pub partition: Partition,
    /// The first sequence that is missing.
    pub first: u64,
    /// The last one.
    pub last: u64,
    /// When the message before the gap was stored, if that is known.
    pub since: Option<Timestamp>,
    /// When the message after it was stored, or with none when the gap was found.
    pub until: Timestamp,
}

/// How far a stream is committed, for a reader who must notice a rebuild.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark {
    /// The last sequence that is committed.
    pub sequence: u64,
    /// Changes whenever the stream is read from its start again.
    pub pass: u64,
}

impl Store {
    /// The mark of each stream, by its name in NATS.
    pub async fn marks(&self) -> Result<HashMap<String, Mark>> {
        let rows = sqlx::query("SELECT stream, sequence, pass FROM cronjet.positions").fetch_all(&self.pool).await?;
        let read =
            |row: &PgRow| Ok((row.try_get("stream")?, Mark { sequence: row.u64("sequence")?, pass: row.u64("pass")? }));
        rows.iter().map(read).collect()
    }

    /// The last sequence of each stream that is committed, by the stream's name in NATS.
    pub async fn positions(&self) -> Result<HashMap<String, u64>> {
        Ok(self.marks().await?.into_iter().map(|(stream, mark)| (stream, mark.sequence)).collect())
    }

    /// Every gap, by partition and then oldest first.
    pub async fn gaps(&self) -> Result<Vec<Gap>> {
        let query = sqlx::query(
            "SELECT partition, first_sequence, last_sequence, since, until
             FROM cronjet.gaps ORDER BY partition, first_sequence",
        );
        query.fetch_all(&self.pool).await?.iter().map(read_gap).collect()
    }
}

fn read_gap(row: &PgRow) -> Result<Gap> {
    Ok(Gap {
        partition: row.try_get::<i16, _>("partition")? as Partition,
        first: row.u64("first_sequence")?,
        last: row.u64("last_sequence")?,
        since: row.maybe_time("since")?,
        until: row.time("until")?,
    })
}
