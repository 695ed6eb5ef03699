use std::io;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use cronjet_client::Client;
use cronjet_events::api::{Durability, ExecutorStatus, NatsStatus, PartitionState, PartitionStatus, Status};

use crate::output::{BAD, Format, GOOD, NOTABLE, Out, Piece, STRONG, Table, count, plain, shortened, styled, time};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    format: Format,
}

pub(crate) async fn run(args: Args, client: &Client) -> Result<ExitCode> {
    let status = client.status().await?;
    if args.format.json {
        Out::stdout().json(&status)?;
    } else {
        print(&mut Out::stdout(), client.url(), &status)?;
    }
    Ok(if status.healthy { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn print(out: &mut Out, url: &str, status: &Status) -> io::Result<()> {
    let verdict = if status.healthy { styled(GOOD.bold(), "healthy") } else { styled(BAD.bold(), "unhealthy") };
    out.line([plain(format_args!("Cronjet {} at {url} is ", status.version)), verdict])?;
    for (label, style, texts) in [("problem: ", BAD, &status.problems), ("warning: ", NOTABLE, &status.warnings)] {
        texts.iter().try_for_each(|text| out.line([styled(style.bold(), label), plain(text)]))?;
    }
    out.say("")?;
    out.line([styled(STRONG, "NATS      "), nats(&status.nats)])?;
    out.line([styled(STRONG, "Postgres  "), postgres(status)])?;
    if !status.partitions.is_empty() {
        out.say("")?;
        Table::new(["PARTITION", "STATE", "HOST", "NODE"], status.partitions.iter().map(partition)).print(out)?;
    }
    if !status.executors.is_empty() {
        out.say("")?;
        Table::new(["EXECUTOR", "APP", "QUEUE", "BUSY", "HANDLERS"], status.executors.iter().map(executor))
            .print(out)?;
    }
    Ok(())
}

fn nats(nats: &NatsStatus) -> Piece {
    if !nats.reachable {
        return styled(BAD, "out of reach");
    }
    let durability = match nats.durability {
        Durability::Always => "fsyncs every write",
        Durability::Lazy => "does not fsync every write",
        Durability::Unknown => "not seen to fsync every write",
    };
    plain(format_args!("{}, {}, {durability}", nats.version, count(nats.replicas as u64, "replica")))
}

fn postgres(status: &Status) -> Piece {
    match status.projection.iter().map(|stream| stream.lag_ms).max() {
        _ if !status.postgres.reachable => styled(BAD, "out of reach"),
        None => plain("answers"),
        Some(..1000) => plain("history is up to date"),
        Some(lag) => styled(NOTABLE, format_args!("history is {} behind", time::rough(Duration::from_millis(lag)))),
    }
}

fn partition(status: &PartitionStatus) -> [Piece; 4] {
    let state = match status.state {
        PartitionState::Firing => styled(GOOD, "firing"),
        PartitionState::Loading => styled(NOTABLE, "loading"),
        PartitionState::Halted => styled(BAD, "halted"),
        PartitionState::Unowned => styled(BAD, "unowned"),
    };
    let owner = status.owner.map(|owner| owner.to_string()).unwrap_or_default();
    [plain(status.partition), state, plain(status.host.as_deref().unwrap_or_default()), plain(owner)]
}

fn executor(status: &ExecutorStatus) -> [Piece; 5] {
    let busy = match status.slots {
        0 => format!("{}, draining", status.running),
        slots => format!("{}/{slots}", status.running),
    };
    let handlers = status.handlers.iter().map(|handler| &**handler).collect::<Vec<_>>().join(", ");
    [plain(&status.name), plain(&status.app), plain(&status.queue), plain(busy), plain(shortened(&handlers, 60))]
}
