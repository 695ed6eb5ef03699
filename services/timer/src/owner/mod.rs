//! Drives the engine of one partition: decide, append, act.

mod effects;
mod feeds;
mod health;
mod load;
mod trim;
mod upkeep;

use std::sync::Arc;
use std::time::Duration;

use cronjet_bus::{Append, Appended, Error, Result};
use cronjet_engine::Engine;
use cronjet_events::Partition;
use cronjet_events::node::{OwnerState, RENEWAL_INTERVAL};
use tokio::sync::mpsc::UnboundedSender;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use self::feeds::Feeds;
use self::health::Health;
use self::load::Standby;
use self::upkeep::Upkeep;
use crate::{STUCK_AFTER, Shared};

/// How long an append may hold up a hand-over.
const RELEASE_GRACE: Duration = Duration::from_millis(500);
const APPEND_RETRY: Duration = Duration::from_millis(50);
const LOAD_RETRY: Duration = Duration::from_millis(200);
const HALT_RETRY: Duration = Duration::from_secs(5);

/// What a node tells an owner.
#[derive(Clone, Default)]
pub(crate) struct Cues {
    /// The partition is free, so take it. Until then the owner only loads it.
    pub(crate) turn: CancellationToken,
    /// Let it go.
    pub(crate) release: CancellationToken,
}

/// What an owner tells its node.
pub(crate) enum News {
    /// It has loaded the partition, and waits for its turn.
    Ready,
    State(OwnerState),
    Gone,
}

pub(crate) type NewsSender = UnboundedSender<(Partition, News)>;

/// Says that the partition is free when it is dropped, after a panic too.
struct Announcer {
    partition: Partition,
    news: NewsSender,
    state: OwnerState,
}

impl Announcer {
    fn announce(&mut self, state: OwnerState) {
        if state == self.state {
            return;
        }
        match &state {
            OwnerState::Loading => tracing::info!("loading"),
            OwnerState::Firing => tracing::info!("firing"),
            OwnerState::Halted(cause) => tracing::error!(cause, "the partition is not firing"),
        }
        self.state = state.clone();
        self.tell(News::State(state));
    }

    fn tell(&self, news: News) {
        self.news.send((self.partition, news)).ok();
    }
}

impl Drop for Announcer {
    fn drop(&mut self) {
        self.tell(News::Gone);
    }
}

/// Owns a partition until it is released, or until another writer turns up in its journal.
pub(crate) async fn run(shared: Arc<Shared>, partition: Partition, news: NewsSender, cues: Cues) {
    let mut announcer = Announcer { partition, news, state: OwnerState::Loading };
    let work = async {
        while let Err(error) = own(&shared, &mut announcer, &cues).await {
            if cues.turn.is_cancelled() {
                announcer.announce(OwnerState::Halted(error.to_string()));
            }
            sleep(if error.is_passing() { LOAD_RETRY } else { HALT_RETRY }).await;
        }
    };
    tokio::select! {
        biased;
        () = work => {}
        () = async { cues.release.cancelled().await; sleep(RELEASE_GRACE).await } => {}
    }
}

async fn own(shared: &Arc<Shared>, announcer: &mut Announcer, Cues { turn, release }: &Cues) -> Result<()> {
    let partition = announcer.partition;
    let load = async {
        let mut standby = Standby::load(&shared.bus, partition).await?;
        announcer.tell(News::Ready);
        standby.follow_until(turn).await?;
        standby.take_over(shared).await
    };
    let Some((mut engine, read)) = release.run_until_cancelled(load).await.transpose()? else { return Ok(()) };
    let mut feeds = Feeds::open(shared, partition, engine.state().covers()).await?;
    let (mut upkeep, mut sequence) = (Upkeep::start(shared, partition, read), read.sequence);

    let mut health = Health::default();
    while !release.is_cancelled() {
        feeds.pass_waiting(&mut engine)?;
        let decision = engine.decide(shared.clock.now(), shared.journals.message_bytes);
        let bytes = decision.message.as_ref().map(Vec::len);
        if let Some(message) = decision.message {
            let message = shared.bus.prepare_append(partition, sequence, message.into());
            if append(shared, &message, announcer).await == Appended::Theirs {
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
        announcer.announce(health.judge(&engine, shared));
        idle(shared, &mut engine, &mut feeds, release).await?;
    }
    tracing::info!(sequence, "handing over");
    Ok(())
}

/// Sends the same message until its sequence is filled, by it or by another.
async fn append(shared: &Shared, append: &Append, announcer: &mut Announcer) -> Appended {
    let began = Instant::now();
    let mut make_room_at = began;
    loop {
        let error = match shared.bus.append(append).await {
            Ok(appended) => return appended,
            Err(error) => error,
        };
        tracing::debug!(%error, "repeating an append");
        if matches!(error, Error::Full(_)) && Instant::now() >= make_room_at {
            trim::make_room(&shared.bus, announcer.partition).await.ok();
            make_room_at = Instant::now() + HALT_RETRY;
        }
        if began.elapsed() >= STUCK_AFTER {
            announcer.announce(OwnerState::Halted(error.to_string()));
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
