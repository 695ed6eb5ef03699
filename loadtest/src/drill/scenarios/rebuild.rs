//! `rebuild`

use std::time::Instant;

use cronjet_bus::{Stream, StreamState};
use cronjet_client::api::{MAX_LIMIT, PageQuery};
use cronjet_events::Timestamp;
use cronjet_rig::{Process, until};
use futures_util::future::try_join_all;

use crate::drill::faults::{Fault, Target};
use crate::drill::member::Role;
use crate::drill::outcome::Outcome;
use crate::drill::site::{Layout, Site};
use crate::drill::tell;

const RUNS_BEFORE: usize = 300;

pub(in crate::drill) async fn run() -> anyhow::Result<Outcome> {
    let mut site = Site::start(Layout::ONE_SERVER).await?;
    until("there is history to lose", async || site.starts.all().len() >= RUNS_BEFORE).await;
    let before = site.audit(Timestamp::EPOCH).await;
    let whole_ms = lose_and_rebuild(&mut site).await?;

    restart_timers(&mut site, &["--journal-max-bytes", "131072"]).await?;
    until("every journal is trimmed", async || {
        journals(&site).await.is_ok_and(|journals| journals.iter().all(|journal| journal.first > 1))
    })
    .await;
    // The trims stop here, so that what the journals still hold is known.
    restart_timers(&mut site, &[]).await?;
    let whole = site.conclude().await;
    let held_since = journals(&site).await?.iter().map(|journal| journal.first_time).max().unwrap_or_default();

    let trimmed_ms = lose_and_rebuild(&mut site).await?;
    let trimmed = site.audit(held_since).await;
    let gaps = site.api().await.status().await?.gaps.len();
    Ok(whole
        .require(before.failures.is_empty(), format!("before the loss: {:?}", before.failures.first()))
        .require(trimmed.failures.is_empty(), format!("after the trim: {:?}", trimmed.failures.first()))
        .require(gaps == site.apps().len(), format!("the status names {gaps} gaps, and not one in each journal"))
        .figure("longest_gap_ms", site.longest_gap(Timestamp::EPOCH))
        .figure("rebuild_ms", [whole_ms, trimmed_ms])
        .figure("after_trim", trimmed))
}

/// Gives the milliseconds that `cronjet rebuild` took.
async fn lose_and_rebuild(site: &mut Site) -> anyhow::Result<u128> {
    let readers = [Role::Projector, Role::Api].map(|role| Target::Member(site.with_role(role)[0]));
    tell("dropping Postgres with all its data");
    site.replace_postgres().await?;
    for reader in readers {
        site.inflict(Fault::Kill, reader).await?;
    }
    site.firing().await;

    let (begin, mut rebuild) = (Instant::now(), Process::spawn(site.program("cronjet", &[])?.arg("rebuild")));
    anyhow::ensure!(rebuild.wait().await.success(), "cronjet rebuild failed: {}", rebuild.output());
    let took = begin.elapsed().as_millis();

    // With no projector yet, what the API lists is the work of the rebuild alone.
    let [projector, api] = readers;
    site.mend(Fault::Kill, api).await?;
    let page = PageQuery { limit: Some(MAX_LIMIT), cursor: None };
    let (restored, jobs) = (site.api().await.jobs(None, &page).await?.items.len(), site.schedules.len());
    anyhow::ensure!(restored == jobs, "the rebuild restored {restored} of {jobs} jobs");
    site.mend(Fault::Kill, projector).await?;
    Ok(took)
}

async fn restart_timers(site: &mut Site, arguments: &'static [&'static str]) -> anyhow::Result<()> {
    site.timer_arguments = arguments;
    for timer in site.with_role(Role::Timer) {
        site.restart(Target::Member(timer)).await?;
        site.members[timer].started().await;
    }
    Ok(())
}

async fn journals(site: &Site) -> cronjet_bus::Result<Vec<StreamState>> {
    try_join_all((0..).zip(site.apps()).map(|(partition, _)| site.bus.state(Stream::Journal(partition)))).await
}
