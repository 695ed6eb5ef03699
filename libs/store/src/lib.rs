//! Cronjet's read models in Postgres.
//!
//! Everything lives in the schema `cronjet`, and can be made again from the streams. A [`Store`] answers queries. The
//! one [`Writer`] commits [`Changes`] together with the stream positions that they lead to.

mod connect;
mod error;
mod migrate;
mod read;
mod write;

pub use error::{Error, Result};
pub use read::{Gap, JobRow, Mark, RunFilter};
pub use write::{Changes, LogMention, OpenedRun, Position, Progress, Replay, Reset, Writer};

/// A pool of connections to the read models. Clones share it.
#[derive(Clone)]
pub struct Store {
    pool: sqlx::PgPool,
}
