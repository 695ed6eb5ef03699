//! Makes damaged tables anew, and carries over what is left of history.

use std::collections::HashSet;

use cronjet_events::RunId;
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection};

use super::partitions::{self, Partitions};
use crate::{Error, Result, migrate};

/// The tables whose rows may have left the streams.
const HISTORY: [&str; 5] = ["runs", "attempts", "skips", "log_chunks", "gaps"];
const PARTITIONED_BY: [(&str, &str); 2] = [("runs", "id"), ("attempts", "run_id")];

/// The relation, name and type of each column of a table or an index.
type Layout = HashSet<(String, String, String)>;

/// Migrates the tables, and says whether they then have every column and index that they should.
pub(super) async fn migrate_if_sound(transaction: &mut PgConnection) -> Result<bool> {
    let mut trial = transaction.begin().await?;
    if unless_damaged(migrate::apply(&mut trial).await)?.is_none() {
        trial.rollback().await?;
        return Ok(false);
    }
    trial.commit().await?;

    let found = layout(transaction).await?;
    // The migrations alone say what should be there, so they are tried and taken back.
    let mut trial = transaction.begin().await?;
    migrate::start_afresh(&mut trial).await?;
    let wanted = layout(&mut trial).await?;
    trial.rollback().await?;
    Ok(wanted.is_subset(&found))
}

/// Makes every table anew with the history that it held, and says whether no table of history was missing.
pub(super) async fn recreate(transaction: &mut PgConnection) -> Result<bool> {
    let found = layout(transaction).await?;
    let left: Vec<_> = HISTORY.into_iter().filter(|table| found.iter().any(|(name, ..)| name == table)).collect();
    for table in &left {
        let set_aside = format!(
            "CREATE TEMPORARY TABLE kept_{table} ON COMMIT DROP AS SELECT to_jsonb(old) AS fields FROM cronjet.{table} old"
        );
        transaction.execute(AssertSqlSafe(set_aside)).await?;
    }
    migrate::start_afresh(transaction).await?;
    for (table, id) in PARTITIONED_BY.into_iter().filter(|(table, _)| left.contains(table)) {
        let one_a_day = format!(
            "SELECT min(id) FROM kept_{table}, CAST(fields->>'{id}' AS bigint) id
             WHERE id IS NOT NULL GROUP BY (id - $1) / $2"
        );
        let (midnight, per_day) = partitions::day_grid();
        let query = sqlx::query_scalar::<_, i64>(AssertSqlSafe(one_a_day)).bind(midnight).bind(per_day);
        let ids = query.fetch_all(&mut *transaction).await?;
        let ids = ids.into_iter().map(|id| RunId::from_bits(id.cast_unsigned()));
        Partitions::of(table).cover(transaction, ids).await?;
    }
    for table in &left {
        // A new table of slices has only the first.
        let put_back = format!(
            r#"INSERT INTO cronjet.{table} SELECT kept.* FROM kept_{table},
                jsonb_populate_record(NULL::cronjet.{table}, fields || '{{"slice": 0}}') kept"#
        );
        transaction.execute(AssertSqlSafe(put_back)).await?;
    }
    Ok(left.len() == HISTORY.len())
}

/// `None` if Postgres refused because of what is, or is not, in the schema.
pub(super) fn unless_damaged<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(Error::NotMigrated | Error::Failed(_)) => Ok(None),
        other => other.map(Some),
    }
}

async fn layout(connection: &mut PgConnection) -> Result<Layout> {
    let columns = sqlx::query_as(
        "SELECT relname::text, attname::text, format_type(atttypid, atttypmod)
         FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
         WHERE relnamespace = 'cronjet'::regnamespace AND attnum > 0 AND NOT attisdropped AND NOT relispartition",
    );
    Ok(columns.fetch_all(connection).await?.into_iter().collect())
}
