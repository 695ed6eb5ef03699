//! A snapshot is an object that never changes. A key of the meta bucket lists each partition's newest two.
//!
//! Only one that has been read back is listed, and the list only moves forward. So a replaced owner whose write lands
//! late can add an object that nobody reads, but cannot spoil one that a trim relied on.

use cronjet_events::Partition;

use crate::{Bus, Error, Result};

/// A stored snapshot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SnapshotRef {
    /// The last journal message that it covers.
    pub sequence: u64,
    partition: Partition,
}

impl SnapshotRef {
    fn name(self) -> String {
        format!("{}.{}", self.partition, self.sequence)
    }
}

/// A snapshot's contents, whole.
pub struct Snapshot {
    /// The last journal message that it covers.
    pub sequence: u64,
    /// Its lines.
    pub payload: Vec<u8>,
}

fn key(partition: Partition) -> String {
    format!("snapshots.{partition}")
}

impl Bus {
    /// A partition's snapshots, newest first.
    pub async fn snapshots(&self, partition: Partition) -> Result<Vec<SnapshotRef>> {
        let (listed, _): (Vec<u64>, _) = self.read_meta(&key(partition)).await?.unwrap_or_default();
        Ok(listed.into_iter().map(|sequence| SnapshotRef { sequence, partition }).collect())
    }

    /// Reads a snapshot. It fails if two newer ones have been saved since it was listed.
    pub async fn load_snapshot(&self, snapshot: &SnapshotRef) -> Result<Snapshot> {
        Ok(Snapshot { sequence: snapshot.sequence, payload: self.broker.get_object(&snapshot.name()).await? })
    }

    /// Stores a snapshot and reads it back. Gives the sequence of the one before it, if there is one: the journal may
    /// now be trimmed that far.
    pub async fn save_snapshot(
        &self,
        partition: Partition,
        Snapshot { sequence, payload }: Snapshot,
    ) -> Result<Option<u64>> {
        let (listed, revision): (Vec<u64>, _) = self.read_meta(&key(partition)).await?.unwrap_or_default();
        let (newest, new) = (listed.first().copied(), SnapshotRef { sequence, partition });
        if newest >= Some(sequence) {
            return Ok(None);
        }
        self.broker.put_object(&new.name(), payload).await?;
        self.load_snapshot(&new).await?;
        let list: Vec<u64> = [sequence].into_iter().chain(newest).collect();
        if !self.swap_meta(&key(partition), revision, &list).await? {
            return Err(Error::unavailable("list a snapshot", "another owner has listed one"));
        }
        self.sweep_snapshots(partition).await?;
        Ok(newest)
    }

    /// Removes what is left of a partition's earlier and failed snapshots. None of those can still be listed.
    pub async fn sweep_snapshots(&self, partition: Partition) -> Result<()> {
        let listed: Vec<u64> = self.snapshots(partition).await?.iter().map(|snapshot| snapshot.sequence).collect();
        let prefix = format!("{partition}.");
        let doomed = |name: &str| {
            let sequence = name.strip_prefix(&prefix).and_then(|sequence| sequence.parse().ok());
            sequence.is_some_and(|sequence: u64| Some(&sequence) < listed.first() && !listed.contains(&sequence))
        };
        self.broker.sweep_objects(&doomed).await
    }
}
