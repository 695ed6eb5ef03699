//! Tells an owner that is firing from one that is merely alive.

use std::time::Duration;

use cronjet_engine::Engine;
use cronjet_events::Span;
use cronjet_events::node::{OwnerState, RENEWAL_INTERVAL};
use tokio::time::Instant;

use crate::Shared;

/// How far schedules may be from the clock, either way.
const TOLERANCE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct Health {
    /// Kept for a while, since finding it out may mean a look at every job.
    last: Option<(Instant, OwnerState)>,
}

impl Health {
    pub(super) fn judge(&mut self, engine: &Engine, shared: &Shared) -> OwnerState {
        if !engine.is_firing() {
            return OwnerState::Loading;
        }
        self.last.take_if(|(at, _)| at.elapsed() >= RENEWAL_INTERVAL);
        let look = || (Instant::now(), hindrance(engine, shared).map_or(OwnerState::Firing, OwnerState::Halted));
        self.last.get_or_insert_with(look).1.clone()
    }
}

fn hindrance(engine: &Engine, shared: &Shared) -> Option<String> {
    let now = shared.clock.now();
    if engine.behind(now) >= TOLERANCE {
        Some(format!("it is over {} behind its schedules, and catching up", Span::from(TOLERANCE)))
    } else if let Some(cursor) = engine.cursor_after(now.wall + TOLERANCE) {
        Some(format!("the clocks were set back, so some of its jobs do not fire until {cursor}"))
    } else {
        shared.groups.lasting_failure()
    }
}
