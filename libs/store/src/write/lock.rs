//! Picks the one writer. The lock belongs to a session, so it is free only when that session's last transaction is
//! settled, and holding it writes nothing.

use std::time::Duration;

use sqlx::{PgConnection, PgPool};

use crate::Result;

/// Spells `cronjetW`.
const KEY: i64 = 0x6372_6f6e_6a65_7457;
/// How long Postgres may have waited for the holder before a standby ends its session.
pub(super) const SILENCE: Duration = Duration::from_secs(5);

/// A connection that holds the lock, if that is free. If its holder is frozen or cut off, frees it for the next try.
pub(super) async fn try_take(pool: &PgPool) -> Result<Option<PgConnection>> {
    // Looking first spares a standby a new connection for each try.
    match holder(pool).await? {
        Some((_, false)) => Ok(None),
        Some((backend, true)) => {
            // No time-out of Postgres's own ends a session whose client stops in the middle of a COPY.
            end_session(pool, backend).await?;
            tracing::warn!(backend, silence = ?SILENCE, "ended the session of a projector that has gone silent");
            Ok(None)
        }
        None => {
            // A connection that may hold the lock must never go back to the pool.
            let mut connection = pool.acquire().await?.detach();
            let take = sqlx::query_scalar::<_, bool>("SELECT pg_try_advisory_lock($1)").bind(KEY);
            Ok(take.fetch_one(&mut connection).await?.then_some(connection))
        }
    }
}

/// Holds the lock until `transaction` ends, and ends the session of whoever has it now.
pub(super) async fn seize(pool: &PgPool, transaction: &mut PgConnection) -> Result<()> {
    let take = || sqlx::query_scalar::<_, bool>("SELECT pg_try_advisory_xact_lock($1)").bind(KEY);
    while !take().fetch_one(&mut *transaction).await? {
        if let Some((backend, _)) = holder(pool).await? {
            end_session(pool, backend).await?;
        }
    }
    Ok(())
}

/// The backend that holds the lock, and whether its client has gone silent.
async fn holder(pool: &PgPool) -> Result<Option<(i32, bool)>> {
    let holder = sqlx::query_as(
        "SELECT pid, (wait_event_type = 'Client' AND state_change < now() - make_interval(secs => $2)) IS TRUE
         FROM pg_locks JOIN pg_stat_activity USING (pid)
         WHERE locktype = 'advisory' AND granted AND datname = current_database()
            AND objsubid = 1 AND ((classid::bigint << 32) | objid::bigint) = $1",
    );
    Ok(holder.bind(KEY).bind(SILENCE.as_secs_f64()).fetch_optional(pool).await?)
}

async fn end_session(pool: &PgPool, backend: i32) -> Result<()> {
    sqlx::query("SELECT pg_terminate_backend($1)").bind(backend).execute(pool).await?;
    Ok(())
}
