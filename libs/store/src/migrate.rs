use sqlx::migrate::{Migration, MigrationType, Migrator};
use sqlx::{AssertSqlSafe, Executor, PgConnection, SqlSafeStr};

use crate::{Error, Result, Store};

/// The first has version 1. One that was released is never edited.
const MIGRATIONS: [(&str, &str); 2] = [
    ("read models", include_str!("../migrations/0001_read_models.sql")),
    ("rebuilds", include_str!("../migrations/0002_rebuilds.sql")),
];

const APPLIED: &str = "cronjet.migrations";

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
        take_turn(&mut transaction).await?;
        apply(&mut transaction).await?;
        Ok(transaction.commit().await?)
    }
}

/// Keeps other nodes from migrating until the transaction ends. It must be the transaction's first statement.
pub(crate) async fn take_turn(transaction: &mut PgConnection) -> Result<()> {
    transaction.execute(TAKE_TURN).await?;
    check_encoding(transaction).await?;
    transaction.execute(CREATE_SCHEMA).await?;
    Ok(())
}

pub(crate) async fn apply(transaction: &mut PgConnection) -> Result<()> {
    Ok(migrator().run_direct(None, transaction, false).await?)
}

/// Drops all that the migrations make, and applies them again. The schema stays, since it may be an operator's.
pub(crate) async fn start_afresh(transaction: &mut PgConnection) -> Result<()> {
    let made = |kind: &str| {
        let create = format!("CREATE {kind} ");
        let lines = MIGRATIONS.iter().flat_map(|(_, sql)| sql.lines());
        lines.filter_map(|line| line.strip_prefix(&create)?.split(' ').next()).collect::<Vec<_>>().join(", ")
    };
    let (tables, types) = (made("TABLE"), made("TYPE"));
    let drop = format!("DROP TABLE IF EXISTS {APPLIED}, {tables} CASCADE; DROP TYPE IF EXISTS {types} CASCADE");
    transaction.execute(AssertSqlSafe(drop)).await?;
    apply(transaction).await
}

fn migrator() -> Migrator {
    let migrations = (1..).zip(MIGRATIONS).map(|(version, (name, sql))| {
        Migration::new(version, name.into(), MigrationType::Simple, sql.into_sql_str(), false)
    });
    let mut migrator = Migrator::with_migrations(migrations.collect());
    // Its own lock would outlive a frozen node's transaction.
    migrator.set_locking(false).dangerous_set_table_name(APPLIED);
    migrator
}

/// Fails if a later Cronjet has migrated the database.
pub(crate) async fn check_version(connection: &mut PgConnection) -> Result<()> {
    let newest = AssertSqlSafe(format!("SELECT coalesce(max(version), 0) FROM {APPLIED}"));
    let applied: i64 = sqlx::query_scalar(newest).fetch_one(connection).await?;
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
