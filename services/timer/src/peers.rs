//! Which timer nodes are alive, as one of them sees it.
//!
//! Silence is measured between this node's own leases as they come back through the bucket. So a node that was frozen,
//! cut off or slow to read never takes the others for dead.

use std::collections::BTreeMap;
use std::time::Duration;

use cronjet_bus::NodePresence;
use cronjet_events::node::{NODE_SILENCE, NodeLease, RENEWAL_INTERVAL};
use cronjet_events::{ProcessId, Timestamp};

#[derive(Default)]
pub(crate) struct Peers {
    peers: BTreeMap<ProcessId, Peer>,
    own_last: Option<Timestamp>,
}

struct Peer {
    lease: NodeLease,
    /// When it renewed, if that was since this node last did.
    renewed: Option<Timestamp>,
    silence: Duration,
}

impl Peers {
    /// Takes in another node's lease, and says whether it differs from its last.
    pub(crate) fn observe(&mut self, NodePresence { node, at, lease }: NodePresence) -> bool {
        let changed = self.peers.get(&node).is_none_or(|peer| peer.lease != lease);
        self.peers.insert(node, Peer { lease, renewed: Some(at), silence: Duration::ZERO });
        changed
    }

    /// Takes in the time at which NATS stored this node's own lease.
    pub(crate) fn observe_own(&mut self, at: Timestamp) {
        // A gap in this node's own leases may be NATS's, and is not held against the others.
        let longest = if self.own_last.is_some() { RENEWAL_INTERVAL * 5 / 4 } else { Duration::MAX };
        let own_last = self.own_last.replace(at);
        self.peers.retain(|_, peer| {
            peer.silence +=
                peer.renewed.take().or(own_last).map_or(Duration::ZERO, |since| at.since(since).min(longest));
            peer.silence < NODE_SILENCE
        });
    }

    pub(crate) fn live(&self) -> impl Iterator<Item = (ProcessId, &NodeLease)> {
        self.peers.iter().map(|(node, peer)| (*node, &peer.lease))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn renew(peers: &mut Peers, millis: i64) {
        peers.observe(NodePresence {
            node: ProcessId::from_bits(1),
            at: Timestamp::from_millis(millis),
            lease: NodeLease::default(),
        });
    }

    fn live_after_own(peers: &mut Peers, times: &[i64]) -> usize {
        times.iter().for_each(|millis| peers.observe_own(Timestamp::from_millis(*millis)));
        peers.live().count()
    }

    #[test]
    fn a_peer_is_dead_after_the_silence_and_not_before() {
        let mut peers = Peers::default();
        renew(&mut peers, 100);
        assert_eq!(live_after_own(&mut peers, &[300, 700, 1100, 1500]), 1);
        assert_eq!(live_after_own(&mut peers, &[1900]), 0);
    }

    #[test]
    fn an_outage_of_nats_kills_no_peer() {
        let mut peers = Peers::default();
        renew(&mut peers, 100);
        assert_eq!(live_after_own(&mut peers, &[300, 120_000, 120_400]), 1);
    }

    #[test]
    fn a_new_node_does_not_wait_for_one_that_died_before_it_started() {
        let mut peers = Peers::default();
        renew(&mut peers, 100);
        assert_eq!(live_after_own(&mut peers, &[10_000]), 0);
    }
}
