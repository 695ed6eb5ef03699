//! The `cronjet` program: every role, the executor and the command line.

mod dev;
mod durability;
mod executor;
mod nats;
mod rebuild;
mod roles;
mod serve;

use std::io::IsTerminal;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use tracing_subscriber::EnvFilter;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// What is logged unless `CRONJET_LOG` says otherwise. The libraries' own notes repeat ours.
const DEFAULT_LOG: &str = "warn,cronjet=info,async_nats=off,sqlx=error";
/// For a command that reports in its own words.
const QUIET_LOG: &str = "warn,async_nats=off,sqlx=error";

/// A distributed job scheduler that loses no occurrence and doubles none.
#[derive(Parser)]
#[command(version, after_help = "Start with `cronjet dev --examples`, and then try `cronjet runs` beside it.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run everything on this machine, with a private NATS and Postgres
    Dev(dev::Args),
    /// Run roles against your own NATS and Postgres
    Serve(serve::Args),
    /// Run an app's command jobs on this machine
    Executor(executor::Args),
    /// Restore Postgres from the streams
    Rebuild(rebuild::Args),
    #[command(flatten)]
    Client(cronjet_cli::Command),
}

fn main() -> ExitCode {
    run(Cli::parse().command).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

fn run(command: Command) -> anyhow::Result<ExitCode> {
    let mut runtime = match command {
        Command::Client(_) => tokio::runtime::Builder::new_current_thread(),
        Command::Rebuild(_) => {
            start_logging(QUIET_LOG)?;
            tokio::runtime::Builder::new_multi_thread()
        }
        _ => {
            start_logging(DEFAULT_LOG)?;
            tokio::runtime::Builder::new_multi_thread()
        }
    };
    runtime.enable_all().build()?.block_on(async {
        match command {
            Command::Dev(args) => dev::run(args).await?,
            Command::Serve(args) => serve::run(args).await?,
            Command::Executor(args) => executor::run(args).await?,
            Command::Rebuild(args) => rebuild::run(args).await?,
            Command::Client(command) => return cronjet_cli::run(command).await,
        }
        Ok(ExitCode::SUCCESS)
    })
}

fn start_logging(default: &str) -> anyhow::Result<()> {
    let directives = std::env::var("CRONJET_LOG").unwrap_or_else(|_| default.into());
    let filter =
        EnvFilter::try_new(directives).map_err(|cause| anyhow::anyhow!("CRONJET_LOG is no log filter: {cause}"))?;
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).with_target(false);
    log.with_ansi(std::io::stderr().is_terminal()).init();
    Ok(())
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn the_arguments_are_consistent() {
        super::Cli::command().debug_assert();
    }
}
