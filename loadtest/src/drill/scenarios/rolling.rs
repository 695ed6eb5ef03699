//! `rolling-restart`

use crate::drill::faults::Target;
use crate::drill::leaders::caught_up;
use crate::drill::outcome::Outcome;
use crate::drill::site::{Layout, Site};

pub(in crate::drill) async fn run() -> anyhow::Result<Outcome> {
    let mut site = Site::start(Layout::CLUSTER).await?;
    let servers = (0..site.nats.len()).map(Target::Nats).chain([Target::Postgres]);
    for target in servers.chain((0..site.members.len()).map(Target::Member)) {
        site.restart(target).await?;
        if let Target::Member(index) = target {
            site.members[index].started().await;
        }
        caught_up(&site.nats).await;
        site.healthy().await;
        site.firing().await;
    }
    let outcome = site.conclude().await;
    let failed = outcome.verdict.failed;
    Ok(outcome.require(failed == 0, format!("{failed} runs failed")))
}
