//! How long an attempt may go unlisted in its executor's heartbeats. The owner and the executor both go by this.

use std::ops::RangeInclusive;
use std::time::Duration;

use crate::Span;

/// What a job may set its `lease` to.
pub const ALLOWED: RangeInclusive<Duration> = Duration::from_secs(1)..=Duration::from_secs(3600);

/// The longest time between two heartbeats of a healthy executor.
pub const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(2);

/// An executor that has been silent this long is offered nothing.
pub const EXECUTOR_SILENCE: Duration = Duration::from_secs(6);

/// The lease of an attempt that was `age` old at its last heartbeat.
///
/// By default short work fails over fast, and long work rides out a broker restart.
pub fn length(configured: Option<Span>, age: Duration) -> Duration {
    configured.map_or_else(|| (age / 10).clamp(Duration::from_secs(20), Duration::from_secs(600)), Span::duration)
}

/// How much of a lease the executor uses. The rest lets it stop the attempt before the owner starts the next.
pub fn usable(lease: Duration) -> Duration {
    lease * 4 / 5
}
