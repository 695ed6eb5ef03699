//! The Cronjet role that folds events into Postgres.
//!
//! It follows CATALOG, every journal and LOGS, folds what arrives into a batch, and commits the batch's rows and the
//! streams' positions in one transaction. Any number may run: one works, and the others stand by.

mod committer;
mod error;
mod fold;
mod linger;
mod patrol;
mod projection;
mod rebuild;
mod restore;
mod source;
mod term;

use std::time::Duration;

use cronjet_bus::{Bus, Installation};
use cronjet_store::Store;
pub use error::Error;
pub use fold::fold_journal;
pub use rebuild::{Headway, OldHistory, Rebuild, RebuildError, Shortfall};
pub use restore::read_snapshot;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

const RETRY: Duration = Duration::from_millis(250);
/// How often the log repeats that the same trouble goes on.
const REMINDER: Duration = Duration::from_secs(60);

/// Migrates the database and projects until `shutdown`, through any outage of NATS or Postgres.
///
/// It fails only where going on would lose or mix up history: a stream was recreated or rewound, a message cannot be
/// read, or the database does not suit this Cronjet.
pub async fn run(bus: Bus, installation: Installation, store: Store, shutdown: CancellationToken) -> Result<(), Error> {
    // What is folded and not committed needs no saving, because the next projector reads it again.
    shutdown.run_until_cancelled(persevere(&bus, installation, &store)).await.map_or(Ok(()), Err)
}

async fn persevere(bus: &Bus, installation: Installation, store: &Store) -> Error {
    let (mut logged, mut logged_at) = (String::new(), Instant::now());
    loop {
        let Err(error) = term::serve(bus, installation, store).await;
        if !error.is_passing() {
            return error;
        }
        let cause = error.to_string();
        if cause != logged || logged_at.elapsed() > REMINDER {
            tracing::warn!(cause, "history is held up; trying again");
            (logged, logged_at) = (cause, Instant::now());
        }
        tokio::time::sleep(RETRY).await;
    }
}
