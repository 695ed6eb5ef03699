use std::time::Duration;

use cronjet_events::Timestamp;
use sqlx::{Connection, Executor, PgConnection};

use super::partitions::Partitions;
use super::positions::{self, Positions};
use super::slices::Slices;
use super::{catalog, history, lock, open_runs, rewrite, skips};
use crate::{Changes, Error, Position, Result, Store, migrate};

/// The sole right to write the read models, held until it is dropped.
///
/// After any error, drop it: the commit may or may not have happened, and the next writer's positions tell which.
pub struct Writer {
    connection: PgConnection,
    positions: Positions,
    run_partitions: Partitions,
    attempt_partitions: Partitions,
    slices: Slices,
}

impl Store {
    /// The writer, or `None` while another holds it. One that has gone silent is ousted, so that a later call succeeds.
    pub async fn try_writer(&self) -> Result<Option<Writer>> {
        let Some(mut connection) = lock::try_take(&self.pool).await? else { return Ok(None) };
        // Planning for the values of each batch takes time in proportion to them, and finds the same plan.
        connection.execute("SET plan_cache_mode = force_generic_plan").await?;
        migrate::check_version(&mut connection).await?;
        Ok(Some(Writer {
            positions: positions::load(&mut connection).await?,
            slices: Slices::load(&mut connection).await?,
            run_partitions: Partitions::of("runs"),
            attempt_partitions: Partitions::of("attempts"),
            connection,
        }))
    }
}

impl Writer {
    /// How often an idle writer must call [`keep_alive`](Self::keep_alive) to be safe from standbys.
    pub const KEEP_ALIVE: Duration = Duration::from_secs(lock::SILENCE.as_secs() / 5);

    /// The names of the streams that Postgres has a position in.
    pub fn streams(&self) -> impl Iterator<Item = &str> {
        self.positions.keys().map(String::as_str)
    }

    /// How far the stream of that name is committed. One that is new starts at 0, and `created_at` is noted.
    pub async fn position(&mut self, stream: &str, created_at: Timestamp) -> Result<Position> {
        if let Some(position) = self.positions.get(stream) {
            return Ok(*position);
        }
        let position = Position::before_all(created_at);
        positions::start(&mut self.connection, stream, position).await?;
        self.positions.insert(stream.into(), position);
        Ok(position)
    }

    /// Shows that this writer lives, and checks that the database is still as it left it.
    pub async fn keep_alive(&mut self) -> Result<()> {
        if positions::load(&mut self.connection).await? == self.positions { Ok(()) } else { Err(Error::Superseded) }
    }

    /// Writes all of `changes` or none, and only if their streams still stand where this writer left them.
    pub async fn commit(&mut self, changes: &Changes) -> Result<()> {
        let is_rewriting = (self.positions.iter())
            .any(|(stream, from)| from.sequence < from.rewrite_through && changes.positions.contains_key(stream));
        let connection = &mut self.connection;
        self.run_partitions.cover(connection, changes.finished.iter().map(|finished| finished.run.id)).await?;
        self.attempt_partitions.cover(connection, changes.attempts.iter().map(|ended| ended.run)).await?;

        let mut transaction = connection.begin().await?;
        positions::advance(&mut transaction, &self.positions, &changes.positions).await?;
        for gap in &changes.gaps {
            positions::record_gap(&mut transaction, gap).await?;
            open_runs::clear(&mut transaction, gap.partition).await?;
        }
        catalog::upsert_apps(&mut transaction, changes.apps.values().collect()).await?;
        catalog::upsert_jobs(&mut transaction, changes.jobs.values().collect()).await?;
        open_runs::remove(&mut transaction, &changes.closed).await?;
        open_runs::update(&mut transaction, changes.progressed.iter().collect()).await?;
        open_runs::add(&mut transaction, changes.opened.values().collect()).await?;
        if is_rewriting {
            rewrite::remove_earlier_rows(&mut transaction, changes).await?;
        }
        self.slices.make_room(&mut transaction, changes.finished.len()).await?;
        history::add_runs(&mut transaction, &changes.finished, &self.slices).await?;
        history::add_attempts(&mut transaction, &changes.attempts).await?;
        history::add_logs(&mut transaction, &changes.logs).await?;
        skips::upsert(&mut transaction, changes.skips.values().collect()).await?;
        transaction.commit().await?;

        self.positions.extend(changes.positions.clone());
        Ok(())
    }
}
