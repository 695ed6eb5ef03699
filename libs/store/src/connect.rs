use std::time::Duration;

use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{AssertSqlSafe, ConnectOptions, Executor};

use crate::error::NO_SUCH_DATABASE;
use crate::{Error, Result, Store};

const ACQUIRE_TIMEOUT: Duration = Duration::from_secs(2);
const CONNECTIONS: u32 = 10;

/// Each statement is written for one index. These tables go from empty to huge in seconds, long before their statistics
/// follow, so the planner is denied the plans that suit only small ones.
const SESSION_SETTINGS: &str = "SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_sort = off;
    SET jit = off; SET max_parallel_workers_per_gather = 0; SET client_min_messages = warning";

impl Store {
    /// Prepares a pool, which connects when it is first used. While Postgres is down, calls fail within two seconds.
    ///
    /// It must be called inside a Tokio runtime.
    pub fn connect(url: &str) -> Result<Self> {
        let pool = PgPoolOptions::new()
            .max_connections(CONNECTIONS)
            .acquire_timeout(ACQUIRE_TIMEOUT)
            .after_connect(|connection, _| Box::pin(async { connection.execute(SESSION_SETTINGS).await.map(drop) }))
            .connect_lazy_with(parse_url(url)?);
        Ok(Self { pool })
    }

    /// Creates the database if its server has none of that name, and says whether it did.
    pub async fn create_database(&self) -> Result<bool> {
        match self.pool.acquire().await {
            Err(sqlx::Error::Database(refusal)) if refusal.code().as_deref() == Some(NO_SUCH_DATABASE) => {}
            other => return Ok(other.map(|_| false)?),
        }
        let options = self.pool.connect_options();
        let name = options.get_database().unwrap_or(options.get_username()).replace('"', "\"\"");
        let create = format!("CREATE DATABASE \"{name}\" ENCODING 'UTF8' TEMPLATE template0");
        let creating = async {
            let mut neighbour = PgConnectOptions::clone(&options).database("template1").connect().await?;
            neighbour.execute(AssertSqlSafe(create.as_str())).await
        };
        creating.await.map(|_| true).map_err(|cause| {
            Error::Unfit(format!("the database does not exist, and cannot be created ({cause}): run `{create}`"))
        })
    }
}

fn parse_url(url: &str) -> Result<PgConnectOptions> {
    // The parser's own message may quote the URL.
    let has_scheme = url.starts_with("postgres://") || url.starts_with("postgresql://");
    let options = url.parse::<PgConnectOptions>().ok().filter(|_| has_scheme).ok_or_else(|| {
        Error::Unfit(
            "the database URL is not of the form postgres://USER:PASSWORD@HOST:PORT/DATABASE?OPTION=VALUE \
             (write `/`, `?` or `#` in a password as %2F, %3F or %23)"
                .into(),
        )
    })?;
    let name = options.get_application_name().unwrap_or("cronjet").to_owned();
    Ok(options.application_name(&name).disable_statement_logging())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_url_is_refused_without_its_password() {
        for url in ["postgres://u:hunter2/x@db/app", "mysql://u:hunter2@db/app", "postgres://db?sslmode=hunter2", ""] {
            let message = parse_url(url).map(drop).unwrap_err().to_string();
            assert!(message.contains("postgres://USER") && !message.contains("hunter2"), "{url}: {message}");
        }
    }
}
