//! Takes a partition's open runs from a snapshot, when the messages that led to them are gone.

use cronjet_bus::{Bus, Error, Result, Snapshot};
use cronjet_events::Partition;
use cronjet_events::lines::StoredError;
use cronjet_events::snapshot::{self, OpenRun, ShardState, SnapshotLine};
use cronjet_store::{Changes, OpenedRun, Progress};

/// The rows that a snapshot holds.
#[derive(Default)]
pub(crate) struct Restored {
    /// The last journal message that it covers.
    pub(crate) sequence: u64,
    pub(crate) changes: Changes,
}

/// Reads the newest snapshot that covers the sequence `missing`. An older one would hold runs that never finish.
pub(crate) async fn from_snapshot(bus: &Bus, partition: Partition, missing: u64) -> Result<Option<Restored>> {
    let mut trouble = None;
    for reference in bus.snapshots(partition).await?.iter().filter(|snapshot| snapshot.sequence >= missing) {
        let snapshot = match bus.load_snapshot(reference).await {
            Ok(snapshot) => snapshot,
            Err(error) => {
                trouble = Some(error);
                continue;
            }
        };
        let what = format!("the snapshot of partition {partition} at {}", snapshot.sequence);
        let sequence = snapshot.sequence;
        match bus.compute(move || read_snapshot(partition, &snapshot)).await {
            Ok(changes) => return Ok(Some(Restored { sequence, changes })),
            Err(cause @ StoredError::Foreign(_)) => tracing::warn!(%cause, "passing over {what}"),
            Err(cause) => return Err(Error::Unreadable { what, cause }),
        }
    }
    trouble.map_or(Ok(None), Err)
}

/// The open runs, and the ranges of skips still growing, that a snapshot holds.
pub fn read_snapshot(partition: Partition, snapshot: &Snapshot) -> Result<Changes, StoredError> {
    let mut changes = Changes::default();
    for line in snapshot::decode(&snapshot.payload)? {
        match line? {
            SnapshotLine::Run(open) => _ = changes.opened.insert(open.run.id, row(partition, &open)),
            SnapshotLine::Job(job) => {
                let skips = job.cursors.into_iter().filter_map(|cursor| cursor.skipped);
                changes.skips.extend(skips.map(|skipped| (skipped.id, *skipped)));
            }
            SnapshotLine::Head(_) | SnapshotLine::Version(_) | SnapshotLine::Command(_) | SnapshotLine::Key(_) => {}
        }
    }
    Ok(changes)
}

fn row(partition: Partition, open: &OpenRun) -> OpenedRun {
    let running = open.steps.iter().flat_map(|step| &step.shards).filter_map(|shard| match shard {
        ShardState::Running(attempt) => Some(attempt),
        ShardState::Waiting(_) | ShardState::Ended => None,
    });
    let executor = running.max_by_key(|attempt| attempt.id).map(|attempt| attempt.executor.clone());
    let progress = Progress { status: open.status, attempts: open.attempts, started_at: open.started_at, executor };
    OpenedRun { partition, head: open.run.clone(), progress }
}
