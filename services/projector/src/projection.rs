//! Follows the streams, folds their messages into a batch, and hands that over when it is due.

use std::convert::Infallible;
use std::mem;
use std::pin::pin;

use cronjet_bus::{Bus, Stored, Stream, read_catalog, read_journal};
use cronjet_events::Timestamp;
use cronjet_store::{Changes, Gap};
use futures_util::{StreamExt, stream};
use tokio::time::{Instant, sleep_until};

use crate::committer::Committer;
use crate::error::{Error, Result};
use crate::linger::Linger;
use crate::source::Source;
use crate::{fold, restore};

/// A larger message takes so long to decode that the other roles of this process get a turn after it.
const YIELD_BYTES: usize = 16 * 1024;

pub(crate) struct Projection<'a> {
    bus: &'a Bus,
    /// The connection to NATS on which the sources were checked.
    connection: u64,
    sources: Vec<Source>,
    batch: Changes,
    linger: Linger,
    committer: Committer,
}

impl<'a> Projection<'a> {
    pub(crate) fn new(bus: &'a Bus, connection: u64, sources: Vec<Source>, committer: Committer) -> Self {
        Self { bus, connection, sources, batch: Changes::default(), linger: Linger::new(Instant::now()), committer }
    }

    pub(crate) fn sources(&self) -> &[Source] {
        &self.sources
    }

    pub(crate) async fn follow(mut self) -> Result<Infallible> {
        let mut pleas = self.bus.subscribe(self.bus.subjects().flush()).await?;
        let mut messages = stream::select_all(self.sources.iter().enumerate().map(|(index, source)| {
            let follower = self.bus.follow(source.stream, None, source.position.sequence);
            stream::unfold(
                follower,
                move |mut follower| async move { Some(((index, follower.next().await), follower)) },
            )
            .boxed()
        }));
        let mut alarm = pin!(sleep_until(Instant::now()));
        loop {
            let open_runs = self.batch.opened.len() + self.batch.progressed.len();
            let due = self.linger.due(open_runs).filter(|_| !self.committer.is_busy());
            match due {
                Some(due) if due <= Instant::now() => {
                    self.hand_over()?;
                    continue;
                }
                Some(due) if due != alarm.deadline() => alarm.as_mut().reset(due),
                _ => {}
            }
            tokio::select! {
                Some((source, message)) = messages.next(), if !self.linger.is_full() => {
                    self.take(source, message).await?;
                }
                Some(_) = pleas.next() => self.linger.awaited(),
                took = self.committer.outcome() => self.linger.committed(took?, Instant::now()),
                () = &mut alarm, if due.is_some() => {}
            }
        }
    }

    async fn take(&mut self, source: usize, message: Stored) -> Result<()> {
        if message.sequence > self.sources[source].position.sequence + 1 {
            self.jump(source, message.sequence - 1, message.time).await?;
        }
        if let Err(unreadable) = self.fold(source, &message) {
            self.settle().await?;
            return Err(unreadable);
        }
        self.advance(source, message.sequence, Some(message.time));
        self.linger.folded(message.payload.len(), Instant::now());
        if message.payload.len() > YIELD_BYTES {
            tokio::task::yield_now().await;
        }
        Ok(())
    }

    fn fold(&mut self, source: usize, message: &Stored) -> Result<()> {
        let Source { stream, position, .. } = self.sources[source];
        match stream {
            Stream::Journal(partition) => {
                let events = read_journal(message)?.unwrap_or_default();
                fold::fold_journal(&mut self.batch, partition, events, message.sequence <= position.snapshot_sequence);
            }
            Stream::Catalog => {
                if let Some(entry) = read_catalog(self.bus.subjects(), message)? {
                    fold::catalog(&mut self.batch, entry);
                }
            }
            _ => fold::logs(&mut self.batch, message),
        }
        Ok(())
    }

    /// Moves past the messages up to `through`, which are gone. The next was stored at `until`.
    ///
    /// In a journal, the gap, the snapshot's open runs and the new position are one transaction.
    pub(crate) async fn jump(&mut self, source: usize, through: u64, until: Timestamp) -> Result<()> {
        self.settle().await?;
        let Source { stream, position, .. } = self.sources[source];
        if let Stream::Journal(partition) = stream {
            let first = position.sequence.max(position.kept_through) + 1;
            let since = position.stored_at.filter(|_| first == position.sequence + 1);
            let gap = Gap { partition, first, last: through, since, until };
            let restored = restore::from_snapshot(self.bus, partition, through).await?;
            let remedy = match restored {
                Some(_) => "open runs come from a snapshot",
                None => "with no snapshot, runs that were open show again when they finish",
            };
            if first <= through {
                tracing::warn!(partition, first, through, "history is missing, as the journal was trimmed; {remedy}");
            }
            let restored = restored.unwrap_or_default();
            self.sources[source].position.snapshot_sequence = restored.sequence;
            self.batch = Changes { gaps: vec![gap], ..restored.changes };
        }
        self.advance(source, through, None);
        self.settle().await
    }

    fn advance(&mut self, source: usize, sequence: u64, stored_at: Option<Timestamp>) {
        let Source { name, position, .. } = &mut self.sources[source];
        (position.sequence, position.stored_at) = (sequence, stored_at);
        self.batch.positions.insert(name.clone(), *position);
    }

    fn hand_over(&mut self) -> Result<()> {
        // A server that came back may have lost messages, and given their sequences to others.
        if self.bus.broker().server().connections != self.connection {
            return Err(Error::Interrupted("the connection to NATS was broken"));
        }
        self.committer.begin(mem::take(&mut self.batch));
        self.linger.handed_over();
        Ok(())
    }

    /// Waits until all that is folded is committed.
    async fn settle(&mut self) -> Result<()> {
        if self.committer.is_busy() {
            self.committer.outcome().await?;
        }
        if !self.batch.positions.is_empty() {
            self.hand_over()?;
            self.committer.outcome().await?;
        }
        Ok(())
    }
}
