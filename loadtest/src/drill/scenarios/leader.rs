//! `nats-leader`

use std::collections::BTreeMap;

use anyhow::Context;
use cronjet_bus::Stream;
use cronjet_events::Timestamp;
use cronjet_rig::eventually;
use serde::Serialize;
use serde_json::{Value, json};

use crate::drill::faults::{Fault, Target};
use crate::drill::leaders::{META, caught_up, leaders};
use crate::drill::outcome::Outcome;
use crate::drill::site::{Layout, Site};
use crate::drill::tell;

const BEYOND_ELECTION_MS: i64 = 2000;

#[derive(Serialize)]
struct Round {
    gap_ms: i64,
    journal_election_ms: i64,
    /// Each stream and consumer that the server led holds an election of its own.
    last_election_ms: i64,
}

pub(in crate::drill) async fn run() -> anyhow::Result<Outcome> {
    let mut site = Site::start(Layout { apps: 1, ..Layout::CLUSTER }).await?;
    let as_found = [kill_leader(&mut site).await?, kill_leader(&mut site).await?];
    isolate_journal(&mut site).await?;
    let alone = kill_leader(&mut site).await?;
    let after_last = as_found.iter().map(|round| round.gap_ms - round.last_election_ms);
    let outcome = (site.conclude().await)
        .within("firing after the journal's election", [alone.gap_ms - alone.journal_election_ms], BEYOND_ELECTION_MS)
        .within("firing after the last election", after_last, BEYOND_ELECTION_MS);
    Ok(outcome.figure("led_only_the_journal", alone).figure("led_more", as_found))
}

async fn settle(site: &mut Site) {
    caught_up(&site.nats).await;
    site.healthy().await;
    site.firing().await;
}

/// Has the journal's leader step down from every other stream and consumer. Only the system account could move it
/// from the lead of the cluster itself.
async fn isolate_journal(site: &mut Site) -> anyhow::Result<()> {
    settle(site).await;
    let (journal, operator) = (site.bus.stream_name(Stream::Journal(0)), site.jetstream().await?);
    eventually("the journal's leader leads nothing else", async || {
        let mut others = leaders(&site.nats[0]).await?;
        let name = others.remove(&journal).context("the journal has no leader")?;
        others.retain(|group, leader| *leader == name && group != META);
        for group in others.keys() {
            let kind = if group.contains('.') { "CONSUMER" } else { "STREAM" };
            operator.request::<_, _, Value>(format!("{kind}.LEADER.STEPDOWN.{group}"), &json!({})).await?;
        }
        anyhow::ensure!(others.is_empty(), "{others:?}");
        Ok(())
    })
    .await;
    Ok(())
}

async fn kill_leader(site: &mut Site) -> anyhow::Result<Round> {
    settle(site).await;
    let (journal, mut led) = (site.bus.stream_name(Stream::Journal(0)), leaders(&site.nats[0]).await?);
    let name = led.get(&journal).context("the journal has no leader")?.clone();
    let victim = site.nats.iter().position(|server| server.name() == name).context("an unknown leader")?;
    led.retain(|_, leader| *leader == name);

    let killed = Timestamp::now();
    site.inflict(Fault::Kill, Target::Nats(victim)).await?;
    let (witness, mut elections) = (&site.nats[(victim + 1) % site.nats.len()], BTreeMap::new());
    eventually("all that it led has a new leader", async || {
        for (group, leader) in leaders(witness).await? {
            if leader != name && led.remove(&group).is_some() {
                elections.insert(group, Timestamp::now().millis() - killed.millis());
            }
        }
        anyhow::ensure!(led.is_empty(), "{led:?}");
        Ok(())
    })
    .await;
    site.firing().await;
    let gap_ms = site.longest_gap(killed);
    tell(format_args!("the gap was {gap_ms} ms, and the elections took {elections:?}"));
    site.mend(Fault::Kill, Target::Nats(victim)).await?;
    let last_election_ms = elections.values().copied().max().unwrap_or(0);
    Ok(Round { gap_ms, journal_election_ms: elections[&journal], last_election_ms })
}
