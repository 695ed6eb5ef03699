//! Rebuilds a partition's state from its newest readable snapshot and the journal after it.

use std::time::Duration;

use cronjet_bus::{Bus, Error, Follower, Result, Stored, Stream, read_journal};
use cronjet_engine::{Engine, State, Successor};
use cronjet_events::Partition;
use cronjet_events::journal::{Event, Positions};
use cronjet_events::lines::StoredError;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::Shared;

const SILENCE: Duration = Duration::from_secs(10);

/// How far a journal has been read.
#[derive(Clone, Copy, Default)]
pub(super) struct Read {
    pub(super) sequence: u64,
    /// The size of the snapshot that reading began with, and of the messages since.
    pub(super) snapshot_bytes: usize,
    pub(super) tail_bytes: usize,
}

/// A partition that is loaded, but not yet owned.
pub(super) struct Standby {
    successor: Successor,
    tail: Tail,
}

impl Standby {
    pub(super) async fn load(bus: &Bus, partition: Partition) -> Result<Self> {
        let (mut state, read) = restore(bus, partition).await?;
        let follower = bus.follow(Stream::Journal(partition), None, read.sequence);
        let mut tail = Tail { bus: bus.clone(), partition, follower, read };
        tail.read_to_end(|events| state.fold(events)).await?;
        Ok(Self { successor: bus.compute(|| Successor::new(state)).await, tail })
    }

    /// Keeps up with the present owner until `turn`.
    pub(super) async fn follow_until(&mut self, turn: &CancellationToken) -> Result<()> {
        while let Some(message) = turn.run_until_cancelled(self.tail.follower.next()).await {
            self.successor.fold(self.tail.accept(&message)?);
        }
        Ok(())
    }

    pub(super) async fn take_over(self, shared: &Shared) -> Result<(Engine, Read)> {
        let Self { mut successor, mut tail } = self;
        // The owner before may still have been writing while this one read.
        while tail.read_to_end(|events| successor.fold(events)).await? {}
        let (bus, partition, covered) = (&shared.bus, tail.partition, successor.state().covers());
        let end = async |stream, filter: String, covered| {
            check_not_rewound(bus, stream, covered, bus.state(stream).await?.last)?;
            bus.last_sequence(stream, &filter).await
        };
        let (catalog, reports) = futures_util::future::try_join(
            end(Stream::Catalog, bus.subjects().jobs(partition, "*"), covered.catalog),
            end(Stream::Reports, bus.subjects().report("*", partition), covered.reports),
        )
        .await?;
        let (node, now) = (shared.node, shared.clock.now());
        let engine =
            bus.compute(move || Engine::new(partition, node, successor, Positions { catalog, reports }, now)).await;
        Ok((engine, tail.read))
    }
}

async fn restore(bus: &Bus, partition: Partition) -> Result<(State, Read)> {
    for stored in bus.snapshots(partition).await? {
        let what = format!("the snapshot of partition {partition} at {}", stored.sequence);
        let restored = async {
            let snapshot = bus.load_snapshot(&stored).await?;
            let read = Read { sequence: snapshot.sequence, snapshot_bytes: snapshot.payload.len(), tail_bytes: 0 };
            let state = bus.compute(move || State::restore(&snapshot.payload)).await;
            Ok((state.map_err(|cause| Error::Unreadable { what, cause })?, read))
        };
        match restored.await {
            restored @ (Ok(_) | Err(Error::Unreadable { cause: StoredError::UnknownFormat(_), .. })) => {
                return restored;
            }
            Err(error) => tracing::warn!(%error, "starting from further back"),
        }
    }
    Ok(Default::default())
}

/// The journal after a snapshot.
struct Tail {
    bus: Bus,
    partition: Partition,
    follower: Follower,
    read: Read,
}

impl Tail {
    /// Reads up to where the journal ends now, and says whether there was anything to read.
    async fn read_to_end(&mut self, mut fold: impl FnMut(Vec<Event>)) -> Result<bool> {
        let (stream, before) = (Stream::Journal(self.partition), self.read.sequence);
        let held = self.bus.state(stream).await?;
        check_not_rewound(&self.bus, stream, before, held.last)?;
        if held.first > held.last && before < held.last {
            return Err(self.missing());
        }
        while self.read.sequence < held.last {
            let Ok(message) = timeout(SILENCE, self.follower.next()).await else {
                let action = format!("deliver {}", self.bus.stream_name(stream));
                return Err(Error::Unavailable { action, cause: "no answer".into() });
            };
            fold(self.accept(&message)?);
        }
        Ok(before < held.last)
    }

    fn accept(&mut self, message: &Stored) -> Result<Vec<Event>> {
        if message.sequence != self.read.sequence + 1 {
            return Err(self.missing());
        }
        let events = read_journal(message)?.unwrap_or_default();
        (self.read.sequence, self.read.tail_bytes) = (message.sequence, self.read.tail_bytes + message.payload.len());
        Ok(events)
    }

    /// The owner may have saved a snapshot and trimmed since this reader began, so another try may well succeed.
    fn missing(&self) -> Error {
        let (name, sequence) = (self.bus.stream_name(Stream::Journal(self.partition)), self.read.sequence + 1);
        let cause = "it is gone, and the snapshot that was read does not cover it".into();
        Error::Unavailable { action: format!("deliver message {sequence} of {name}"), cause }
    }
}

fn check_not_rewound(bus: &Bus, stream: Stream, read: u64, last: u64) -> Result<()> {
    if read <= last {
        return Ok(());
    }
    let name = bus.stream_name(stream);
    Err(Error::Unfit(format!(
        "{name} ends at {last} but was once read to {read}: it was deleted or rewound, and must be restored"
    )))
}
