//! Keeps the queue groups of live executors in being. Executors need no right to create them.
//!
//! Making sure of a group never holds up its caller: on a cluster it needs a leader that offers do not.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use cronjet_bus::{Bus, Installation};
use cronjet_events::AppName;
use cronjet_events::lease::EXECUTOR_SILENCE;
use cronjet_events::work::Group;
use tokio::time::Instant;

use crate::STUCK_AFTER;

/// How long a group is taken to exist, unless the connection breaks. NATS removes one that is idle for far longer.
const TRUST: Duration = Duration::from_secs(30);
/// The same, once an offer to it has gone unclaimed.
const TRUST_IN_DOUBT: Duration = Duration::from_secs(1);
const MAX_HELD_OFFERS: usize = 64;

type Key = (AppName, Group);

#[derive(Clone)]
pub(crate) struct Groups {
    bus: Bus,
    installation: Installation,
    known: Arc<Mutex<BTreeMap<Key, Known>>>,
    failing: Arc<Mutex<BTreeMap<Key, Failing>>>,
}

enum Known {
    /// Messages of offers that were sent meanwhile may have gone nowhere, and are sent again afterwards.
    Checking(Vec<Vec<u8>>),
    Exists {
        at: Instant,
        connection: u64,
    },
}

/// A group that cannot be made.
struct Failing {
    since: Instant,
    last: Instant,
    cause: String,
}

impl Groups {
    pub(crate) fn new(bus: Bus, installation: Installation) -> Self {
        Self { bus, installation, known: Arc::default(), failing: Arc::default() }
    }

    /// Notes that the group has a live executor.
    pub(crate) fn keep(&self, app: AppName, group: Group) {
        self.check((app, group), TRUST);
    }

    /// Publishes a message of offers. One that goes astray is made again, so nothing waits for an acknowledgement.
    pub(crate) async fn offer(&self, app: AppName, group: Group, payload: Vec<u8>, in_doubt: bool) {
        let (subject, key) = (self.bus.subjects().trigger(&app, &group), (app, group));
        self.check(key.clone(), if in_doubt { TRUST_IN_DOUBT } else { 2 * TRUST });
        if let Some(Known::Checking(held)) = self.known().get_mut(&key)
            && held.len() < MAX_HELD_OFFERS
        {
            held.push(payload.clone());
        }
        self.bus.tell(subject, payload).await;
    }

    /// Why a group with live executors has long been impossible to make.
    pub(crate) fn lasting_failure(&self) -> Option<String> {
        let mut failing = self.failing();
        failing.retain(|_, failure| failure.last.elapsed() < EXECUTOR_SILENCE);
        let ((app, _), failure) = failing.iter().find(|(_, failure)| failure.last - failure.since >= STUCK_AFTER)?;
        Some(format!("offers may not reach the executors of {app}: {}", failure.cause))
    }

    fn check(&self, key: Key, trust: Duration) {
        let (connection, mut known) = (self.bus.broker().server().connections, self.known());
        match known.get(&key) {
            Some(Known::Checking(_)) => return,
            Some(Known::Exists { at, connection: then }) if *then == connection && at.elapsed() < trust => return,
            _ => known.retain(|_, group| !matches!(group, Known::Exists { at, .. } if at.elapsed() > 2 * TRUST)),
        }
        known.insert(key.clone(), Known::Checking(Vec::new()));
        self.bus.spawn(self.clone().make(key, connection)).detach();
    }

    async fn make(self, key: Key, connection: u64) {
        let (app, group) = &key;
        if let Err(error) = self.bus.ensure_group(app, group, self.installation).await {
            tracing::warn!(%app, queue = %group.queue, %error, "cannot make sure of a queue group");
            let now = Instant::now();
            let since = self.failing().get(&key).map_or(now, |failure| failure.since);
            self.failing().insert(key.clone(), Failing { since, last: now, cause: error.to_string() });
            tokio::time::sleep(TRUST_IN_DOUBT / 4).await;
            return drop(self.known().remove(&key));
        }
        self.failing().remove(&key);
        let before = self.known().insert(key.clone(), Known::Exists { at: Instant::now(), connection });
        if let Some(Known::Checking(held)) = before {
            for payload in held {
                self.bus.tell(self.bus.subjects().trigger(app, group), payload).await;
            }
        }
    }

    fn failing(&self) -> MutexGuard<'_, BTreeMap<Key, Failing>> {
        self.failing.lock().expect("nothing panics while it holds the failures")
    }

    fn known(&self) -> MutexGuard<'_, BTreeMap<Key, Known>> {
        self.known.lock().expect("nothing panics while it holds the groups")
    }
}
