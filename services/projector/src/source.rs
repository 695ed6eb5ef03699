//! The streams that are projected, and the checks that each is still the one that Postgres follows.

use cronjet_bus::{Bus, Installation, Stream, StreamState};
use cronjet_events::Timestamp;
use cronjet_store::{Position, Writer};

use crate::error::{Error, Result};

/// A stream, and how far it is read.
#[derive(Clone)]
pub(crate) struct Source {
    pub(crate) stream: Stream,
    pub(crate) name: String,
    pub(crate) position: Position,
}

pub(crate) fn streams(installation: Installation) -> impl Iterator<Item = Stream> {
    [Stream::Catalog, Stream::Logs].into_iter().chain((0..installation.partitions).map(Stream::Journal))
}

/// The last sequence that has left the front of a stream, or 0.
pub(crate) fn last_removed(state: &StreamState) -> u64 {
    state.first.checked_sub(1).unwrap_or(state.last)
}

/// The time before which a stream holds nothing.
pub(crate) fn held_since(state: &StreamState) -> Timestamp {
    if last_removed(state) < state.last { state.first_time } else { Timestamp::now() }
}

/// A stream of another installation, if those are what Postgres follows. CATALOG is always the first that it does.
pub(crate) fn stranger<'a>(bus: &Bus, followed: impl Iterator<Item = &'a str>) -> Option<String> {
    let followed: Vec<_> = followed.collect();
    let is_ours = followed.contains(&bus.stream_name(Stream::Catalog).as_str());
    followed.into_iter().min().filter(|_| !is_ours).map(Into::into)
}

impl Source {
    /// Finds where Postgres stands in `stream`, and checks that reading may go on from there.
    pub(crate) async fn resume(bus: &Bus, writer: &mut Writer, stream: Stream) -> Result<(Self, StreamState)> {
        let (name, state) = (bus.stream_name(stream), bus.state(stream).await?);
        let source = Self { stream, position: writer.position(&name, state.created).await?, name };
        source.check_closely(bus, &state).await?;
        Ok((source, state))
    }

    /// Like [`check`](Self::check), but also sees a stream that was rewound and has grown past the position again.
    pub(crate) async fn check_closely(&self, bus: &Bus, state: &StreamState) -> Result<()> {
        self.check(state)?;
        if let Some(stored_at) = self.position.stored_at
            && bus.message(self.stream, self.position.sequence).await?.is_some_and(|last| last.time != stored_at)
        {
            return Err(self.rewound());
        }
        Ok(())
    }

    /// Checks a `state` that was read after the position was.
    pub(crate) fn check(&self, state: &StreamState) -> Result<()> {
        let expected = self.position.stream_created_at;
        if state.created != expected {
            return Err(Error::Recreated { stream: self.name.clone(), expected, found: state.created });
        }
        if state.last < self.position.sequence { Err(self.rewound()) } else { Ok(()) }
    }

    /// The last sequence that was trimmed away, if that is past the position.
    pub(crate) fn trimmed_through(&self, state: &StreamState) -> Option<u64> {
        Some(last_removed(state)).filter(|trimmed| *trimmed > self.position.sequence)
    }

    fn rewound(&self) -> Error {
        Error::Rewound { stream: self.name.clone(), sequence: self.position.sequence }
    }
}
