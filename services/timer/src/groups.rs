//! Keeps the queue groups of live executors in being. Executors need no right to create them.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use cronjet_bus::{Bus, Installation};
use cronjet_events::AppName;
use cronjet_events::work::Group;
use tokio::time::Instant;

/// How long a group is taken to exist, unless the connection breaks.
const TRUST: Duration = Duration::from_secs(10);

pub(crate) struct Groups {
    bus: Bus,
    installation: Installation,
    /// When each was last made sure of, and on which connection.
    ensured: Mutex<HashMap<(AppName, Group), (Instant, u64)>>,
}

impl Groups {
    pub(crate) fn new(bus: Bus, installation: Installation) -> Self {
        Self { bus, installation, ensured: Mutex::default() }
    }

    /// Makes the group unless it is known to exist. A failure only delays offers, which are repeated.
    pub(crate) async fn ensure(&self, app: &AppName, group: &Group) {
        let (key, connection) = ((app.clone(), group.clone()), self.bus.broker().server().connections);
        let is_fresh = |(at, on): &(Instant, u64)| *on == connection && at.elapsed() < TRUST;
        if self.ensured().get(&key).is_some_and(is_fresh) {
            return;
        }
        match self.bus.ensure_group(app, group, self.installation).await {
            Ok(()) => {
                let mut ensured = self.ensured();
                ensured.retain(|_, entry| is_fresh(entry));
                ensured.insert(key, (Instant::now(), connection));
            }
            Err(error) => tracing::warn!(%app, queue = %group.queue, %error, "cannot make a queue group"),
        }
    }

    fn ensured(&self) -> std::sync::MutexGuard<'_, HashMap<(AppName, Group), (Instant, u64)>> {
        self.ensured.lock().expect("nothing panics while it holds the groups")
    }
}
