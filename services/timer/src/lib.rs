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
use cronjet_events::limits::MESSAGE_BYTES;
use tokio_util::sync::CancellationToken;

use self::clock::{Clock, Reading};
use self::groups::Groups;

/// When NATS has refused the same thing for this long, jobs are not firing.
const STUCK_AFTER: Duration = Duration::from_secs(3);

/// How each partition's journal is written and kept.
#[derive(Clone, Copy, Debug)]
pub struct Journals {
    /// Older messages are trimmed, once Postgres has them.
    pub max_age: Duration,
    /// Near this size younger messages are trimmed too, and past it even those that Postgres lacks.
    pub max_bytes: u64,
    /// A message takes no further event at this size.
    pub message_bytes: usize,
}

impl Default for Journals {
    fn default() -> Self {
        Self { max_age: Duration::from_secs(7 * 24 * 3600), max_bytes: 4 << 30, message_bytes: MESSAGE_BYTES }
    }
}

/// What the owners on one node have in common.
struct Shared {
    node: ProcessId,
    bus: Bus,
    installation: Installation,
    journals: Journals,
    clock: Clock,
    groups: Groups,
}

/// Runs a timer node until `shutdown`, and then hands its partitions over.
pub async fn run(bus: Bus, installation: Installation, journals: Journals, shutdown: CancellationToken) {
    let (node, groups) = (ProcessId::from_bits(bus.machine().random()), Groups::new(bus.clone(), installation));
    let clock = Clock::new(Reading::take(bus.machine()));
    let shared = Arc::new(Shared { node, bus, installation, journals, clock, groups });
    node::Node::new(shared).run(shutdown).await;
}
