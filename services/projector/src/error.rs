use cronjet_events::Timestamp;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

const REMEDY: &str = "check that NATS_URL and DATABASE_URL belong together, and if so run `cronjet rebuild`";

/// Why the projector stopped.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Postgres holds what came from another stream of the same name.
    #[error("the stream {stream} was created at {found}, but Postgres follows one created at {expected}: {REMEDY}")]
    Recreated {
        /// Its name in NATS.
        stream: String,
        /// When the stream that Postgres follows was created.
        expected: Timestamp,
        /// When this one was.
        found: Timestamp,
    },
    /// Postgres holds what came from an installation with another prefix.
    #[error("Postgres follows the stream {stream} of another installation: check CRONJET_PREFIX and DATABASE_URL")]
    Stranger {
        /// One of that installation's streams.
        stream: String,
    },
    /// Postgres holds messages that the stream has lost, as after a restore from a backup.
    #[error("the stream {stream} was rewound, and no longer has the message {sequence} that is in Postgres: {REMEDY}")]
    Rewound {
        /// Its name in NATS.
        stream: String,
        /// How far Postgres had followed it.
        sequence: u64,
    },
    /// A message or a snapshot cannot be read, or NATS does not suit Cronjet.
    #[error(transparent)]
    Bus(#[from] cronjet_bus::Error),
    /// The database does not suit Cronjet.
    #[error(transparent)]
    Store(#[from] cronjet_store::Error),
    /// What is not committed must be read again. [`run`](crate::run) does so, and never returns this.
    #[error("{0}")]
    Interrupted(&'static str),
}

impl Error {
    /// Whether to start again from the committed positions. That is harmless after any refusal by Postgres, and spares
    /// a restart once an operator has mended a password or a right.
    pub(crate) fn is_passing(&self) -> bool {
        match self {
            Self::Recreated { .. } | Self::Stranger { .. } | Self::Rewound { .. } => false,
            Self::Bus(error) => error.is_passing(),
            Self::Store(error) => !matches!(error, cronjet_store::Error::Unfit(_)),
            Self::Interrupted(_) => true,
        }
    }
}
