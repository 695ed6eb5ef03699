//! The streams that are projected, and the checks that each is still the one that Postgres follows.

use cronjet_bus::{Bus, Installation, Stream, StreamState};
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

impl Source {
    /// Finds where Postgres stands in `stream`, and checks that reading may go on from there.
    pub(crate) async fn resume(bus: &Bus, writer: &mut Writer, stream: Stream) -> Result<(Self, StreamState)> {
        let (name, state) = (bus.stream_name(stream), bus.state(stream).await?);
        let source = Self { stream, position: writer.position(&name, state.created).await?, name };
        source.check(&state)?;
        // A stream that was rewound may since have grown past the position again.
        if let Some(stored_at) = source.position.stored_at
            && bus.message(stream, source.position.sequence).await?.is_some_and(|last| last.time != stored_at)
        {
            return Err(source.rewound());
        }
        Ok((source, state))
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
        Some(state.first.checked_sub(1).unwrap_or(state.last)).filter(|trimmed| *trimmed > self.position.sequence)
    }

    fn rewound(&self) -> Error {
        Error::Rewound { stream: self.name.clone(), sequence: self.position.sequence }
    }
}
