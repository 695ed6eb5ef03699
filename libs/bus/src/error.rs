use std::fmt::Display;

use cronjet_events::lines::StoredError;

/// The result of talking to NATS.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why something could not be done.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// NATS did not answer, or refused. Trying again may help.
    #[error("NATS could not {action}: {cause}")]
    Unavailable {
        /// What was tried.
        action: String,
        /// What happened.
        cause: String,
    },
    /// NATS has no room for a write.
    #[error("NATS's storage is full, so give it more room: {0}")]
    Full(String),
    /// The server, or what is on it, does not suit Cronjet. Only an operator can mend that.
    #[error("{0}")]
    Unfit(String),
    /// Stored data cannot be read, and must not be passed over.
    #[error("cannot read {what}: {cause}")]
    Unreadable {
        /// Which message or snapshot.
        what: String,
        /// Why not.
        cause: StoredError,
    },
}

impl Error {
    /// Whether the same call may succeed later with nobody's help.
    pub fn is_passing(&self) -> bool {
        matches!(self, Self::Unavailable { .. } | Self::Full(_))
    }

    pub(crate) fn unavailable(action: impl Display, cause: impl Display) -> Self {
        Self::Unavailable { action: action.to_string(), cause: cause.to_string() }
    }
}

/// Says what a failed call to NATS was for.
pub(crate) trait Doing<T> {
    fn doing(self, action: impl Display) -> Result<T>;
}

impl<T, E: Display> Doing<T> for Result<T, E> {
    fn doing(self, action: impl Display) -> Result<T> {
        self.map_err(|cause| Error::unavailable(action, cause))
    }
}
