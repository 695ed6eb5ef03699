//! `takeover N` and `handover N`: the timer that owns the load ends, and another goes on.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Context;
use cronjet_bus::Stream;
use cronjet_events::Timestamp;
use serde::Serialize;

use crate::drill::faults::{Fault, Target};
use crate::drill::load::PROBE_PERIOD_MS;
use crate::drill::member::Role;
use crate::drill::outcome::Outcome;
use crate::drill::site::{Layout, Site};

const TAKEOVER_LIMIT_MS: i64 = 3000;
const HANDOVER_LIMIT_MS: i64 = 250;
const ROUNDS: usize = 3;
const MOST_ROUNDS: usize = 40;
const ONE_APP: Layout = Layout { apps: 1, ..Layout::ONE_SERVER };

#[derive(Serialize)]
struct Round {
    gap_ms: i64,
    /// The last journal message that the newest snapshot covered, or 0.
    #[serde(skip)]
    snapshot: u64,
    /// How many the journal held after that one.
    tail_messages: u64,
}

pub(in crate::drill) async fn takeover(jobs: u32) -> anyhow::Result<Outcome> {
    let mut site = Site::start(ONE_APP).await?;
    site.add_crowd(jobs).await?;
    let mut rounds: Vec<Round> = Vec::new();
    while rounds.len() < MOST_ROUNDS && !span_a_cycle(&rounds) {
        rounds.push(end_owner(&mut site, Fault::Kill).await?);
    }
    let outcome = site.conclude().await.within("a takeover", gaps(&rounds), TAKEOVER_LIMIT_MS);
    Ok(outcome
        .figure("jobs", jobs)
        .require(span_a_cycle(&rounds), "the kills did not span a cycle of snapshots")
        .figure("takeovers", rounds))
}

/// The tail grows from round to round. It has been met at every length once it is back where it began.
fn span_a_cycle(rounds: &[Round]) -> bool {
    let Some((first, last)) = rounds.first().zip(rounds.last()) else { return false };
    let new_snapshots = BTreeSet::from_iter(rounds.iter().map(|round| round.snapshot)).len() - 1;
    new_snapshots > 1 || (new_snapshots == 1 && last.tail_messages >= first.tail_messages)
}

pub(in crate::drill) async fn handover(jobs: u32) -> anyhow::Result<Outcome> {
    let mut site = Site::start(ONE_APP).await?;
    let few = hand_over(&mut site).await?;
    site.add_crowd(jobs).await?;
    let many = hand_over(&mut site).await?;
    let outcome = (site.conclude().await).within("a hand-over of a few jobs", gaps(&few), HANDOVER_LIMIT_MS).within(
        &format!("a hand-over of {jobs} jobs"),
        gaps(&many),
        HANDOVER_LIMIT_MS,
    );
    Ok(outcome.figure("jobs", jobs).figure("few_jobs_ms", gaps(&few)).figure("many_jobs_ms", gaps(&many)))
}

fn gaps(rounds: &[Round]) -> Vec<i64> {
    rounds.iter().map(|round| round.gap_ms).collect()
}

async fn hand_over(site: &mut Site) -> anyhow::Result<Vec<Round>> {
    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        rounds.push(end_owner(site, Fault::Stop).await?);
    }
    Ok(rounds)
}

/// Ends the owner of partition 0, measures the gap, and puts a new timer in its place.
async fn end_owner(site: &mut Site, fault: Fault) -> anyhow::Result<Round> {
    site.healthy().await;
    site.firing().await;
    let owner = owner(site).await?;
    let snapshot = site.bus.snapshots(0).await?.first().map_or(0, |snapshot| snapshot.sequence);
    let tail_messages = site.bus.state(Stream::Journal(0)).await?.last - snapshot;

    just_after_a_probe().await;
    let struck = Timestamp::now();
    site.inflict(fault, owner).await?;
    // Only a start after the owner's end shows that its successor fires.
    if let Target::Member(index) = owner {
        site.members[index].process.wait().await;
    }
    site.firing().await;
    let gap_ms = site.longest_gap(struck);
    site.mend(fault, owner).await?;
    Ok(Round { gap_ms, snapshot, tail_messages })
}

async fn owner(site: &mut Site) -> anyhow::Result<Target> {
    let owner = site.api().await.status().await?.partitions[0].owner.context("partition 0 has no owner")?;
    for timer in site.with_role(Role::Timer) {
        if site.members[timer].started().await == owner.to_string() {
            return Ok(Target::Member(timer));
        }
    }
    anyhow::bail!("no timer is called {owner}")
}

/// A gap runs from the probe's last start, so a later fault would be charged for the wait before it.
async fn just_after_a_probe() {
    let wait = (PROBE_PERIOD_MS / 10 - Timestamp::now().millis()).rem_euclid(PROBE_PERIOD_MS);
    tokio::time::sleep(Duration::from_millis(wait.unsigned_abs())).await;
}
