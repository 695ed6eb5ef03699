//! Renews the node's lease, and starts and stops owners as its share changes.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use cronjet_bus::{NodePresence, Stored, Stream};
use cronjet_events::Partition;
use cronjet_events::node::{NodeLease, OwnerState, RENEWAL_INTERVAL};
use tokio::sync::mpsc;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use crate::assignment::Place;
use crate::clock::{MAX_SKEW, Reading};
use crate::owner::{self, Cues, News, NewsSender};
use crate::peers::Peers;
use crate::{Shared, assignment};

/// How long an owner goes on firing while its successor loads.
const HAND_OVER_PATIENCE: Duration = Duration::from_secs(10);

pub(crate) struct Node {
    shared: Arc<Shared>,
    lease: NodeLease,
    peers: Peers,
    owners: BTreeMap<Partition, Owned>,
    news: (NewsSender, mpsc::UnboundedReceiver<(Partition, News)>),
    last_renewal: Option<Renewal>,
    renew_at: Instant,
    hears_nats: bool,
    leaving_since: Option<Instant>,
}

/// An owner's task, which may still be waiting for its turn.
struct Owned {
    cues: Cues,
    /// Since when the partition should have been another node's.
    overdue_since: Option<Instant>,
    _task: AbortOnDropHandle<()>,
}

struct Renewal {
    sequence: u64,
    asked: Instant,
    answered: Reading,
}

impl Node {
    pub(crate) fn new(shared: Arc<Shared>) -> Self {
        let host = nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into_owned();
        Self {
            shared,
            lease: NodeLease { host, ..NodeLease::default() },
            peers: Peers::default(),
            owners: BTreeMap::new(),
            news: mpsc::unbounded_channel(),
            last_renewal: None,
            renew_at: Instant::now(),
            hears_nats: true,
            leaving_since: None,
        }
    }

    pub(crate) async fn run(mut self, shutdown: CancellationToken) {
        tracing::info!(node = %self.shared.node, "timer started");
        let mut leases = self.shared.bus.follow(Stream::Leases, None, 0);
        while !(self.lease.leaving && self.owners.is_empty()) {
            tokio::select! {
                biased;
                () = shutdown.cancelled(), if !self.lease.leaving => {
                    (self.lease.leaving, self.leaving_since) = (true, Some(Instant::now()));
                    self.renew_soon();
                }
                Some(news) = self.news.1.recv() => self.hear_owner(news),
                message = leases.next() => self.hear_lease(&message),
                () = tokio::time::sleep_until(self.renew_at) => self.renew().await,
            }
            let abandons = |since: Instant| !self.hears_nats || since.elapsed() >= HAND_OVER_PATIENCE;
            if self.leaving_since.is_some_and(abandons) {
                self.owners.values().for_each(|owned| owned.cues.release.cancel());
            }
        }
        self.renew().await;
    }

    async fn renew(&mut self) {
        let asked = Instant::now();
        self.renew_at = asked + RENEWAL_INTERVAL;
        let renewed = self.shared.bus.renew_lease(self.shared.node, self.lease.clone()).await;
        match (&renewed, std::mem::replace(&mut self.hears_nats, renewed.is_ok())) {
            (Err(error), true) => tracing::warn!(%error, "cannot renew the timer's lease"),
            (Ok(_), false) => tracing::info!("the timer's lease is renewed again"),
            _ => {}
        }
        if let Ok(sequence) = renewed {
            self.shared.clock.hear();
            // After a freeze the answer says too little about the clock, and the view is old.
            let renewal = Renewal { sequence, asked, answered: Reading::take(self.shared.bus.machine()) };
            self.last_renewal = (asked.elapsed() <= MAX_SKEW).then_some(renewal);
            // After a slow answer the lease must get its chance to come back before the next is sent.
            self.renew_at = self.renew_at.max(Instant::now() + RENEWAL_INTERVAL / 2);
        }
    }

    /// The pause is random, so that nodes which answer each other's news cannot keep in step for ever.
    fn renew_soon(&mut self) {
        let pause = Duration::from_millis(1 + self.shared.bus.machine().random() % 5);
        self.renew_at = self.renew_at.min(Instant::now() + pause);
    }

    fn hear_owner(&mut self, (partition, news): (Partition, News)) {
        let lease = &mut self.lease;
        match news {
            News::Ready => lease.ready_for.extend((!lease.taken.contains_key(&partition)).then_some(partition)),
            News::State(state) => drop(lease.partitions.insert(partition, state)),
            News::Gone => {
                lease.partitions.remove(&partition);
                lease.taken.remove(&partition);
                lease.ready_for.remove(&partition);
                self.owners.remove(&partition);
            }
        }
        self.renew_soon();
    }

    fn hear_lease(&mut self, message: &Stored) {
        let Some(presence) = NodePresence::read(message) else { return };
        if presence.node != self.shared.node {
            if self.peers.observe(presence) {
                self.renew_soon();
            }
            return;
        }
        self.peers.observe_own(presence.at);
        // All that was written before the latest renewal has now been read, so the view is fit to act on.
        let Some(renewal) = self.last_renewal.take_if(|renewal| renewal.sequence == message.sequence) else { return };
        let unfit = self.shared.clock.verify(renewal.asked, renewal.answered, presence.at).err();
        if let (Some(why), None) = (&unfit, &self.lease.unfit) {
            tracing::error!("this timer takes no partition: {why}");
        }
        self.lease.unfit = unfit;
        self.take_share(renewal.sequence);
    }

    fn take_share(&mut self, sequence: u64) {
        let me = Some(self.shared.node);
        let leases = self.peers.live().chain([(self.shared.node, &self.lease)]).collect();
        for (partition, place) in (0..).zip(assignment::places(&leases, self.shared.installation.partitions)) {
            let listed = self.lease.partitions.contains_key(&partition);
            if place.rightful != me || (listed && place.holder != me) {
                self.let_go(partition, place);
                continue;
            }
            let owned = self.owners.entry(partition).or_insert_with(|| start(&self.shared, partition, &self.news.0));
            owned.overdue_since = None;
            if place.holder.is_none() && !owned.cues.release.is_cancelled() {
                owned.cues.turn.cancel();
                self.lease.partitions.insert(partition, OwnerState::Loading);
                self.lease.taken.insert(partition, sequence);
                self.lease.ready_for.remove(&partition);
                self.renew_soon();
            }
        }
    }

    /// An owner in good standing goes on firing until its successor is ready.
    fn let_go(&mut self, partition: Partition, place: Place) {
        let Some(owned) = self.owners.get_mut(&partition) else { return };
        let is_firing = self.lease.partitions.get(&partition) == Some(&OwnerState::Firing);
        let in_good_standing = is_firing && place.holder == Some(self.shared.node) && self.lease.unfit.is_none();
        let successor = self.peers.live().find(|(node, _)| Some(*node) == place.rightful);
        let successor_loads = successor.is_some_and(|(_, lease)| !lease.ready_for.contains(&partition));
        let has_patience = owned.overdue_since.get_or_insert_with(Instant::now).elapsed() < HAND_OVER_PATIENCE;
        if !(in_good_standing && successor_loads && has_patience) {
            owned.cues.release.cancel();
        }
    }
}

fn start(shared: &Arc<Shared>, partition: Partition, news: &NewsSender) -> Owned {
    let cues = Cues::default();
    let owner = owner::run(shared.clone(), partition, news.clone(), cues.clone());
    Owned {
        cues,
        overdue_since: None,
        _task: shared.bus.spawn(owner.instrument(tracing::info_span!("owner", partition))),
    }
}
