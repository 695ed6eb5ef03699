//! Fault drills: real processes under a steady load, something going wrong, and one verdict on what came of it.

mod audit;
pub(crate) mod executor;
mod faults;
mod leaders;
mod load;
mod member;
mod outcome;
mod scenarios;
mod site;
mod starts;
mod verdict;

use std::fmt::Display;
use std::panic::AssertUnwindSafe;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::anyhow;
use clap::Subcommand;
use cronjet_events::Timestamp;
use futures_util::FutureExt;

use self::outcome::Outcome;
use self::scenarios::{chaos, leader, outages, rebuild, rolling, succession};

const CHAOS_SECONDS: u64 = 60;
const AWAY_SECONDS: u64 = 120;
const MANY_JOBS: u32 = 100_000;

#[derive(Clone, Copy, Subcommand)]
pub(crate) enum Drill {
    /// For N seconds, every kind of process is killed, frozen, restarted and cut off
    Chaos {
        #[arg(default_value_t = CHAOS_SECONDS)]
        n: u64,
        /// Repeats the faults of an earlier drill
        #[arg(long)]
        seed: Option<u64>,
    },
    /// NATS is down for N seconds
    NatsAway {
        #[arg(default_value_t = AWAY_SECONDS)]
        n: u64,
    },
    /// Postgres is lost and rebuilt, before and after a trim of the journals
    Rebuild,
    /// The stream of offers is deleted
    TriggersWiped,
    /// NATS runs out of storage, and then has room again
    StorageFull,
    /// Every process is restarted in turn, and no run may fail
    RollingRestart,
    /// The timer that owns N jobs is killed, all through a cycle of snapshots
    Takeover {
        #[arg(default_value_t = MANY_JOBS)]
        n: u32,
    },
    /// The timer that owns a few jobs, and then N, is asked to stop
    Handover {
        #[arg(default_value_t = MANY_JOBS)]
        n: u32,
    },
    /// The NATS server that leads the journal is killed
    NatsLeader,
}

impl Drill {
    pub(crate) fn all() -> [Self; 9] {
        [
            Self::Chaos { n: CHAOS_SECONDS, seed: None },
            Self::NatsAway { n: AWAY_SECONDS },
            Self::Rebuild,
            Self::TriggersWiped,
            Self::StorageFull,
            Self::RollingRestart,
            Self::Takeover { n: MANY_JOBS },
            Self::Handover { n: MANY_JOBS },
            Self::NatsLeader,
        ]
    }

    async fn perform(self) -> (&'static str, anyhow::Result<Outcome>) {
        let (name, drill) = match self {
            Self::Chaos { n, seed } => {
                let seed = seed.unwrap_or_else(|| rand::random::<u32>().into());
                ("chaos", chaos::run(Duration::from_secs(n), seed).boxed_local())
            }
            Self::NatsAway { n } => ("nats-away", outages::nats_away(Duration::from_secs(n)).boxed_local()),
            Self::Rebuild => ("rebuild", rebuild::run().boxed_local()),
            Self::TriggersWiped => ("triggers-wiped", outages::triggers_wiped().boxed_local()),
            Self::StorageFull => ("storage-full", outages::storage_full().boxed_local()),
            Self::RollingRestart => ("rolling-restart", rolling::run().boxed_local()),
            Self::Takeover { n } => ("takeover", succession::takeover(n).boxed_local()),
            Self::Handover { n } => ("handover", succession::handover(n).boxed_local()),
            Self::NatsLeader => ("nats-leader", leader::run().boxed_local()),
        };
        tell(format_args!("starting the drill {name}"));
        // The rig panics when it gives up waiting, and has then said what for.
        let outcome = AssertUnwindSafe(drill).catch_unwind().await;
        (name, outcome.unwrap_or_else(|_| Err(anyhow!("the drill could not go on: see the panic above"))))
    }
}

/// Prints a line of JSON for each drill, and fails if any does.
pub(crate) async fn run(drills: impl IntoIterator<Item = Drill>) -> ExitCode {
    let mut code = ExitCode::SUCCESS;
    for drill in drills {
        let begin = Instant::now();
        let (name, outcome) = drill.perform().await;
        let line = outcome::line(name, outcome, begin.elapsed());
        println!("{line}");
        if line["pass"] != true {
            code = ExitCode::FAILURE;
        }
    }
    code
}

/// Says what the drill does, with a time to match against the processes' logs.
fn tell(what: impl Display) {
    eprintln!("{} {what}", Timestamp::now());
}
