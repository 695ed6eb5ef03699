//! Which timer nodes and executors are alive.

use cronjet_bus::NodePresence;
use cronjet_events::api::{ExecutorStatus, NodeStatus, PartitionState, PartitionStatus};
use cronjet_events::lease::EXECUTOR_SILENCE;
use cronjet_events::node::{NODE_SILENCE, OwnerState};
use cronjet_events::{Partition, Timestamp};

use super::{Inspector, Seen};

#[derive(Default)]
pub(super) struct Timers {
    pub(super) partitions: Vec<PartitionStatus>,
    pub(super) nodes: Vec<NodeStatus>,
}

impl Inspector {
    pub(super) async fn timers(&self) -> Seen<Timers> {
        let (now, nodes) = self.ask_nats(self.bus.nodes()).await?;
        Ok(Timers::new(nodes, self.installation.partitions, now))
    }

    pub(super) async fn executors(&self) -> Seen<Vec<ExecutorStatus>> {
        let (now, executors) = self.ask_nats(self.bus.executors()).await?;
        let live = executors.into_iter().filter(|executor| now.since(executor.at) < EXECUTOR_SILENCE);
        let described = live.map(|executor| ExecutorStatus {
            app: executor.app,
            name: executor.heartbeat.executor,
            process: executor.process,
            queue: executor.heartbeat.queue,
            handlers: executor.heartbeat.handlers.iter().cloned().collect(),
            slots: executor.heartbeat.slots,
            running: executor.heartbeat.attempts.len(),
        });
        Ok(described.collect())
    }
}

impl Timers {
    fn new(mut nodes: Vec<NodePresence>, partitions: Partition, now: Timestamp) -> Self {
        nodes.retain(|node| now.since(node.at) < NODE_SILENCE);
        let partitions = (0..partitions).map(|partition| ownership(&nodes, partition)).collect();
        let describe = |NodePresence { node, lease, .. }| NodeStatus {
            node,
            host: lease.host,
            unfit: lease.unfit,
            leaving: lease.leaving,
        };
        Self { partitions, nodes: nodes.into_iter().map(describe).collect() }
    }
}

fn ownership(nodes: &[NodePresence], partition: Partition) -> PartitionStatus {
    let claims = nodes.iter().filter_map(|node| Some((node, node.lease.partitions.get(&partition)?)));
    // During a handover two nodes list the partition.
    let claim = claims.max_by_key(|(node, state)| (**state == OwnerState::Firing, node.at));
    let (state, cause) = match claim.map(|(_, state)| state) {
        Some(OwnerState::Firing) => (PartitionState::Firing, None),
        Some(OwnerState::Loading) => (PartitionState::Loading, None),
        Some(OwnerState::Halted(cause)) => (PartitionState::Halted, Some(cause.clone())),
        None => (PartitionState::Unowned, None),
    };
    let (owner, host) = claim.map(|(node, _)| (node.node, node.lease.host.clone())).unzip();
    PartitionStatus { partition, state, owner, host, cause }
}

#[cfg(test)]
mod tests {
    use cronjet_events::ProcessId;
    use cronjet_events::node::NodeLease;

    use super::*;

    #[test]
    fn a_silent_node_owns_nothing_and_one_that_fires_counts_first() {
        let now = Timestamp::from_millis(60_000);
        let node = |id, at, partitions: &[(Partition, OwnerState)]| NodePresence {
            node: ProcessId::from_bits(id),
            at,
            lease: NodeLease { partitions: partitions.iter().cloned().collect(), ..NodeLease::default() },
        };
        let nodes = vec![
            node(1, now - NODE_SILENCE, &[(0, OwnerState::Firing)]),
            node(2, now - NODE_SILENCE / 2, &[(1, OwnerState::Firing)]),
            node(3, now, &[(1, OwnerState::Loading), (2, OwnerState::Halted("damaged".into()))]),
        ];
        let timers = Timers::new(nodes, 3, now);
        let states: Vec<_> = timers.partitions.iter().map(|partition| partition.state).collect();
        assert_eq!(states, [PartitionState::Unowned, PartitionState::Firing, PartitionState::Halted]);
        assert_eq!(timers.nodes.len(), 2);
    }
}
