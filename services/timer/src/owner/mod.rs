//! Drives the engine of one partition: decide, append, act.

mod effects;
mod feeds;
mod load;
mod trim;
mod upkeep;

use std::sync::Arc;
use std::time::Duration;

use cronjet_bus::{Append, Appended, Result};
use cronjet_engine::Engine;
use cronjet_events::Partition;
use cronjet_events::node::{OwnerState, RENEWAL_INTERVAL};
use tokio::sync::mpsc::UnboundedSender;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use self::feeds::Feeds;
use self::upkeep::Upkeep;
use crate::Shared;

/// How long an append may hold up a hand-over.
const RELEASE_GRACE: Duration = Duration::from_millis(500);
const APPEND_RETRY: Duration = Duration::from_millis(50);
const LOAD_RETRY: Duration = Duration::from_millis(200);
const HALT_RETRY: Duration = Duration::from_secs(5);

/// What an owner tells its node. With no state, it has let the partition go.
pub(crate) struct News {
    pub(crate) partition: Partition,
    pub(crate) state: Option<OwnerState>,
}

/// Says that the partition is free when it is dropped, after a panic too.
struct Announcer {
    partition: Partition,
    news: UnboundedSender<News>,
}

impl Announcer {
    fn announce(&self, state: Option<OwnerState>) {
        self.news.send(News { partition: self.partition, state }).ok();
    }
}

impl Drop for Announcer {
    fn drop(&mut self) {
        self.announce(None);
    }
}

/// Owns a partition until it is released, or until another writer turns up in its journal.
pub(crate) async fn run(
    shared: Arc<Shared>,
    partition: Partition,
    news: UnboundedSender<News>,
    release: CancellationToken,
) {
    let announcer = Announcer { partition, news };
    let work = async {
        while let Err(error) = own(&shared, &announcer, &release).await {
            tracing::error!(%error, "the partition is not firing");
            announcer.announce(Some(OwnerState::Halted(error.to_string())));
            sleep(if error.is_passing() { LOAD_RETRY } else { HALT_RETRY }).await;
        }
    };
    tokio::select! {
        biased;
        () = work => {}
        () = async { release.cancelled().await; sleep(RELEASE_GRACE).await } => {}
    }
}

async fn own(shared: &Arc<Shared>, announcer: &Announcer, release: &CancellationToken) -> Result<()> {
    let partition = announcer.partition;
    let Some(loaded) = release.run_until_cancelled(load::load(shared, partition)).await else { return Ok(()) };
    let load::Loaded { mut engine, mut sequence, tail_bytes, snapshot_bytes } = loaded?;
    let mut feeds = Feeds::open(shared, partition, engine.state().covers()).await?;
    let mut upkeep = Upkeep::start(shared, partition, tail_bytes, snapshot_bytes);
    let mut firing = false;

    while !release.is_cancelled() {
        feeds.pass_waiting(&mut engine)?;
        let decision = engine.decide(shared.clock.now(), shared.journals.message_bytes);
        let bytes = decision.message.as_ref().map(Vec::len);
        if let Some(message) = decision.message {
            if append(shared, shared.bus.prepare_append(partition, sequence, message.into())).await == Appended::Theirs
            {
                tracing::warn!(sequence, "another writer is in the journal, so this owner's state is stale");
                return Ok(());
            }
            sequence += 1;
            tracing::trace!(sequence, bytes, "appended");
        }
        effects::carry_out(shared, decision.effects, &mut feeds).await;
        if let Some(bytes) = bytes {
            upkeep.appended(sequence, bytes, engine.state());
        }
        if !firing && engine.is_firing() {
            firing = true;
            tracing::info!(sequence, "firing");
            announcer.announce(Some(OwnerState::Firing));
        }
        idle(shared, &mut engine, &mut feeds, release).await?;
    }
    tracing::info!(sequence, "handing over");
    Ok(())
}

/// Sends the same message until its sequence is filled, by it or by another.
async fn append(shared: &Shared, append: Append) -> Appended {
    let mut warned = false;
    loop {
        match shared.bus.append(&append).await {
            Ok(appended) => return appended,
            Err(error) if !std::mem::replace(&mut warned, true) => {
                tracing::warn!(%error, "firing waits for the journal")
            }
            Err(_) => {}
        }
        sleep(APPEND_RETRY).await;
    }
}

async fn idle(shared: &Shared, engine: &mut Engine, feeds: &mut Feeds, release: &CancellationToken) -> Result<()> {
    // The time of day may step with each renewal of the lease.
    let wait = engine.idle_for(shared.clock.now()).unwrap_or(Duration::MAX).min(RENEWAL_INTERVAL);
    if wait.is_zero() {
        tokio::task::coop::consume_budget().await;
        return Ok(());
    }
    tokio::select! {
        biased;
        passed = feeds.pass_next(engine) => passed,
        () = sleep(wait) => Ok(()),
        () = release.cancelled() => Ok(()),
    }
}
