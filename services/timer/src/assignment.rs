//! Who should own which partition. Nodes that see the same leases reach the same answer.

use std::collections::{BTreeMap, BTreeSet};

use cronjet_events::node::NodeLease;
use cronjet_events::{Partition, ProcessId};

/// Where a partition is, and where it should be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Place {
    /// The node that lists it, or of several the one that took it last.
    pub(crate) holder: Option<ProcessId>,
    /// The node that should have it, unless no node is fit.
    pub(crate) rightful: Option<ProcessId>,
}

/// The place of each partition: even shares, reached by as few moves as possible.
pub(crate) fn places(leases: &BTreeMap<ProcessId, &NodeLease>, partitions: Partition) -> Vec<Place> {
    let fit = leases.iter().filter(|(_, lease)| lease.unfit.is_none() && !lease.leaving);
    let mut shares: BTreeMap<ProcessId, BTreeSet<Partition>> = fit.map(|(node, _)| (*node, BTreeSet::new())).collect();
    let holder = |partition| {
        let holders = leases.iter().filter(|(_, lease)| lease.partitions.contains_key(&partition));
        holders.max_by_key(|(_, lease)| lease.taken.get(&partition)).map(|(node, _)| *node)
    };

    let mut free = Vec::new();
    for partition in 0..partitions {
        match holder(partition).and_then(|node| shares.get_mut(&node)) {
            Some(share) => drop(share.insert(partition)),
            None => free.push(partition),
        }
    }
    while let Some(fewest) = shares.values().map(BTreeSet::len).min() {
        let surplus =
            || shares.values_mut().max_by_key(|share| share.len()).filter(|share| share.len() > fewest + 1)?.pop_last();
        let Some(partition) = free.pop().or_else(surplus) else { break };
        shares.values_mut().find(|share| share.len() == fewest).map(|share| share.insert(partition));
    }

    let rightful = |partition| shares.iter().find(|(_, share)| share.contains(&partition)).map(|(node, _)| *node);
    (0..partitions).map(|partition| Place { holder: holder(partition), rightful: rightful(partition) }).collect()
}

#[cfg(test)]
mod tests {
    use cronjet_events::node::OwnerState;

    use super::*;

    fn holding(partitions: impl IntoIterator<Item = Partition>) -> NodeLease {
        NodeLease {
            partitions: partitions.into_iter().map(|p| (p, OwnerState::Firing)).collect(),
            ..NodeLease::default()
        }
    }

    /// What each node may hold at once: its share, less what another has yet to let go.
    fn shares(leases: &[NodeLease]) -> Vec<Vec<Partition>> {
        let view: BTreeMap<_, _> = (0..).map(ProcessId::from_bits).zip(leases).collect();
        let share = |node| {
            let is_own =
                |place: &Place| place.rightful == Some(node) && place.holder.is_none_or(|holder| holder == node);
            (0..).zip(places(&view, 4)).filter(|(_, place)| is_own(place)).map(|(partition, _)| partition).collect()
        };
        view.keys().copied().map(share).collect()
    }

    #[test]
    fn a_newcomer_takes_its_share_only_once_it_is_let_go() {
        assert_eq!(shares(&[holding(0..4), holding([])]), [vec![0, 1], vec![]]);
        assert_eq!(shares(&[holding(0..2), holding([])]), [vec![0, 1], vec![2, 3]]);
        assert_eq!(shares(&[holding(0..2), holding(2..4)]), [vec![0, 1], vec![2, 3]]);
    }

    #[test]
    fn a_node_that_wakes_yields_to_the_one_that_took_over() {
        let successor = NodeLease { taken: [(0, 9), (1, 9)].into(), ..holding(0..2) };
        assert_eq!(shares(&[successor, holding(0..4)]), [vec![0, 1], vec![2, 3]]);
    }

    #[test]
    fn taking_another_partition_wins_no_dispute() {
        let yielding = NodeLease { taken: [(0, 1), (1, 9)].into(), ..holding(0..2) };
        let successor = NodeLease { taken: [(0, 5)].into(), ..holding([0, 2]) };
        assert_eq!(shares(&[yielding, successor]), [vec![1, 3], vec![0, 2]]);
    }

    #[test]
    fn an_unfit_node_gets_nothing() {
        let unfit = NodeLease { unfit: Some("clock".into()), ..holding([]) };
        assert_eq!(shares(&[unfit.clone(), holding([])]), [vec![], vec![0, 1, 2, 3]]);
        assert!(shares(&[unfit])[0].is_empty());
    }

    #[test]
    fn three_nodes_settle_from_any_start_whoever_acts_first() {
        for start in 0..1 << 12 {
            let mut leases: Vec<_> =
                (0..3).map(|node| holding((0..4).filter(|p| start >> (node * 4 + p) & 1 == 1))).collect();
            for turn in 0..15 {
                let node = (start + turn) % 3;
                leases[node] = holding(shares(&leases).swap_remove(node));
            }
            let mut owned: Vec<_> = leases.iter().flat_map(|lease| lease.partitions.keys().copied()).collect();
            owned.sort_unstable();
            assert_eq!(owned, [0, 1, 2, 3], "from {start:012b}");
            assert!(leases.iter().all(|lease| (1..=2).contains(&lease.partitions.len())), "from {start:012b}");
        }
    }
}
