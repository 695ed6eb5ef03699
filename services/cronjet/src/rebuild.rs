//! `cronjet rebuild`

use std::time::Duration;

use anyhow::{Context, bail};
use cronjet_bus::{Bus, Installation, Provision, Stream};
use cronjet_projector::{Headway, OldHistory, Rebuild, RebuildError, Shortfall};
use cronjet_store::Store;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use crate::nats::NatsArgs;

const POLL: Duration = Duration::from_millis(100);
const REPORT_EVERY: Duration = Duration::from_secs(1);
/// Longer than a projector waits for Postgres, so that one failure is ridden out.
const STALLED_AFTER: Duration = Duration::from_secs(90);
/// A reset takes every table, and so can lose a deadlock with a reader.
const TRIES: u32 = 5;

#[derive(clap::Args)]
#[command(after_help = "Other nodes may go on running. History that the streams no longer hold is kept.")]
pub(crate) struct Args {
    #[command(flatten)]
    nats: NatsArgs,
    /// The database, which is created if need be: postgres://USER:PASSWORD@HOST/DATABASE
    #[arg(long, env = "DATABASE_URL", hide_env_values = true, value_name = "URL")]
    database_url: String,
    /// Empty the database first, and lose for good whatever the streams no longer hold
    #[arg(long)]
    discard_history: bool,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<()> {
    let store = Store::connect(&args.database_url)?;
    let bus = Bus::connect(&args.nats.into()).await?;
    // Provisioning would make an empty installation out of a mistyped address.
    bus.state(Stream::Catalog).await.context("found nothing to rebuild from: check NATS_URL and CRONJET_PREFIX")?;
    let installation = bus.provision(Provision::default()).await?;
    if store.create_database().await? {
        eprintln!("created the database");
    }
    let old_history = if args.discard_history { OldHistory::Discard } else { OldHistory::Keep };
    let rebuild = begin(&bus, installation, &store, old_history).await?;
    if rebuild.has_repaired {
        eprintln!("the tables were damaged, and are made anew");
    }

    // This one stands by if another projector is quicker.
    let projecting = cronjet_projector::run(bus, installation, store, CancellationToken::new());
    let messages = tokio::select! {
        Err(error) = projecting => return Err(error).context("the rebuild has stopped part-way"),
        watched = watch(&rebuild) => watched?,
    };
    println!("rebuilt Postgres from {messages} messages");
    let shortfalls = rebuild.shortfalls().await?;
    if shortfalls.is_empty() {
        println!("every definition and all history is restored");
    }
    shortfalls.iter().for_each(|shortfall| println!("{}", describe(shortfall)));
    Ok(())
}

async fn begin(bus: &Bus, installation: Installation, store: &Store, old: OldHistory) -> anyhow::Result<Rebuild> {
    let mut tries = 1;
    loop {
        match Rebuild::begin(bus, installation, store.clone(), old).await {
            Err(RebuildError::WouldLose(why)) => bail!(
                "{why}, so nothing was changed. Check that NATS_URL and DATABASE_URL belong together. If they do, save \
                 what you need with pg_dump, and accept the loss of all that the streams lack with --discard-history"
            ),
            Err(RebuildError::Store(error)) if error.is_passing() && tries < TRIES => tries += 1,
            begun => return begun.context("the rebuild did not begin"),
        }
        sleep(POLL).await;
    }
}

/// Shows progress until Postgres has caught up, and gives the number of messages.
async fn watch(rebuild: &Rebuild) -> anyhow::Result<u64> {
    let (mut latest, mut moved_at, mut report_at) = (None, Instant::now(), Instant::now());
    loop {
        // The projector logs why Postgres is away.
        let headway = tokio::time::timeout(STALLED_AFTER, rebuild.headway()).await.ok().and_then(Result::ok);
        match headway {
            Some(Headway { total, is_complete: true, .. }) => return Ok(total),
            Some(Headway { done, total, .. }) if headway != latest => {
                (latest, moved_at) = (headway, Instant::now());
                if moved_at >= report_at {
                    eprintln!("restored {done} of {total} messages ({}%)", done * 100 / total.max(1));
                    report_at = moved_at + REPORT_EVERY;
                }
            }
            _ if moved_at.elapsed() > STALLED_AFTER => bail!(
                "the rebuild is stuck: the projectors' logs say why, and any projector finishes it once that is mended"
            ),
            _ => {}
        }
        sleep(POLL).await;
    }
}

fn describe(shortfall: &Shortfall) -> String {
    match shortfall {
        Shortfall::Missing(gap) => format!(
            "not restored: the history of partition {}{} until {}, because its journal was trimmed",
            gap.partition,
            gap.since.map(|since| format!(" from {since}")).unwrap_or_default(),
            gap.until
        ),
        Shortfall::Kept(partition, until) => format!(
            "kept as Postgres had it: the history of partition {partition} until {until}, because its journal was trimmed"
        ),
        Shortfall::Logs(until) => format!("not restored: the logs until {until}, because they have aged out"),
    }
}
