//! The one transaction with which a rebuild starts. After it, any projector reads the streams from their starts.

use cronjet_events::Timestamp;
use sqlx::{Connection, Executor, Postgres, Transaction};

use super::positions::{self, Positions};
use super::{lock, repair};
use crate::{Position, Result, Store, migrate};

/// No projector writes while this exists. If it is dropped, nothing has changed.
pub struct Reset {
    transaction: Transaction<'static, Postgres>,
    is_sound: bool,
    positions: Positions,
}

/// A stream to read again.
pub struct Replay {
    /// Its name in NATS.
    pub stream: String,
    /// When it was created.
    pub created_at: Timestamp,
    /// Its newest sequence, as read after the reset began.
    pub last: u64,
}

impl Store {
    /// Begins a reset, and for that ends the session of the projector that is writing.
    pub async fn begin_reset(&self) -> Result<Reset> {
        let mut transaction = self.pool.begin().await?;
        migrate::take_turn(&mut transaction).await?;
        lock::seize(&self.pool, &mut transaction).await?;
        let is_sound = repair::migrate_if_sound(&mut transaction).await?;
        let mut trial = transaction.begin().await?;
        let positions = repair::unless_damaged(positions::load(&mut trial).await)?.unwrap_or_default();
        trial.rollback().await?;
        Ok(Reset { transaction, is_sound, positions })
    }
}

impl Reset {
    /// The names of the streams that Postgres has a position in.
    pub fn streams(&self) -> impl Iterator<Item = &str> {
        self.positions.keys().map(String::as_str)
    }

    /// How far Postgres had followed a stream, if it still knows.
    pub fn position(&self, stream: &str) -> Option<Position> {
        self.positions.get(stream).copied()
    }

    /// Whether no table, column or index is missing.
    pub fn is_sound(&self) -> bool {
        self.is_sound
    }

    /// Empties the database.
    pub async fn discard_history(&mut self) -> Result<()> {
        self.positions.clear();
        migrate::start_afresh(&mut self.transaction).await
    }

    /// Mends the tables, and removes all but history and the index of the logs before the sequence `first_log`.
    pub async fn keep_history(&mut self, first_log: u64) -> Result<()> {
        if !self.is_sound && !repair::recreate(&mut self.transaction).await? {
            // They would vouch for history that went with its table.
            self.positions.clear();
        }
        let clear = "DELETE FROM cronjet.apps; DELETE FROM cronjet.jobs; DELETE FROM cronjet.open_runs";
        self.transaction.execute(clear).await?;
        let clear_logs = sqlx::query("DELETE FROM cronjet.log_chunks WHERE sequence >= $1");
        clear_logs.bind(first_log.cast_signed()).execute(&mut *self.transaction).await?;
        Ok(())
    }

    /// Puts every stream back at its start, and lets the projectors go on.
    pub async fn commit(mut self, replays: impl IntoIterator<Item = Replay>) -> Result<()> {
        self.transaction.execute("DELETE FROM cronjet.positions").await?;
        for Replay { stream, created_at, last } in replays {
            let kept_through = self.position(&stream).map_or(0, |old| old.sequence.max(old.kept_through));
            let position = Position { kept_through, rewrite_through: last, ..Position::before_all(created_at) };
            positions::start(&mut self.transaction, &stream, position).await?;
        }
        Ok(self.transaction.commit().await?)
    }
}
