//! Keeps the streams bounded, off the deciding task: snapshots, trims, and the removal of journaled reports.

use std::sync::Arc;
use std::time::Duration;

use cronjet_bus::{Result, Snapshot, Stream};
use cronjet_engine::{Capture, State};
use cronjet_events::Partition;
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::load::Read;
use super::trim::trim;
use crate::Shared;

/// A tail of this size folds in a fraction of a second.
const TAIL_BYTES: usize = 64 << 20;
const SNAPSHOT_INTERVAL: Duration = Duration::from_secs(600);
const PURGE_INTERVAL: Duration = Duration::from_secs(5);

pub(super) struct Upkeep {
    shared: Arc<Shared>,
    partition: Partition,
    tail_bytes: usize,
    snapshot_bytes: watch::Sender<usize>,
    last_snapshot: Instant,
    /// Left to finish after a hand-over, which spares the next owner the work.
    saving: Option<JoinHandle<()>>,
    journaled_reports: watch::Sender<u64>,
    _purging: AbortOnDropHandle<()>,
}

impl Upkeep {
    pub(super) fn start(
        shared: &Arc<Shared>,
        partition: Partition,
        Read { tail_bytes, snapshot_bytes, .. }: Read,
    ) -> Self {
        let (journaled_reports, journaled) = watch::channel(0);
        let purging = shared.bus.spawn(purge_reports(shared.clone(), partition, journaled));
        Self {
            shared: shared.clone(),
            partition,
            tail_bytes,
            snapshot_bytes: watch::Sender::new(snapshot_bytes),
            last_snapshot: Instant::now(),
            saving: None,
            journaled_reports,
            _purging: purging,
        }
    }

    /// Notes a message that is in the journal, and that `state` is the fold up to.
    pub(super) fn appended(&mut self, sequence: u64, bytes: usize, state: &State) {
        let reports = state.covers().reports;
        self.journaled_reports.send_if_modified(|journaled| std::mem::replace(journaled, reports) != reports);
        self.tail_bytes += bytes;
        if self.snapshot_is_due() && self.saving.as_ref().is_none_or(JoinHandle::is_finished) {
            (self.tail_bytes, self.last_snapshot) = (0, Instant::now());
            let save =
                save(self.shared.clone(), self.partition, sequence, state.capture(), self.snapshot_bytes.clone());
            let save =
                async { drop(save.await.inspect_err(|error| tracing::warn!(%error, "no snapshot or trim this time"))) };
            self.saving = Some(self.shared.bus.spawn(save).detach());
        }
    }

    fn snapshot_is_due(&self) -> bool {
        // Only what two snapshots cover can be trimmed, so a small journal needs them sooner. A large state needs them
        // later, or writing it would outweigh the journal.
        let share_of_cap = usize::try_from(self.shared.journals.max_bytes / 4).unwrap_or(usize::MAX);
        let enough = TAIL_BYTES.min(share_of_cap).max(2 * *self.snapshot_bytes.borrow());
        self.tail_bytes >= enough || self.last_snapshot.elapsed() >= SNAPSHOT_INTERVAL
    }
}

async fn save(
    shared: Arc<Shared>,
    partition: Partition,
    sequence: u64,
    capture: Capture,
    size: watch::Sender<usize>,
) -> Result<()> {
    let payload = shared.bus.compute(|| capture.encode()).await;
    let bytes = payload.len();
    size.send_replace(bytes);
    let older = shared.bus.save_snapshot(partition, Snapshot { sequence, payload }).await?;
    tracing::debug!(sequence, bytes, "saved a snapshot");
    match older {
        Some(older) => trim(&shared, partition, older).await,
        None => Ok(()),
    }
}

async fn purge_reports(shared: Arc<Shared>, partition: Partition, mut journaled: watch::Receiver<u64>) {
    let filter = shared.bus.subjects().report("*", partition);
    while journaled.changed().await.is_ok() {
        tokio::time::sleep(PURGE_INTERVAL).await;
        let through = *journaled.borrow_and_update();
        if let Err(error) = shared.bus.purge(Stream::Reports, Some(&filter), through).await {
            tracing::debug!(%error, "journaled reports stay for now");
        }
    }
}
