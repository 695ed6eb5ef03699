//! Reads from Postgres that show every write acknowledged before them, or else say that they may not.

use std::time::Duration;

use axum::Json;
use axum::response::{IntoResponse, Response};
use cronjet_bus::{Bus, Installation, Stream, StreamState};
use cronjet_events::RunId;
use cronjet_events::api::{ProblemCode, RunDetail, STALE_HEADER};
use cronjet_store::Store;
use futures_util::future::try_join_all;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use crate::problem::{Answer, Refusal};

const CATCH_UP_WITHIN: Duration = Duration::from_secs(2);
const FIRST_POLL: Duration = Duration::from_millis(2);
const SLOWEST_POLL: Duration = Duration::from_millis(50);
const QUERY_WITHIN: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(crate) struct History {
    bus: Bus,
    installation: Installation,
    store: Store,
}

/// What was read from Postgres.
pub(crate) struct Read<T> {
    pub(crate) value: T,
    /// Whether the projector was not seen to have caught up first.
    pub(crate) stale: bool,
}

impl<T> Read<T> {
    pub(crate) fn map<U>(self, convert: impl FnOnce(T) -> U) -> Read<U> {
        Read { value: convert(self.value), stale: self.stale }
    }
}

impl<T: serde::Serialize> IntoResponse for Read<T> {
    fn into_response(self) -> Response {
        (self.stale.then_some([(STALE_HEADER, "true")]), Json(self.value)).into_response()
    }
}

impl History {
    pub(crate) fn new(bus: Bus, installation: Installation, store: Store) -> Self {
        Self { bus, installation, store }
    }

    pub(crate) fn store(&self) -> &Store {
        &self.store
    }

    pub(crate) fn journals(&self) -> impl Iterator<Item = Stream> + use<> {
        (0..self.installation.partitions).map(Stream::Journal)
    }

    /// The journal that holds a run, if any can.
    pub(crate) fn journal_of(&self, id: RunId) -> Answer<Stream> {
        let exists = id.partition() < self.installation.partitions;
        exists.then_some(Stream::Journal(id.partition())).ok_or_else(|| Refusal::no_such_run(id))
    }

    /// Runs `query` once Postgres holds all that `streams` hold now, or when that takes too long.
    pub(crate) async fn read<T>(
        &self,
        streams: &[Stream],
        query: impl Future<Output = cronjet_store::Result<T>>,
    ) -> Answer<Read<T>> {
        let caught_up = self.catch_up(streams).await?;
        let value = bounded(query).await?;
        let Some(passes) = caught_up else { return Ok(Read { value, stale: true }) };
        // A rebuild that began in between may have taken rows from under the query.
        let marks = bounded(self.store.marks()).await?;
        let stale = passes.iter().any(|(name, pass)| marks.get(name).is_none_or(|mark| mark.pass != *pass));
        Ok(Read { value, stale })
    }

    /// A run that exists.
    pub(crate) async fn run(&self, id: RunId) -> Answer<Read<RunDetail>> {
        self.of_run(id, &[], self.store.run(id)).await
    }

    /// What `query` finds of a run that exists. `also` names the other streams that Postgres must have caught up with.
    pub(crate) async fn of_run<T>(
        &self,
        id: RunId,
        also: &[Stream],
        query: impl Future<Output = cronjet_store::Result<Option<T>>>,
    ) -> Answer<Read<T>> {
        match self.read(&[&[self.journal_of(id)?], also].concat(), query).await? {
            Read { value: Some(value), stale } => Ok(Read { value, stale }),
            Read { stale: false, .. } => Err(Refusal::no_such_run(id)),
            Read { stale: true, .. } => Err(Refusal::unavailable(format!(
                "run {id} is not in history, but history is behind: try again, or see `cronjet status`"
            ))),
        }
    }

    /// The pass in which Postgres has caught up with each stream that holds anything, or `None` if it does not in time.
    async fn catch_up(&self, streams: &[Stream]) -> Answer<Option<Vec<(String, u64)>>> {
        let deadline = Instant::now() + CATCH_UP_WITHIN;
        let Ok(Some(targets)) = timeout_at(deadline, self.targets(streams)).await else { return Ok(None) };
        let mut pause = FIRST_POLL;
        loop {
            let marks = bounded(self.store.marks()).await?;
            let reached = |(name, target): &(String, u64)| {
                marks.get(name).filter(|mark| mark.sequence >= *target).map(|mark| (name.clone(), mark.pass))
            };
            if let Some(passes) = targets.iter().filter(|(_, target)| *target > 0).map(reached).collect() {
                return Ok(Some(passes));
            }
            let plea = self.bus.tell(self.bus.subjects().flush(), Vec::new());
            if Instant::now() >= deadline || timeout_at(deadline, plea).await.is_err() {
                tracing::debug!(?streams, "answering from a history that is behind");
                return Ok(None);
            }
            sleep(pause).await;
            pause = (pause * 3 / 2).min(SLOWEST_POLL);
        }
    }

    /// The name of each stream and the sequence to wait for, or `None` while NATS is away.
    async fn targets(&self, streams: &[Stream]) -> Option<Vec<(String, u64)>> {
        if !self.bus.broker().server().connected {
            return None;
        }
        let states = try_join_all(streams.iter().map(|stream| self.bus.state(*stream))).await.ok()?;
        Some(streams.iter().map(|stream| self.bus.stream_name(*stream)).zip(states.iter().map(newest_held)).collect())
    }
}

/// The sequence of a stream's newest message, or 0 if it holds none: nobody can catch up with what is gone.
fn newest_held(state: &StreamState) -> u64 {
    if (1..=state.last).contains(&state.first) { state.last } else { 0 }
}

/// Runs a query, which a frozen Postgres would otherwise hold for ever.
async fn bounded<T>(query: impl Future<Output = cronjet_store::Result<T>>) -> Answer<T> {
    let silence = |_| cronjet_store::Error::Unavailable("it did not answer in time".into());
    timeout(QUERY_WITHIN, query).await.map_err(silence).flatten().map_err(|error| {
        let code = if error.is_passing() { ProblemCode::Unavailable } else { ProblemCode::Internal };
        Refusal::new(code, format!("{error}; firing does not depend on it, and history will catch up"))
    })
}
