//! Rebuilds a partition's state from its newest readable snapshot and the journal after it.

use std::time::Duration;

use cronjet_bus::{Bus, Error, Result, Stream, read_journal};
use cronjet_engine::{Engine, State};
use cronjet_events::Partition;
use cronjet_events::journal::Positions;
use cronjet_events::lines::StoredError;
use tokio::time::timeout;

use crate::Shared;

const SILENCE: Duration = Duration::from_secs(10);

pub(super) struct Loaded {
    pub(super) engine: Engine,
    /// The last message of the journal.
    pub(super) sequence: u64,
    pub(super) tail_bytes: usize,
    pub(super) snapshot_bytes: usize,
}

pub(super) async fn load(shared: &Shared, partition: Partition) -> Result<Loaded> {
    let bus = &shared.bus;
    let (mut state, mut sequence, snapshot_bytes) = restore(bus, partition).await?;
    let tail_bytes = fold_tail(bus, partition, &mut state, &mut sequence).await?;
    let input_ends = Positions {
        catalog: bus.last_sequence(Stream::Catalog, &bus.subjects().jobs(partition, "*")).await?,
        reports: bus.last_sequence(Stream::Reports, &bus.subjects().report("*", partition)).await?,
    };
    for (stream, covered) in [(Stream::Catalog, state.covers().catalog), (Stream::Reports, state.covers().reports)] {
        check_not_rewound(bus, stream, covered, bus.state(stream).await?.last)?;
    }
    let (node, now) = (shared.node, shared.clock.now());
    let engine = bus.compute(move || Engine::new(partition, node, state, input_ends, now)).await;
    Ok(Loaded { engine, sequence, tail_bytes, snapshot_bytes })
}

async fn restore(bus: &Bus, partition: Partition) -> Result<(State, u64, usize)> {
    for stored in bus.snapshots(partition).await? {
        let what = format!("the snapshot of partition {partition} at {}", stored.sequence);
        let restored = match bus.load_snapshot(&stored).await {
            Ok(snapshot) => bus
                .compute(move || Ok((State::restore(&snapshot.payload)?, snapshot.sequence, snapshot.payload.len())))
                .await
                .map_err(|cause| Error::Unreadable { what, cause }),
            Err(error) => Err(error),
        };
        match restored {
            Ok(_) | Err(Error::Unreadable { cause: StoredError::UnknownFormat(_), .. }) => return restored,
            Err(error) => tracing::warn!(%error, "starting from further back"),
        }
    }
    Ok((State::default(), 0, 0))
}

async fn fold_tail(bus: &Bus, partition: Partition, state: &mut State, sequence: &mut u64) -> Result<usize> {
    let stream = Stream::Journal(partition);
    let name = bus.stream_name(stream);
    let missing =
        |sequence| Error::Unfit(format!("{name} lacks message {sequence}, which no readable snapshot covers"));
    let (mut follower, mut bytes) = (bus.follow(stream, None, *sequence), 0);
    // The owner before may still have been writing while this one read.
    loop {
        let held = bus.state(stream).await?;
        check_not_rewound(bus, stream, *sequence, held.last)?;
        if held.last == *sequence {
            return Ok(bytes);
        } else if held.first > *sequence + 1 {
            return Err(missing(*sequence + 1));
        }
        while *sequence < held.last {
            let silent = |_| Error::Unavailable { action: format!("deliver {name}"), cause: "no answer".into() };
            let message = timeout(SILENCE, follower.next()).await.map_err(silent)?;
            if message.sequence != *sequence + 1 {
                return Err(missing(*sequence + 1));
            }
            state.fold(read_journal(&message)?.unwrap_or_default());
            (*sequence, bytes) = (message.sequence, bytes + message.payload.len());
        }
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
