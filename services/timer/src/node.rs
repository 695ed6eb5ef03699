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

use crate::clock::{MAX_SKEW, Reading};
use crate::owner::{self, News};
use crate::peers::Peers;
use crate::{Shared, assignment};

pub(crate) struct Node {
    shared: Arc<Shared>,
    lease: NodeLease,
    peers: Peers,
    owners: BTreeMap<Partition, Owned>,
    news: (mpsc::UnboundedSender<News>, mpsc::UnboundedReceiver<News>),
    last_renewal: Option<Renewal>,
    renew_at: Instant,
    hears_nats: bool,
}

struct Owned {
    release: CancellationToken,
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
        }
    }

    pub(crate) async fn run(mut self, shutdown: CancellationToken) {
        tracing::info!(node = %self.shared.node, "timer started");
        let mut leases = self.shared.bus.follow(Stream::Leases, None, 0);
        while !(self.lease.leaving && self.owners.is_empty()) {
            tokio::select! {
                biased;
                () = shutdown.cancelled(), if !self.lease.leaving => {
                    self.lease.leaving = true;
                    self.owners.values().for_each(|owned| owned.release.cancel());
                }
                Some(news) = self.news.1.recv() => self.hear_owner(news),
                message = leases.next() => self.hear_lease(&message),
                () = tokio::time::sleep_until(self.renew_at) => self.renew().await,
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

    fn hear_owner(&mut self, News { partition, state }: News) {
        match state {
            Some(state) => drop(self.lease.partitions.insert(partition, state)),
            None => {
                self.lease.partitions.remove(&partition);
                self.lease.taken.remove(&partition);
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
        let leases = self.peers.live().chain([(self.shared.node, &self.lease)]).collect();
        let share = assignment::share(self.shared.node, &leases, self.shared.installation.partitions);
        for (_, owned) in self.owners.iter().filter(|(partition, _)| !share.contains(partition)) {
            owned.release.cancel();
        }
        for partition in share {
            if self.owners.contains_key(&partition) {
                continue;
            }
            let release = CancellationToken::new();
            let owner = owner::run(self.shared.clone(), partition, self.news.0.clone(), release.clone());
            let task = self.shared.bus.spawn(owner.instrument(tracing::info_span!("owner", partition)));
            self.owners.insert(partition, Owned { release, _task: task });
            self.lease.partitions.insert(partition, OwnerState::Loading);
            self.lease.taken.insert(partition, sequence);
            self.renew_soon();
        }
    }
}
