//! Each partition has two places for a snapshot, and a new one replaces the older.

use cronjet_events::Partition;

use crate::error::Doing;
use crate::{Bus, Error, Object, Result};

/// A stored snapshot.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SnapshotRef {
    /// The last journal message that it covers.
    pub sequence: u64,
    name: String,
}

/// A snapshot's contents, whole.
pub struct Snapshot {
    /// The last journal message that it covers.
    pub sequence: u64,
    /// Its lines.
    pub payload: Vec<u8>,
}

fn names(partition: Partition) -> [String; 2] {
    ["a", "b"].map(|place| format!("{partition}.{place}"))
}

impl Bus {
    /// A partition's snapshots, newest first.
    pub async fn snapshots(&self, partition: Partition) -> Result<Vec<SnapshotRef>> {
        let mut found = Vec::new();
        for name in names(partition) {
            let sequence = self.broker.object_label(&name).await?.and_then(|label| label.parse().ok());
            found.extend(sequence.map(|sequence| SnapshotRef { sequence, name }));
        }
        found.sort_by(|a, b| b.cmp(a));
        Ok(found)
    }

    /// Reads a snapshot, or the one that has since taken its place.
    pub async fn load_snapshot(&self, snapshot: &SnapshotRef) -> Result<Snapshot> {
        let Object { label, payload } = self.broker.get_object(&snapshot.name).await?;
        Ok(Snapshot { sequence: label.parse().doing(format_args!("label the snapshot {}", snapshot.name))?, payload })
    }

    /// Stores a snapshot and reads it back. Gives the sequence of the one before it, if there is one: the journal may
    /// now be trimmed that far.
    pub async fn save_snapshot(
        &self,
        partition: Partition,
        Snapshot { sequence, payload }: Snapshot,
    ) -> Result<Option<u64>> {
        let newest = self.snapshots(partition).await?.into_iter().next();
        if newest.as_ref().is_some_and(|newest| newest.sequence >= sequence) {
            return Ok(None);
        }
        let [first, second] = names(partition);
        let name = if newest.as_ref().is_some_and(|newest| newest.name == first) { second } else { first };
        self.broker.put_object(&name, Object { label: sequence.to_string(), payload }).await?;
        if self.load_snapshot(&SnapshotRef { sequence, name }).await?.sequence != sequence {
            return Err(Error::unavailable("read a snapshot back", "another is in its place"));
        }
        Ok(newest.map(|newest| newest.sequence))
    }
}
