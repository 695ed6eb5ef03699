//! How the installation stands. Each part is asked by itself, so that one which is down hides no other.

mod presence;
mod projection;
mod verdict;

use std::time::Duration;

use cronjet_bus::{Bus, Installation};
use cronjet_events::Timestamp;
use cronjet_events::api::{Durability, NatsStatus, PostgresStatus, Status};
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout};

use crate::history::History;
use crate::problem::{Answer, Refusal};

const ANSWER_WITHIN: Duration = Duration::from_secs(3);
/// Anybody may ask for readiness, and each look costs NATS a consumer.
const READINESS_KEPT: Duration = Duration::from_millis(200);

/// What was seen, or why it could not be.
type Seen<T> = Result<T, String>;

pub(crate) struct Inspector {
    bus: Bus,
    installation: Installation,
    history: History,
    durability: Durability,
    readiness: Mutex<Option<(Instant, Answer<()>)>>,
}

impl Inspector {
    pub(crate) fn new(bus: Bus, installation: Installation, history: History, durability: Durability) -> Self {
        Self { bus, installation, history, durability, readiness: Mutex::default() }
    }

    /// `Ok` if NATS answers and every partition is firing.
    pub(crate) async fn readiness(&self) -> Answer<()> {
        let mut kept = self.readiness.lock().await;
        if let Some((_, readiness)) = kept.as_ref().filter(|(at, _)| at.elapsed() < READINESS_KEPT) {
            return readiness.clone();
        }
        let causes = match self.timers().await {
            Ok(timers) => verdict::idle_partitions(&timers.partitions),
            Err(cause) => vec![cause],
        };
        let readiness = if causes.is_empty() { Ok(()) } else { Err(Refusal::unavailable(causes.join("; "))) };
        kept.insert((Instant::now(), readiness)).1.clone()
    }

    pub(crate) async fn status(&self) -> Status {
        let (timers, executors, stored) = tokio::join!(self.timers(), self.executors(), self.stored());
        let lags = match (&timers, &stored) {
            (Ok(_), Ok(stored)) => self.lags(&stored.positions).await,
            _ => Ok(Vec::new()),
        };
        let nats_failure = timers.as_ref().err().or(executors.as_ref().err()).or(lags.as_ref().err());
        let problems = nats_failure.into_iter().chain(stored.as_ref().err()).cloned().collect();
        let nats = NatsStatus {
            reachable: timers.is_ok(),
            version: self.bus.broker().server().version,
            durability: self.durability,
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

    /// Asks NATS a question, and gives the time by its clock from just before: ages measured against that are never
    /// too great, however slow the answer or wrong this machine's clock.
    async fn ask_nats<T>(&self, question: impl Future<Output = cronjet_bus::Result<T>>) -> Seen<(Timestamp, T)> {
        if !self.bus.broker().server().connected {
            return Err("NATS is out of reach, so nothing fires: check that it runs at NATS_URL".into());
        }
        let exchange = async { (self.bus.broker().clock().await, question.await) };
        let (now, answer) = timeout(ANSWER_WITHIN, exchange).await.map_err(|_| "NATS does not answer: check it")?;
        now.and_then(|now| Ok((now, answer?))).map_err(|error| error.to_string())
    }
}
