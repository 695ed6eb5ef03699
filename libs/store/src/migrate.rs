use sqlx::migrate::{Migration, MigrationType, Migrator};
use sqlx::{Executor, PgConnection, SqlSafeStr};

use crate::{Error, Result, Store};

/// The first has version 1. One that was released is never edited.
const MIGRATIONS: [(&str, &str); 1] = [("read models", include_str!("../migrations/0001_read_models.sql"))];

/// A node that freezes while it migrates loses its session, and so the lock. The key spells `cronjetM`.
const TAKE_TURN: &str = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = '5s';
    SELECT pg_advisory_xact_lock(x'63726f6e6a65744d'::bigint)";

/// `CREATE SCHEMA IF NOT EXISTS` would need a right on the database even where an operator has made the schema.
const CREATE_SCHEMA: &str = "DO $$ BEGIN
        IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'cronjet') THEN CREATE SCHEMA cronjet; END IF;
    END $$";

impl Store {
    /// Creates or upgrades the tables, all or nothing. Any number of nodes may do so at once.
    pub async fn migrate(&self) -> Result<()> {
        let mut transaction = self.pool.begin().await?;
        transaction.execute(TAKE_TURN).await?;
        check_encoding(&mut transaction).await?;
        transaction.execute(CREATE_SCHEMA).await?;
        migrator().run_direct(None, &mut *transaction, false).await?;
        Ok(transaction.commit().await?)
    }
}

fn migrator() -> Migrator {
    let migrations = (1..).zip(MIGRATIONS).map(|(version, (name, sql))| {
        Migration::new(version, name.into(), MigrationType::Simple, sql.into_sql_str(), false)
    });
    let mut migrator = Migrator::with_migrations(migrations.collect());
    // Its own lock would outlive a frozen node's transaction.
    migrator.set_locking(false).dangerous_set_table_name("cronjet.migrations");
    migrator
}

/// Fails if a later Cronjet has migrated the database.
pub(crate) async fn check_version(connection: &mut PgConnection) -> Result<()> {
    let applied: i64 = sqlx::query_scalar("SELECT max(version) FROM cronjet.migrations").fetch_one(connection).await?;
    if applied > MIGRATIONS.len() as i64 { Err(Error::too_new(applied)) } else { Ok(()) }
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
