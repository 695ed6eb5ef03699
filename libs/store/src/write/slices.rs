//! Cuts the ids into slices, so that the part of the index by job that takes new rows stays in memory.

use cronjet_events::RunId;
use sqlx::PgConnection;

use crate::Result;

/// About 25 MB of index. A list of a job that seldom runs looks into every slice, so they should not be smaller.
const RUNS_PER_SLICE: usize = 500_000;

pub(super) struct Slices {
    /// The first id and the number of each, in order.
    starts: Vec<(i64, i32)>,
    /// Counted only by this writer. A slice that grows too large is slower, but not wrong.
    runs_in_newest: usize,
}

impl Slices {
    pub(super) async fn load(connection: &mut PgConnection) -> Result<Self> {
        let query = sqlx::query_as("SELECT first_id, number FROM cronjet.slices ORDER BY number");
        Ok(Self { starts: query.fetch_all(connection).await?, runs_in_newest: 0 })
    }

    pub(super) fn number_of(&self, run: RunId) -> u32 {
        let later = self.starts.partition_point(|(first_id, _)| *first_id <= run.get());
        self.starts[..later].last().map_or(0, |(_, number)| number.cast_unsigned())
    }

    /// Counts runs that are about to be written. A full slice is first ended at the highest id that it holds.
    pub(super) async fn make_room(&mut self, connection: &mut PgConnection, runs: usize) -> Result<()> {
        if self.runs_in_newest >= RUNS_PER_SLICE {
            let started = sqlx::query_as::<_, (i64, i32)>(
                "WITH highest AS (
                    SELECT max(id) AS id FROM unnest(enum_range(NULL::cronjet.run_status)) wanted, LATERAL (
                        SELECT id FROM cronjet.runs WHERE status = wanted AND id >= 0 ORDER BY id DESC LIMIT 1
                    ) newest
                 ), ended AS (
                    UPDATE cronjet.slices SET last_id = id FROM highest
                    WHERE last_id = $1 AND id >= first_id AND id < last_id RETURNING number, last_id
                 )
                 INSERT INTO cronjet.slices SELECT number + 1, last_id + 1, $1 FROM ended RETURNING first_id, number",
            );
            self.starts.extend(started.bind(i64::MAX).fetch_optional(connection).await?);
            self.runs_in_newest = 0;
        }
        self.runs_in_newest += runs;
        Ok(())
    }
}
