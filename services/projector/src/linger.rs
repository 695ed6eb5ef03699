//! When to commit. Waiting pays, because a run that finishes in the meantime is written once and not three times.

use std::time::Duration;

use tokio::time::Instant;

const SHORTEST: Duration = Duration::from_millis(12);
const LONGEST: Duration = Duration::from_millis(500);
/// About a hundred times what it costs to write an open run and remove it again.
const PER_OPEN_RUN: Duration = Duration::from_millis(1);
/// Commits that readers ask for may take one part of the time, against this many of rest.
const REST_PER_COMMIT: u32 = 3;
/// Under load a longer rest makes a longer commit, which would earn a longer rest again.
const LONGEST_REST: Duration = Duration::from_millis(50);
/// Bounds the memory of a batch, and the length of its transaction.
const BATCH_BYTES: usize = 32 << 20;

/// The clock of the batch that is being folded.
pub(crate) struct Linger {
    since: Option<Instant>,
    bytes: usize,
    is_awaited: bool,
    rested_at: Instant,
}

impl Linger {
    pub(crate) fn new(now: Instant) -> Self {
        Self { since: None, bytes: 0, is_awaited: false, rested_at: now }
    }

    pub(crate) fn folded(&mut self, bytes: usize, now: Instant) {
        self.since.get_or_insert(now);
        self.bytes += bytes;
    }

    /// A reader waits. Its plea may overtake the message that it waits for, so it holds until the next commit.
    pub(crate) fn awaited(&mut self) {
        self.is_awaited = true;
    }

    pub(crate) fn handed_over(&mut self) {
        *self = Self::new(self.rested_at);
    }

    pub(crate) fn committed(&mut self, took: Duration, now: Instant) {
        self.rested_at = now + LONGEST_REST.min(took * REST_PER_COMMIT);
    }

    pub(crate) fn is_full(&self) -> bool {
        self.bytes >= BATCH_BYTES
    }

    /// When to commit a batch that would write this many open runs. An empty one is never due.
    pub(crate) fn due(&self, open_runs: usize) -> Option<Instant> {
        let since = self.since?;
        let wait =
            if self.is_full() { Duration::ZERO } else { (SHORTEST + PER_OPEN_RUN * open_runs as u32).min(LONGEST) };
        Some(if self.is_awaited { self.rested_at.min(since + wait) } else { since + wait })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_longer_for_many_open_runs_until_the_batch_is_full() {
        let now = Instant::now();
        let mut linger = Linger::new(now);
        assert_eq!(linger.due(0), None);
        linger.folded(100, now);
        assert_eq!(linger.due(0), Some(now + SHORTEST));
        assert_eq!(linger.due(20_000), Some(now + LONGEST));
        linger.folded(BATCH_BYTES, now + LONGEST / 2);
        assert_eq!(linger.due(20_000), Some(now));
    }

    #[test]
    fn a_plea_is_met_at_once_but_a_flood_of_them_leaves_rest() {
        let now = Instant::now();
        let mut linger = Linger::new(now);
        linger.awaited();
        linger.folded(100, now);
        assert_eq!(linger.due(20_000), Some(now));

        let took = Duration::from_millis(10);
        linger.handed_over();
        linger.committed(took, now);
        linger.awaited();
        linger.folded(100, now);
        assert_eq!(linger.due(20_000), Some(now + took * REST_PER_COMMIT));
        assert_eq!(linger.due(0), Some(now + SHORTEST));
        linger.committed(LONGEST, now);
        assert_eq!(linger.due(20_000), Some(now + LONGEST_REST));
    }
}
