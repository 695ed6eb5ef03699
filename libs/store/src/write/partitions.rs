//! History has one table partition for each UTC day of ids, so that old days can be dropped whole.

use std::collections::BTreeSet;
use std::time::Duration;

use cronjet_events::{RunId, Timestamp};
use sqlx::{AssertSqlSafe, Executor, PgConnection};

use super::values::instant;
use crate::Result;

const DAY: Duration = Duration::from_secs(24 * 3600);

/// The days that one table is known to have a partition for.
pub(super) struct Partitions {
    table: &'static str,
    days: BTreeSet<Timestamp>,
}

impl Partitions {
    pub(super) fn of(table: &'static str) -> Self {
        Self { table, days: BTreeSet::new() }
    }

    /// Makes the partitions that are missing for `ids`, each in a transaction of its own.
    pub(super) async fn cover(
        &mut self,
        connection: &mut PgConnection,
        ids: impl Iterator<Item = RunId>,
    ) -> Result<()> {
        for day in ids.map(day_of) {
            if !self.days.contains(&day) {
                self.create(connection, day).await?;
                self.days.insert(day);
            }
        }
        Ok(())
    }

    async fn create(&self, connection: &mut PgConnection, day: Timestamp) -> Result<()> {
        let table = format!("cronjet.{}", self.table);
        let name = format!("{table}_{}", instant(day).date_naive().to_string().replace('-', ""));
        let from = RunId::first_at(day);
        let next = RunId::first_at(day + DAY);
        let to = if day_of(next) == day { "MAXVALUE".into() } else { next.to_string() };
        // `PARTITION OF` would wait for every reader of the table, a backup included. Attaching does not.
        let create = format!(
            "DO $$ BEGIN IF to_regclass('{name}') IS NULL THEN
                CREATE TABLE {name} (LIKE {table});
                ALTER TABLE {table} ATTACH PARTITION {name} FOR VALUES FROM ({from}) TO ({to});
             END IF; END $$"
        );
        connection.execute(AssertSqlSafe(create)).await?;
        tracing::debug!(name, "history has a partition");
        Ok(())
    }
}

/// The first id of the earliest day that ids cover whole, and how many ids a day has.
pub(super) fn day_grid() -> (i64, i64) {
    let day = day_of(RunId::from_bits(0)) + DAY;
    let (first, next) = (RunId::first_at(day).get(), RunId::first_at(day + DAY).get());
    (first, next - first)
}

fn day_of(id: RunId) -> Timestamp {
    let millis = id.time().millis();
    Timestamp::from_millis(millis - millis % DAY.as_millis() as i64)
}
