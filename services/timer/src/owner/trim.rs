//! Removes the front of a journal.

use cronjet_bus::{Bus, Result, Stream, StreamState};
use cronjet_events::{Partition, Timestamp};

use crate::Shared;

/// Trims what retention no longer wants, but nothing after the sequence `snapshot`.
pub(super) async fn trim(shared: &Shared, partition: Partition, snapshot: u64) -> Result<()> {
    let (bus, stream) = (&shared.bus, Stream::Journal(partition));
    let journal = bus.state(stream).await?;
    let cutoff = shared.clock.now().wall - shared.journals.max_age;
    let aged =
        if journal.first_time < cutoff { last_before(bus, stream, cutoff, journal.first, snapshot).await? } else { 0 };
    let projected = bus.projected(partition).await?;
    let through = choose(&journal, shared.journals.max_bytes, aged, projected).min(snapshot);
    if through < journal.first {
        return Ok(());
    }
    if through > projected {
        tracing::error!(
            through,
            projected,
            "the journal is full, so history that Postgres lacks is dropped: is a projector running?"
        );
    }
    tracing::debug!(through, "trimming the journal");
    bus.purge(stream, None, through).await
}

/// Makes room in a full NATS by trimming all that both Postgres and the older snapshot have.
pub(super) async fn make_room(bus: &Bus, partition: Partition) -> Result<()> {
    bus.sweep_snapshots(partition).await?;
    let Some(older) = bus.snapshots(partition).await?.into_iter().nth(1) else { return Ok(()) };
    let (stream, through) = (Stream::Journal(partition), older.sequence.min(bus.projected(partition).await?));
    if through >= bus.state(stream).await?.first {
        tracing::warn!(through, "NATS is full, so the journal is trimmed as far as Postgres has it");
        bus.purge(stream, None, through).await?;
    }
    Ok(())
}

/// The last sequence to remove, where those up to `aged` are too old and Postgres has those up to `projected`.
fn choose(journal: &StreamState, max_bytes: u64, aged: u64, projected: u64) -> u64 {
    let messages = u128::from((journal.last + 1).saturating_sub(journal.first));
    let to_fit = |bytes: u64| {
        let kept = (messages * u128::from(bytes) / u128::from(journal.bytes.max(1))).min(messages);
        journal.last.saturating_sub(kept as u64)
    };
    aged.max(to_fit(max_bytes / 4 * 3)).min(projected).max(to_fit(max_bytes))
}

/// The last sequence from `old` to `limit` that was stored before `cutoff`, as `old` was.
async fn last_before(bus: &Bus, stream: Stream, cutoff: Timestamp, mut old: u64, mut limit: u64) -> Result<u64> {
    while old < limit {
        let middle = old + (limit - old).div_ceil(2);
        match bus.message(stream, middle).await? {
            Some(message) if message.time >= cutoff => limit = middle - 1,
            _ => old = middle,
        }
    }
    Ok(old)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Messages 101 to 200, of 10 bytes each.
    const JOURNAL: StreamState =
        StreamState { created: Timestamp::EPOCH, first: 101, first_time: Timestamp::EPOCH, last: 200, bytes: 1000 };

    #[test]
    fn age_never_trims_past_the_projector() {
        assert_eq!(choose(&JOURNAL, 10_000, 0, 200), 100);
        assert_eq!(choose(&JOURNAL, 10_000, 150, 200), 150);
        assert_eq!(choose(&JOURNAL, 10_000, 150, 120), 120);
    }

    #[test]
    fn size_trims_past_the_projector_only_over_the_cap() {
        assert_eq!(choose(&JOURNAL, 1000, 0, 200), 125);
        assert_eq!(choose(&JOURNAL, 1000, 0, 110), 110);
        assert_eq!(choose(&JOURNAL, 800, 0, 110), 120);
    }
}
