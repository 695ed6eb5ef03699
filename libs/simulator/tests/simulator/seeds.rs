use std::collections::BTreeSet;
use std::ops::Range;

use cronjet_simulator::{Sight, simulate};

fn promises_hold(seeds: Range<u64>) {
    let mut unseen = BTreeSet::from(Sight::ALL);
    for seed in seeds {
        let report = simulate(seed);
        assert_eq!(report.violations, [], "replay it with `scripts/simulate --replay {seed}`");
        unseen.retain(|sight| !report.sights.contains(sight));
    }
    assert!(unseen.is_empty(), "the faults no longer reach {unseen:?}");
}

#[test]
fn the_promises_hold_for_the_first_seeds() {
    promises_hold(0..200);
}

#[test]
fn the_promises_hold_for_the_next_seeds() {
    promises_hold(200..400);
}

#[test]
fn a_seed_replays_exactly() {
    for seed in 0..10 {
        assert_eq!(simulate(seed), simulate(seed));
    }
    assert_ne!(simulate(0).fingerprint, simulate(1).fingerprint);
}
