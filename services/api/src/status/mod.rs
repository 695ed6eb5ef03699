//! How the installation stands. Each part is asked by itself, so that one which is down hides no other.

mod executors;
mod firing;
mod projection;
mod timers;
mod verdict;

use std::sync::Arc;
use std::time::Duration;

use cronjet_bus::{Bus, Installation};
use cronjet_events::api::{Durability, NatsStatus, PostgresStatus, Status};
pub(crate) use firing::Firing;
use firing::Look;
use tokio::sync::watch;

use crate::history::History;

const ANSWER_WITHIN: Duration = Duration::from_secs(3);

/// What was seen, or why it could not be.
type Seen<T> = Result<T, String>;

pub(crate) struct Inspector {
    bus: Bus,
    installation: Installation,
    history: History,
    durability: watch::Receiver<Durability>,
    pub(crate) firing: Arc<Firing>,
}

impl Inspector {
    pub(crate) fn new(
        bus: Bus,
        installation: Installation,
        history: History,
        durability: watch::Receiver<Durability>,
    ) -> Self {
        let firing = Arc::new(Firing::new(bus.clone(), installation));
        Self { bus, installation, history, durability, firing }
    }

    pub(crate) async fn status(&self) -> Status {
        let (Look { timers, mut problems }, executors, stored) =
            tokio::join!(self.firing.look(), self.executors(), self.stored());
        let reachable = timers.is_some();
        let lags = match &stored {
            Ok(stored) if reachable => self.lags(&stored.positions).await,
            _ => Ok(Vec::new()),
        };
        let other_nats_failure = executors.as_ref().err().or(lags.as_ref().err()).filter(|_| reachable);
        problems.extend(other_nats_failure.into_iter().chain(stored.as_ref().err()).cloned());
        let nats = NatsStatus {
            reachable,
            version: self.bus.broker().server().version,
            durability: *self.durability.borrow(),
            replicas: self.installation.replicas,
        };
        let (postgres, timers) = (PostgresStatus { reachable: stored.is_ok() }, timers.unwrap_or_default());
        verdict::judge(Status {
            healthy: false,
            problems,
            warnings: Vec::new(),
            version: env!("CARGO_PKG_VERSION").into(),
            nats,
            postgres,
            partitions: timers.partitions,
            nodes: timers.nodes,
            executors: executors.unwrap_or_default(),
            projection: lags.unwrap_or_default(),
            gaps: stored.map(|stored| stored.gaps).unwrap_or_default(),
        })
    }
}
