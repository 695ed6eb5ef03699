//! Puts Postgres back at the start of the streams, and watches it catch up. The reading is any projector's work, so a
//! rebuild that is interrupted is finished by the next one that runs.

use cronjet_bus::{Bus, Installation, Stream, StreamState};
use cronjet_events::{Partition, Timestamp};
use cronjet_store::{Gap, Replay, Store};

use crate::Error;
use crate::source::{self, Source};

/// What becomes of the history in Postgres that the streams no longer hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OldHistory {
    /// It stays. Where it cannot, the rebuild is refused.
    Keep,
    /// It goes.
    Discard,
}

/// Why a rebuild did not begin. Nothing has changed.
#[derive(Debug, thiserror::Error)]
pub enum RebuildError {
    /// Only [`OldHistory::Discard`] can go on, for this reason.
    #[error("{0}")]
    WouldLose(String),
    /// NATS failed.
    #[error(transparent)]
    Bus(#[from] cronjet_bus::Error),
    /// Postgres failed.
    #[error(transparent)]
    Store(#[from] cronjet_store::Error),
    /// A stream could not be checked.
    #[error(transparent)]
    Check(Error),
}

/// A rebuild that has begun.
pub struct Rebuild {
    store: Store,
    targets: Vec<Target>,
    /// Whether tables were damaged, and have been made anew.
    pub has_repaired: bool,
}

/// A stream as it stood when the rebuild began.
struct Target {
    stream: Stream,
    name: String,
    state: StreamState,
}

/// How many of the messages that the streams held at the beginning are in Postgres.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Headway {
    /// Those that are.
    pub done: u64,
    /// All of them.
    pub total: u64,
    /// Whether every stream has been followed to where it ended.
    pub is_complete: bool,
}

/// Something that the streams could not give.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shortfall {
    /// History that Postgres lacks too.
    Missing(Gap),
    /// A journal's history before this time is what Postgres already held.
    Kept(Partition, Timestamp),
    /// The logs before this time have aged out.
    Logs(Timestamp),
}

impl Rebuild {
    /// Resets the database, all or nothing. A projector must then run, here or on any node.
    pub async fn begin(
        bus: &Bus,
        installation: Installation,
        store: Store,
        old_history: OldHistory,
    ) -> Result<Self, RebuildError> {
        let mut reset = store.begin_reset().await?;
        if let (OldHistory::Keep, Some(stream)) = (old_history, source::stranger(bus, reset.streams())) {
            return Err(RebuildError::WouldLose(format!(
                "Postgres follows the stream {stream}, which has another prefix"
            )));
        }
        let (mut targets, mut first_log) = (Vec::new(), 0);
        for stream in source::streams(installation) {
            let target = Target { stream, name: bus.stream_name(stream), state: bus.state(stream).await? };
            let position = reset.position(&target.name).filter(|_| old_history == OldHistory::Keep);
            match (stream, target.divergence(bus, position).await?) {
                (Stream::Logs, None) => first_log = source::last_removed(&target.state) + 1,
                // The index of another stream of logs leads nowhere, so nothing is lost with it.
                (Stream::Logs, Some(_)) | (_, None) => {}
                (_, Some(divergence)) => return Err(RebuildError::WouldLose(divergence)),
            }
            targets.push(target);
        }
        match old_history {
            OldHistory::Discard => reset.discard_history().await?,
            OldHistory::Keep => reset.keep_history(first_log).await.map_err(|error| match error {
                cronjet_store::Error::Failed(cause) => {
                    RebuildError::WouldLose(format!("the history in Postgres cannot be carried over ({cause})"))
                }
                other => other.into(),
            })?,
        }
        let has_repaired = !reset.is_sound();
        reset.commit(targets.iter().map(Target::replay)).await?;
        Ok(Self { store, targets, has_repaired })
    }

    /// How far it has come.
    pub async fn headway(&self) -> cronjet_store::Result<Headway> {
        let positions = self.store.positions().await?;
        let mut headway = Headway { done: 0, total: 0, is_complete: true };
        for Target { name, state, .. } in &self.targets {
            let (position, removed) = (positions.get(name).copied().unwrap_or(0), source::last_removed(state));
            headway.done += position.min(state.last).saturating_sub(removed);
            headway.total += state.last - removed;
            headway.is_complete &= position >= state.last;
        }
        Ok(headway)
    }

    /// What a complete rebuild could not take from the streams.
    pub async fn shortfalls(&self) -> cronjet_store::Result<Vec<Shortfall>> {
        let gaps = self.store.gaps().await?;
        let trimmed = self.targets.iter().filter(|target| source::last_removed(&target.state) > 0);
        let others = trimmed.filter_map(|Target { stream, state, .. }| match *stream {
            Stream::Journal(partition) => {
                let is_all_missing =
                    |gap: &Gap| gap.partition == partition && gap.first == 1 && gap.last >= source::last_removed(state);
                (!gaps.iter().any(is_all_missing)).then(|| Shortfall::Kept(partition, source::held_since(state)))
            }
            Stream::Logs => Some(Shortfall::Logs(source::held_since(state))),
            _ => None,
        });
        Ok(gaps.iter().cloned().map(Shortfall::Missing).chain(others).collect())
    }
}

impl Target {
    /// How the stream differs from the one that Postgres followed to `position`, if it does.
    async fn divergence(
        &self,
        bus: &Bus,
        position: Option<cronjet_store::Position>,
    ) -> Result<Option<String>, RebuildError> {
        let Some(position) = position else { return Ok(None) };
        match (Source { stream: self.stream, name: self.name.clone(), position }).check_closely(bus, &self.state).await
        {
            Ok(()) => Ok(None),
            Err(Error::Recreated { stream, .. }) => {
                Ok(Some(format!("Postgres followed another stream named {stream}")))
            }
            Err(Error::Rewound { stream, .. }) => {
                Ok(Some(format!("Postgres holds messages that the stream {stream} has lost")))
            }
            Err(error) => Err(RebuildError::Check(error)),
        }
    }

    fn replay(&self) -> Replay {
        Replay { stream: self.name.clone(), created_at: self.state.created, last: self.state.last }
    }
}
