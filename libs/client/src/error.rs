use cronjet_events::api::{Problem, ProblemCode};

/// The result of a call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. Each message says what to do.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The address or the token is missing or unusable.
    #[error("{0}")]
    Setup(String),
    /// No connection was made, so nothing was changed.
    #[error("cannot reach Cronjet at {url}: {cause}; check that it runs, and that this is its address")]
    Unreachable {
        /// The server's address.
        url: String,
        /// What happened.
        cause: String,
    },
    /// The request may have been sent, but its answer did not arrive.
    #[error("Cronjet at {url} did not answer: {cause}; a change may or may not have been made, so check and try again")]
    NoAnswer {
        /// The server's address.
        url: String,
        /// What happened.
        cause: String,
    },
    /// The API answered with a problem.
    #[error("{}", .0.detail)]
    Refused(Box<Problem>),
    /// The answer is not one that the API gives.
    #[error("{url} answered {status}, but not as Cronjet does ({cause}); check the address and any proxy before it")]
    Unexpected {
        /// The server's address.
        url: String,
        /// The HTTP status.
        status: u16,
        /// Why the body could not be read.
        cause: String,
    },
}

impl Error {
    /// The problem, if the API answered with one.
    pub fn problem(&self) -> Option<&Problem> {
        match self {
            Self::Refused(problem) => Some(problem),
            _ => None,
        }
    }

    /// The kind of problem, if the API answered with one.
    pub fn code(&self) -> Option<ProblemCode> {
        self.problem().map(|problem| problem.code)
    }

    /// Whether the same call may succeed later.
    pub fn is_passing(&self) -> bool {
        match self {
            Self::Setup(_) => false,
            Self::Unreachable { .. } | Self::NoAnswer { .. } => true,
            Self::Refused(problem) => matches!(problem.code, ProblemCode::Unavailable | ProblemCode::Full),
            Self::Unexpected { status, .. } => matches!(status, 502..=504),
        }
    }
}
