//! Each partition has two places for a snapshot, and a new one replaces the older.

use std::time::Duration;

use async_nats::jetstream::object_store::{InfoErrorKind, ObjectInfo, ObjectMetadata, ObjectStore};
use cronjet_events::Partition;
use cronjet_events::limits::MESSAGE_BYTES;
use tokio::io::AsyncReadExt;
use tokio::time::timeout;

use crate::error::Doing;
use crate::{Bus, Error, Result};

/// A read waits for ever on chunks that a newer snapshot has replaced.
const READ_SILENCE: Duration = Duration::from_secs(5);

/// A stored snapshot.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SnapshotRef {
    /// The last journal message that it covers.
    pub sequence: u64,
    name: String,
}

/// A snapshot's contents, whose digest is right.
pub struct Snapshot {
    /// The last journal message that it covers.
    pub sequence: u64,
    /// Its lines.
    pub payload: Vec<u8>,
}

fn names(partition: Partition) -> [String; 2] {
    ["a", "b"].map(|place| format!("{partition}.{place}"))
}

fn sequence_of(info: &ObjectInfo) -> Option<u64> {
    info.description.as_ref().filter(|_| !info.deleted)?.parse().ok()
}

impl Bus {
    /// A partition's snapshots, newest first.
    pub async fn snapshots(&self, partition: Partition) -> Result<Vec<SnapshotRef>> {
        let store = self.snapshot_store().await?;
        let mut found = Vec::new();
        for name in names(partition) {
            match store.info(&name).await {
                Ok(info) => found.extend(sequence_of(&info).map(|sequence| SnapshotRef { sequence, name })),
                Err(error) if error.kind() == InfoErrorKind::NotFound => {}
                Err(error) => return Err(Error::unavailable("list snapshots", error)),
            }
        }
        found.sort_by(|a, b| b.cmp(a));
        Ok(found)
    }

    /// Reads a snapshot, or the one that has since taken its place.
    pub async fn load_snapshot(&self, snapshot: &SnapshotRef) -> Result<Snapshot> {
        let action = format!("read the snapshot {}", snapshot.name);
        let mut object = self.snapshot_store().await?.get(&snapshot.name).await.doing(&action)?;
        let sequence = sequence_of(object.info()).ok_or("it names no sequence").doing(&action)?;
        let mut payload = Vec::new();
        while timeout(READ_SILENCE, object.read_buf(&mut payload)).await.doing(&action)?.doing(&action)? > 0 {}
        Ok(Snapshot { sequence, payload })
    }

    /// Stores a snapshot and reads it back. Gives the sequence of the one before it, if there is one: the journal may
    /// now be trimmed that far.
    pub async fn save_snapshot(&self, partition: Partition, snapshot: Snapshot) -> Result<Option<u64>> {
        let newest = self.snapshots(partition).await?.into_iter().next();
        if newest.as_ref().is_some_and(|newest| newest.sequence >= snapshot.sequence) {
            return Ok(None);
        }
        let [first, second] = names(partition);
        let name = if newest.as_ref().is_some_and(|newest| newest.name == first) { second } else { first };
        let Snapshot { sequence, payload } = snapshot;
        let metadata = ObjectMetadata {
            name: name.clone(),
            description: Some(sequence.to_string()),
            chunk_size: Some(MESSAGE_BYTES),
            ..ObjectMetadata::default()
        };
        self.snapshot_store().await?.put(metadata, &mut payload.as_slice()).await.doing("store a snapshot")?;
        drop(payload);
        if self.load_snapshot(&SnapshotRef { sequence, name }).await?.sequence != sequence {
            return Err(Error::unavailable("read a snapshot back", "another is in its place"));
        }
        Ok(newest.map(|newest| newest.sequence))
    }

    async fn snapshot_store(&self) -> Result<ObjectStore> {
        self.jetstream.get_object_store(self.snapshot_layout(0).bucket).await.doing("open the snapshot store")
    }
}
