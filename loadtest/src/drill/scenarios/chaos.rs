//! `chaos N`

use std::time::{Duration, Instant};

use cronjet_rig::Link;
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use tokio::time::sleep;

use crate::drill::faults::{Fault, Target};
use crate::drill::member::Role;
use crate::drill::outcome::Outcome;
use crate::drill::site::{Layout, Site};
use crate::drill::tell;

const FAULTS_AT_ONCE: usize = 4;
/// From less than a timer's lease to more than an attempt's.
const FAULT_MS: std::ops::Range<u64> = 500..8000;
const CALM_MS: std::ops::Range<u64> = 500..3000;

/// A fault, and the processes of the one kind that it may strike.
type Card = (Fault, Vec<Target>);

pub(in crate::drill) async fn run(length: Duration, seed: u64) -> anyhow::Result<Outcome> {
    tell(format_args!("the seed is {seed}"));
    let mut site = Site::start(Layout { proxied: true, ..Layout::CLUSTER }).await?;
    let (mut random, mut deck, mut faults) = (StdRng::seed_from_u64(seed), Vec::new(), 0);
    let end = Instant::now() + length;
    while Instant::now() < end {
        if deck.is_empty() {
            deck = every_card(&site);
            deck.shuffle(&mut random);
        }
        let mut hand = deal(&mut deck, &mut random);
        for (fault, target) in &hand {
            site.inflict(*fault, *target).await?;
        }
        sleep(Duration::from_millis(random.random_range(FAULT_MS))).await;
        // The servers come first, since a node does not start without NATS.
        hand.sort_by_key(|(_, target)| *target);
        for (fault, target) in &hand {
            site.mend(*fault, *target).await?;
        }
        tell("mended");
        faults += hand.len();
        sleep(Duration::from_millis(random.random_range(CALM_MS))).await;
    }
    Ok(site.conclude().await.figure("seed", seed).figure("faults", faults))
}

/// Each fault for each kind of process. All are dealt before any is dealt again.
fn every_card(site: &Site) -> Vec<Card> {
    let servers = [(0..site.nats.len()).map(Target::Nats).collect(), vec![Target::Postgres]];
    let members = [Role::Timer, Role::Executor, Role::Projector, Role::Api]
        .map(|role| site.with_role(role).into_iter().map(Target::Member).collect::<Vec<_>>());
    let mut cards = Vec::new();
    for fault in [Fault::Kill, Fault::Freeze, Fault::Stop] {
        cards.extend(servers.iter().chain(&members).map(|kind| (fault, kind.clone())));
    }
    for link in [Link::Cut, Link::Stalled] {
        cards.extend(members.iter().map(|kind| (Fault::Break(link), kind.clone())));
    }
    cards
}

/// Takes cards that strike different kinds of process.
fn deal(deck: &mut Vec<Card>, random: &mut StdRng) -> Vec<(Fault, Target)> {
    let mut hand: Vec<(Fault, Target)> = Vec::new();
    deck.retain(|(fault, kind)| {
        let stays = hand.len() == FAULTS_AT_ONCE || hand.iter().any(|(_, struck)| kind.contains(struck));
        if !stays {
            hand.extend(kind.choose(random).map(|target| (*fault, *target)));
        }
        stays
    });
    hand
}
