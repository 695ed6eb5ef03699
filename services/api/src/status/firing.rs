//! Whether jobs are firing, and if not why. It asks only NATS, so a node of any role can tell.

use std::time::Duration;

use cronjet_bus::{Bus, Installation};
use cronjet_events::Timestamp;
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout};

use super::timers::Timers;
use super::{ANSWER_WITHIN, Seen, verdict};
use crate::problem::{Answer, Refusal};

/// Anybody may ask for readiness, and each look costs NATS a consumer.
const READINESS_KEPT: Duration = Duration::from_millis(200);
const UNREACHABLE: &str = "NATS is out of reach of this node: check that it runs at NATS_URL, and the link to it";
const STALLED: &str = "NATS does not answer this node: it is frozen or overloaded, or the link to it has stalled";

pub(crate) struct Firing {
    bus: Bus,
    installation: Installation,
    readiness: Mutex<Option<(Instant, Answer<()>)>>,
}

/// One look at the timers.
pub(super) struct Look {
    /// Absent if NATS did not show them.
    pub(super) timers: Option<Timers>,
    /// What keeps jobs from firing.
    pub(super) problems: Vec<String>,
}

impl Firing {
    pub(crate) fn new(bus: Bus, installation: Installation) -> Self {
        Self { bus, installation, readiness: Mutex::default() }
    }

    /// `Ok` if NATS answers and every partition is firing.
    pub(crate) async fn readiness(&self) -> Answer<()> {
        let mut kept = self.readiness.lock().await;
        if let Some((_, readiness)) = kept.as_ref().filter(|(at, _)| at.elapsed() < READINESS_KEPT) {
            return readiness.clone();
        }
        let causes = self.look().await.problems;
        let readiness = if causes.is_empty() { Ok(()) } else { Err(Refusal::unavailable(causes.join("; "))) };
        kept.insert((Instant::now(), readiness)).1.clone()
    }

    pub(super) async fn look(&self) -> Look {
        let timers = match ask_nats(&self.bus, self.bus.nodes()).await {
            Ok((now, nodes)) => Timers::new(nodes, self.installation.partitions, now),
            Err(cause) => return Look { timers: None, problems: vec![cause] },
        };
        let mut problems = verdict::idle_partitions(&timers.partitions);
        // A NATS that takes no write silences every timer, and they are not to blame.
        if !problems.is_empty()
            && let Err(cause) = self.try_write().await
        {
            problems = vec![cause];
        }
        Look { timers: Some(timers), problems }
    }

    async fn try_write(&self) -> Seen<()> {
        let written = timeout(ANSWER_WITHIN, self.bus.try_write()).await.map_err(|_| STALLED)?;
        written.map_err(|error| {
            format!(
                "NATS answers but takes no write, so nothing fires: check that its storage is not full, and that most \
                 servers of a cluster are up ({error})"
            )
        })
    }
}

/// Asks NATS a question, and gives the time by its clock from just before: ages measured against that are never too
/// great, however slow the answer or wrong this machine's clock.
pub(super) async fn ask_nats<T>(
    bus: &Bus,
    question: impl Future<Output = cronjet_bus::Result<T>>,
) -> Seen<(Timestamp, T)> {
    if !bus.broker().server().connected {
        return Err(UNREACHABLE.into());
    }
    let exchange = async { (bus.broker().clock().await, question.await) };
    let (now, answer) = timeout(ANSWER_WITHIN, exchange).await.map_err(|_| STALLED)?;
    now.and_then(|now| Ok((now, answer?))).map_err(|error| error.to_string())
}
