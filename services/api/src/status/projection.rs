//! How far Postgres has followed the streams.

use std::collections::HashMap;

use cronjet_bus::Stream;
use cronjet_events::Timestamp;
use cronjet_events::api::{GapStatus, ProjectionStatus};
use cronjet_store::Gap;
use futures_util::future::try_join_all;
use tokio::time::timeout;

use super::firing::ask_nats;
use super::{ANSWER_WITHIN, Inspector, Seen};

/// What Postgres says of itself.
pub(super) struct Stored {
    pub(super) positions: HashMap<String, u64>,
    pub(super) gaps: Vec<GapStatus>,
}

impl Inspector {
    pub(super) async fn stored(&self) -> Seen<Stored> {
        let store = self.history.store();
        let answers = timeout(ANSWER_WITHIN, async { tokio::try_join!(store.positions(), store.gaps()) }).await;
        let answers = answers.unwrap_or_else(|_| Err(cronjet_store::Error::Unavailable("it does not answer".into())));
        let (positions, gaps) = answers.map_err(|error| format!("{error}; runs and logs cannot be read meanwhile"))?;
        let describe =
            |Gap { partition, first, last, since, until }| GapStatus { partition, first, last, since, until };
        Ok(Stored { positions, gaps: gaps.into_iter().map(describe).collect() })
    }

    pub(super) async fn lags(&self, positions: &HashMap<String, u64>) -> Seen<Vec<ProjectionStatus>> {
        let streams = [Stream::Catalog, Stream::Logs].into_iter().chain(self.history.journals());
        let (now, lags) = ask_nats(&self.bus, try_join_all(streams.map(|stream| self.lag(stream, positions)))).await?;
        let age = |waiting: Timestamp| now.since(waiting).as_millis() as u64;
        Ok(lags.into_iter().map(|(lag, waiting)| ProjectionStatus { lag_ms: waiting.map_or(0, age), ..lag }).collect())
    }

    /// Also gives the time of the oldest message that waits.
    async fn lag(
        &self,
        stream: Stream,
        positions: &HashMap<String, u64>,
    ) -> cronjet_bus::Result<(ProjectionStatus, Option<Timestamp>)> {
        let name = self.bus.stream_name(stream);
        let projected = positions.get(&name).copied().unwrap_or(0);
        let waiting = self.bus.next_message(stream, ">", projected).await?.map(|message| message.time);
        let last = self.bus.state(stream).await?.last;
        Ok((ProjectionStatus { stream: name, last, projected, lag_ms: 0 }, waiting))
    }
}
