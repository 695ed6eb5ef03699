//! What the leases say: who owns each partition, or why nobody does.

use std::time::Duration;

use cronjet_bus::NodePresence;
use cronjet_events::api::{NodeStatus, PartitionState, PartitionStatus};
use cronjet_events::node::{NODE_SILENCE, OwnerState};
use cronjet_events::{Partition, Span, Timestamp};

#[derive(Default)]
pub(super) struct Timers {
    pub(super) partitions: Vec<PartitionStatus>,
    pub(super) nodes: Vec<NodeStatus>,
}

struct Leases {
    live: Vec<NodePresence>,
    silent: Vec<NodePresence>,
    now: Timestamp,
}

impl Timers {
    pub(super) fn new(nodes: Vec<NodePresence>, partitions: Partition, now: Timestamp) -> Self {
        let (live, silent) = nodes.into_iter().partition(|node| now.since(node.at) < NODE_SILENCE);
        let leases = Leases { live, silent, now };
        let partitions = (0..partitions).map(|partition| leases.ownership(partition)).collect();
        let describe = |NodePresence { node, lease, .. }| NodeStatus {
            node,
            host: lease.host,
            unfit: lease.unfit,
            leaving: lease.leaving,
        };
        Self { partitions, nodes: leases.live.into_iter().map(describe).collect() }
    }
}

impl Leases {
    fn ownership(&self, partition: Partition) -> PartitionStatus {
        let claims = self.live.iter().filter_map(|node| Some((node, node.lease.partitions.get(&partition)?)));
        // During a handover two nodes list the partition.
        let claim = claims.max_by_key(|(node, state)| (**state == OwnerState::Firing, node.at));
        let (state, cause) = match claim.map(|(_, state)| state) {
            Some(OwnerState::Firing) => (PartitionState::Firing, None),
            Some(OwnerState::Loading) => (PartitionState::Loading, None),
            Some(OwnerState::Halted(cause)) => (PartitionState::Halted, Some(cause.clone())),
            None => (PartitionState::Unowned, Some(self.why_unowned(partition))),
        };
        let (owner, host) = claim.map(|(node, _)| (node.node, node.lease.host.clone())).unzip();
        PartitionStatus { partition, state, owner, host, cause }
    }

    fn why_unowned(&self, partition: Partition) -> String {
        let staying = || self.live.iter().filter(|node| !node.lease.leaving);
        if staying().any(|node| node.lease.unfit.is_none()) {
            return "a timer is about to take over".into();
        }
        let unfit =
            staying().filter_map(|node| Some(format!("{} is unfit: {}", name(node), node.lease.unfit.as_ref()?)));
        let causes: Vec<_> = self.silent_owner(partition).into_iter().chain(unfit).collect();
        if causes.is_empty() {
            // A lease is forgotten in the end, so a timer that has long been cut off looks like none.
            return "start one with `cronjet serve --roles timer`, or if one is up, check its link to NATS".into();
        }
        causes.join(", and ")
    }

    fn silent_owner(&self, partition: Partition) -> Option<String> {
        let owners = self.silent.iter().filter(|node| node.lease.partitions.contains_key(&partition));
        let last = owners.max_by_key(|node| node.at)?;
        let silence = Span::from(Duration::from_secs(self.now.since(last.at).as_secs()));
        Some(format!(
            "{} has not renewed its lease for {silence}, so it is frozen, cut off from NATS or dead",
            name(last)
        ))
    }
}

fn name(node: &NodePresence) -> String {
    format!("the timer node {} on {}", node.node, node.lease.host)
}

#[cfg(test)]
mod tests {
    use cronjet_events::ProcessId;
    use cronjet_events::node::NodeLease;

    use super::*;

    fn now() -> Timestamp {
        Timestamp::from_millis(60_000)
    }

    fn node(id: u64, silence: Duration, partitions: &[(Partition, OwnerState)]) -> NodePresence {
        let lease =
            NodeLease { host: "box".into(), partitions: partitions.iter().cloned().collect(), ..NodeLease::default() };
        NodePresence { node: ProcessId::from_bits(id), at: now() - silence, lease }
    }

    fn cause(nodes: &[&NodePresence]) -> String {
        Timers::new(nodes.iter().copied().cloned().collect(), 1, now()).partitions.remove(0).cause.unwrap()
    }

    #[test]
    fn a_silent_node_owns_nothing_and_one_that_fires_counts_first() {
        let nodes = vec![
            node(1, NODE_SILENCE, &[(0, OwnerState::Firing)]),
            node(2, NODE_SILENCE / 2, &[(1, OwnerState::Firing)]),
            node(3, Duration::ZERO, &[(1, OwnerState::Loading), (2, OwnerState::Halted("damaged".into()))]),
        ];
        let timers = Timers::new(nodes, 3, now());
        let states: Vec<_> = timers.partitions.iter().map(|partition| partition.state).collect();
        assert_eq!(states, [PartitionState::Unowned, PartitionState::Firing, PartitionState::Halted]);
        assert_eq!(timers.nodes.len(), 2);
    }

    #[test]
    fn an_unowned_partition_has_its_true_cause() {
        let silent = node(1, Duration::from_millis(12_300), &[(0, OwnerState::Firing)]);
        let (fit, stopped) = (node(2, Duration::ZERO, &[]), node(3, NODE_SILENCE, &[]));
        let mut unfit = node(4, Duration::ZERO, &[]);
        unfit.lease.unfit = Some("its clock is wrong".into());

        assert!(cause(&[&stopped]).starts_with("start one"));
        assert!(cause(&[&silent, &stopped]).starts_with("the timer node 1 on box has not renewed its lease for 12s"));
        assert_eq!(cause(&[&unfit]), "the timer node 4 on box is unfit: its clock is wrong");
        assert!(cause(&[&silent, &unfit]).ends_with("dead, and the timer node 4 on box is unfit: its clock is wrong"));
        assert_eq!(cause(&[&silent, &unfit, &fit]), "a timer is about to take over");
    }
}
