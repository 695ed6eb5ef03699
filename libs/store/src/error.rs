use sqlx::migrate::MigrateError;

pub(crate) const NO_SUCH_DATABASE: &str = "3D000";

/// The result of talking to Postgres.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why something could not be done. No message holds a password.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Postgres is down, out of reach or out of resources. Trying again may help.
    #[error("Postgres is unavailable: {0}")]
    Unavailable(String),
    /// The tables are not there until a projector has migrated the database.
    #[error("the database lacks Cronjet's tables: a projector creates the first ones, and `cronjet rebuild` lost ones")]
    NotMigrated,
    /// The URL or the database does not suit Cronjet. Only an operator can mend that.
    #[error("{0}")]
    Unfit(String),
    /// The stored positions are not the ones that a [`Writer`](crate::Writer) left, so it wrote nothing.
    #[error("something else has changed the stream positions in Postgres")]
    Superseded,
    /// Postgres refused a login or a statement, or a row cannot be read.
    #[error("a request to Postgres failed: {0}")]
    Failed(String),
}

impl Error {
    /// Whether the same call may succeed later with nobody's help.
    pub fn is_passing(&self) -> bool {
        matches!(self, Self::Unavailable(_) | Self::NotMigrated)
    }

    pub(crate) fn too_new(version: i64) -> Self {
        Self::Unfit(format!("the database's tables have version {version}, from a later Cronjet: upgrade this node"))
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        use sqlx::Error::{Database, Io, PoolClosed, PoolTimedOut, Protocol, Tls};
        match error {
            PoolTimedOut => Self::Unavailable("it gave no connection in time".into()),
            Io(_) | Tls(_) | Protocol(_) | PoolClosed => Self::Unavailable(error.to_string()),
            Database(refusal) => from_code(&refusal.code().unwrap_or_default(), refusal.message().into()),
            _ => Self::Failed(error.to_string()),
        }
    }
}

impl From<MigrateError> for Error {
    fn from(error: MigrateError) -> Self {
        match error {
            MigrateError::Execute(cause) | MigrateError::ExecuteMigration(cause, _) => cause.into(),
            MigrateError::VersionMissing(version) => Self::too_new(version),
            _ => Self::Unfit(format!("the database cannot be migrated: {error}")),
        }
    }
}

fn from_code(sqlstate: &str, message: String) -> Error {
    /// Connection, rollback, resources, shutdown, a read-only standby and a missing database.
    const PASSING: [&str; 6] = ["08", "40", "53", "57", "25006", NO_SUCH_DATABASE];
    /// No such schema, table, column or type.
    const MISSING: [&str; 4] = ["3F000", "42P01", "42703", "42704"];
    if MISSING.contains(&sqlstate) {
        Error::NotMigrated
    } else if PASSING.iter().any(|class| sqlstate.starts_with(class)) {
        Error::Unavailable(message)
    } else {
        Error::Failed(message)
    }
}
