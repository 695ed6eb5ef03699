//! The timer role: shares the partitions with the other timer nodes, and runs an engine for each that it owns.

mod assignment;
mod clock;
mod groups;
mod node;
mod owner;
mod peers;

use std::sync::Arc;
use std::time::Duration;

use cronjet_bus::{Bus, Installation};
use cronjet_events::ProcessId;
use tokio_util::sync::CancellationToken;

use self::clock::Clock;
use self::groups::Groups;

/// How much of each partition's journal is kept.
#[derive(Clone, Copy, Debug)]
pub struct Retention {
    /// Older messages are trimmed, once Postgres has them.
    pub max_age: Duration,
    /// Near this size younger messages are trimmed too, and past it even those that Postgres lacks.
    pub max_bytes: u64,
}

impl Default for Retention {
    fn default() -> Self {
        Self { max_age: Duration::from_secs(7 * 24 * 3600), max_bytes: 4 << 30 }
    }
}

/// What the owners on one node have in common.
struct Shared {
    node: ProcessId,
    bus: Bus,
    installation: Installation,
    retention: Retention,
    clock: Clock,
    groups: Groups,
}

/// Runs a timer node until `shutdown`, and then hands its partitions over.
pub async fn run(bus: Bus, installation: Installation, retention: Retention, shutdown: CancellationToken) {
    let (node, groups) = (ProcessId::from_bits(rand::random()), Groups::new(bus.clone(), installation));
    let shared = Arc::new(Shared { node, bus, installation, retention, clock: Clock::new(), groups });
    node::Node::new(shared).run(shutdown).await;
}
