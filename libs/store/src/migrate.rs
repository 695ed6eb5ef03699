use sqlx::{Executor, PgConnection};

use crate::{Error, Result, Store};

/// The first has version 1. One that was released is never edited.
const MIGRATIONS: [&str; 1] = [include_str!("../migrations/0001_read_models.sql")];

/// A node that freezes while it migrates loses its session, and so the lock. The key spells `cronjetM`.
const TAKE_TURN: &str = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = '5s';
    SELECT pg_advisory_xact_lock(x'63726f6e6a65744d'::bigint)";

/// `CREATE SCHEMA IF NOT EXISTS` would need a right on the database even where an operator has made the schema.
const CREATE_LEDGER: &str = "DO $$ BEGIN
        IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'cronjet') THEN CREATE SCHEMA cronjet; END IF;
    END $$;
    CREATE TABLE IF NOT EXISTS cronjet.migrations (
        version integer PRIMARY KEY,
        applied_at timestamptz NOT NULL DEFAULT now()
    )";

impl Store {
    /// Creates or upgrades the tables, all or nothing. Any number of nodes may do so at once.
    pub async fn migrate(&self) -> Result<()> {
        let mut transaction = self.pool.begin().await?;
        transaction.execute(TAKE_TURN).await?;
        check_encoding(&mut transaction).await?;
        transaction.execute(CREATE_LEDGER).await?;
        let applied = applied_version(&mut transaction).await?;
        for (version, migration) in (1..).zip(MIGRATIONS).skip(applied) {
            transaction.execute(migration).await?;
            let record = sqlx::query("INSERT INTO cronjet.migrations (version) VALUES ($1)").bind::<i32>(version);
            transaction.execute(record).await?;
        }
        transaction.commit().await?;
        if applied < MIGRATIONS.len() {
            tracing::info!(from = applied, to = MIGRATIONS.len(), "migrated the database");
        }
        Ok(())
    }
}

/// How many migrations the database has had. It is an error if a later Cronjet has been there.
pub(crate) async fn applied_version(connection: &mut PgConnection) -> Result<usize> {
    let applied: i64 = sqlx::query_scalar("SELECT count(*) FROM cronjet.migrations").fetch_one(connection).await?;
    let known = MIGRATIONS.len();
    if applied as usize > known {
        return Err(Error::Unfit(format!(
            "the database's tables have version {applied}, and this Cronjet knows version {known}: upgrade this node"
        )));
    }
    Ok(applied as usize)
}

async fn check_encoding(connection: &mut PgConnection) -> Result<()> {
    let query = sqlx::query_as("SELECT current_database()::text, current_setting('server_encoding')");
    let (database, encoding): (String, String) = query.fetch_one(connection).await?;
    if encoding == "UTF8" {
        return Ok(());
    }
    Err(Error::Unfit(format!(
        "the database {database:?} has the encoding {encoding}, and Cronjet needs UTF8: \
         make one with `CREATE DATABASE cronjet ENCODING 'UTF8' TEMPLATE template0`"
    )))
}
