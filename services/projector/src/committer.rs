//! Writes one batch on a task of its own while the next is folded.

use std::collections::HashMap;
use std::time::Duration;

use cronjet_store::{Changes, Position, Writer};
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, timeout};
use tokio_util::task::AbortOnDropHandle;

use crate::error::{Error, Result};

/// A connection to a host that has vanished gives no error of its own.
const PATIENCE: Duration = Duration::from_secs(60);

/// The positions that a committer has moved, by the stream's name.
pub(crate) type Committed = watch::Receiver<HashMap<String, Position>>;

pub(crate) struct Committer {
    batches: mpsc::UnboundedSender<Changes>,
    outcomes: mpsc::UnboundedReceiver<Result<Duration>>,
    is_busy: bool,
    _task: AbortOnDropHandle<()>,
}

impl Committer {
    pub(crate) fn start(writer: Writer) -> (Self, Committed) {
        let (batches, inbox) = mpsc::unbounded_channel();
        let (outbox, outcomes) = mpsc::unbounded_channel();
        let (positions, committed) = watch::channel(HashMap::new());
        let task = tokio::spawn(async move {
            if let Err(error) = write(writer, inbox, &outbox, positions).await {
                _ = outbox.send(Err(error));
            }
        });
        (Self { batches, outcomes, is_busy: false, _task: AbortOnDropHandle::new(task) }, committed)
    }

    pub(crate) fn is_busy(&self) -> bool {
        self.is_busy
    }

    /// Starts on a batch. Only one may be under way, which is what bounds the channels.
    pub(crate) fn begin(&mut self, changes: Changes) {
        assert!(!self.is_busy, "a commit is under way");
        self.is_busy = true;
        // If the task has ended, `outcome` tells why.
        _ = self.batches.send(changes);
    }

    /// How long the commit under way took. It also fails if an idle writer is lost. It is safe to cancel.
    pub(crate) async fn outcome(&mut self) -> Result<Duration> {
        let outcome = self.outcomes.recv().await.unwrap_or(Err(Error::Interrupted("the committing task has ended")));
        self.is_busy = false;
        outcome
    }
}

async fn write(
    mut writer: Writer,
    mut batches: mpsc::UnboundedReceiver<Changes>,
    outcomes: &mpsc::UnboundedSender<Result<Duration>>,
    positions: watch::Sender<HashMap<String, Position>>,
) -> Result<()> {
    loop {
        let changes = match timeout(Writer::KEEP_ALIVE, batches.recv()).await {
            Ok(Some(changes)) => changes,
            Ok(None) => return Ok(()),
            Err(_) => {
                patiently(writer.keep_alive()).await?;
                continue;
            }
        };
        let began = Instant::now();
        patiently(writer.commit(&changes)).await?;
        let took = began.elapsed();
        tracing::trace!(opened = changes.opened.len(), finished = changes.finished.len(), ?took, "committed");
        positions.send_modify(|positions| positions.extend(changes.positions));
        _ = outcomes.send(Ok(took));
    }
}

/// Gives up on a call to Postgres that is never answered.
pub(crate) async fn patiently<T, E: Into<Error>>(call: impl Future<Output = Result<T, E>>) -> Result<T> {
    timeout(PATIENCE, call).await.map_err(|_| Error::Interrupted("Postgres does not answer"))?.map_err(Into::into)
}
