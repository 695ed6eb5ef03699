//! `nats-away N`, `triggers-wiped` and `storage-full`: NATS fails as a whole, and comes back.

use std::time::Duration;

use async_nats::jetstream::{self, stream};
use cronjet_bus::Stream;
use cronjet_events::Timestamp;
use cronjet_rig::eventually;
use tokio::time::sleep;

use crate::drill::faults::{Fault, Target};
use crate::drill::outcome::Outcome;
use crate::drill::site::{Layout, Site};
use crate::drill::tell;

const NATS: Target = Target::Nats(0);
const STORAGE_BYTES: u64 = 64 << 20;
/// Longer than the load's leases.
const FULL_FOR: Duration = Duration::from_secs(8);
const BALLAST: &str = "ballast";

pub(in crate::drill) async fn nats_away(length: Duration) -> anyhow::Result<Outcome> {
    let mut site = Site::start(Layout::ONE_SERVER).await?;
    site.inflict(Fault::Kill, NATS).await?;
    let ((), unready) = tokio::join!(sleep(length), why_unready(&mut site));
    site.mend(Fault::Kill, NATS).await?;
    let resumed = site.resumed_after(Timestamp::now()).await;
    Ok(site.conclude().await.figure("away_s", length.as_secs()).figure("resumed_ms", resumed).figure("readyz", unready))
}

pub(in crate::drill) async fn triggers_wiped() -> anyhow::Result<Outcome> {
    let mut site = Site::start(Layout::ONE_SERVER).await?;
    tell("deleting TRIGGERS, and its queue groups with it");
    site.jetstream().await?.delete_stream(site.bus.stream_name(Stream::Triggers)).await?;
    Ok(site.conclude().await)
}

pub(in crate::drill) async fn storage_full() -> anyhow::Result<Outcome> {
    let mut site = Site::start(Layout::ONE_SERVER).await?;
    // NATS sets a stream's whole cap aside, and that of LOGS would not fit.
    let operator = site.jetstream().await?;
    let logs = operator.get_stream(site.bus.stream_name(Stream::Logs)).await?.cached_info().config.clone();
    operator.update_stream(stream::Config { max_bytes: 1 << 20, ..logs }).await?;
    site.nats[0].limit_storage(STORAGE_BYTES);
    site.restart(NATS).await?;
    site.firing().await;

    let operator = site.jetstream().await?;
    let refusal = fill(&operator).await?;
    tell(format_args!("the storage is full: {refusal}"));
    let ((), unready) = tokio::join!(sleep(FULL_FOR), why_unready(&mut site));
    let freed = Timestamp::now();
    operator.delete_stream(BALLAST).await?;
    let resumed = site.resumed_after(freed).await;
    let outcome = site.conclude().await.require(unready.contains("storage is full"), "/readyz names another cause");
    Ok(outcome.figure("resumed_ms", resumed).figure("readyz", unready))
}

/// Fills the storage as another program would, and gives NATS's refusal of the smallest message.
async fn fill(operator: &jetstream::Context) -> anyhow::Result<String> {
    operator.create_stream(BALLAST).await?;
    let mut size = 512 << 10;
    loop {
        match operator.publish(BALLAST, vec![0; size].into()).await?.await {
            Ok(_) => {}
            Err(refusal) if size == 1 => return Ok(refusal.to_string()),
            Err(_) => size /= 2,
        }
    }
}

/// Waits until `/readyz` fails, as it must when nothing can fire, and gives the cause that it names.
async fn why_unready(site: &mut Site) -> String {
    let api = site.api().await;
    eventually("/readyz fails", async || api.ready().await.err().ok_or("it is ready")).await.to_string()
}
