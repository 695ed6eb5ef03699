//! What can go wrong, worded for the person at the terminal.

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::Duration;

/// The result of this crate's operations.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a directory or a server cannot be used. Each message is complete: it has the cause and, where known, the mend.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields mean")]
pub enum Error {
    /// Someone else holds the directory's lock.
    #[error("{} is in use by {holder}; stop that process or choose another data directory", path.display())]
    InUse { path: PathBuf, holder: String },

    /// A secret's name would not make a plain file name.
    #[error("{0:?} cannot name a secret: use letters, digits, `-` and `_`")]
    SecretName(String),

    /// A secret's file was changed into something unusable.
    #[error("{} must hold one word of letters, digits, `-` and `_`; restore it from a backup", .0.display())]
    SecretDamaged(PathBuf),

    /// The program was not found.
    #[error("{program} is not installed; install it with: {install}")]
    NotInstalled { program: &'static str, install: String },

    /// Only a nats-server that can lose acknowledged writes was found.
    #[error("{} is version {found}, but {needed} or newer is needed; install it with: {install}", path.display())]
    NatsTooOld { path: PathBuf, found: String, needed: String, install: String },

    /// The data belongs to a major version of Postgres that is not installed.
    #[error(
        "{} was made by Postgres {needed}, which is not installed; choose another data directory, or install it \
         with: {install}",
        path.display()
    )]
    PostgresVersion { path: PathBuf, needed: u32, install: String },

    /// Postgres refuses to run as root, and there is no other user to run it as.
    #[error("Postgres cannot run as root, and there is no user `postgres` or `nobody`; add one with: useradd postgres")]
    NoUnprivilegedUser,

    /// No loopback port could be reserved.
    #[error("cannot find a free port on 127.0.0.1: {0}")]
    NoFreePort(io::Error),

    /// The program ended without being asked to, at start-up or later.
    #[error("{program} ended unexpectedly ({status})\n{log}")]
    Exited { program: &'static str, status: ExitStatus, log: String },

    /// The program did not start or stop in time, and was ended.
    #[error("{program} did not {action} within {} s\n{log}", limit.as_secs())]
    TimedOut { program: &'static str, action: &'static str, limit: Duration, log: String },

    /// The operating system refused something.
    #[error("cannot {action} {}: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
}

/// Names the action and the file in an I/O error.
pub(crate) trait IoContext<T> {
    fn doing(self, action: &'static str, path: &Path) -> Result<T>;
}

impl<T, E: Into<io::Error>> IoContext<T> for Result<T, E> {
    fn doing(self, action: &'static str, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::Io { action, path: path.to_owned(), cause: cause.into() })
    }
}
