//! Benchmarks and fault drills over real Cronjet processes. docs/performance.md and docs/drills.md have the methods.

mod bench;
mod cron;
mod drain;
mod drill;
mod handler;
mod report;
mod submit;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Measures one scenario on a fresh installation, and ends with one line of JSON.
#[derive(Parser)]
#[command(name = "loadtest/run", bin_name = "loadtest/run")]
enum Scenario {
    #[command(flatten)]
    Benchmark(Benchmark),
    #[command(flatten)]
    Drill(drill::Drill),
    /// Every drill in turn, with a line of JSON for each
    Drills,
    /// What the drills start as an executor
    #[command(hide = true)]
    Executor { records: PathBuf, apps: Vec<String> },
}

#[derive(Subcommand)]
enum Benchmark {
    /// N jobs are due on every whole second
    Cron { n: u32 },
    /// N stored runs are worked off, timed from start-up
    Drain { n: u32 },
    /// N clients submit one run a call; then single runs show the time from submit to start
    Submit {
        #[arg(default_value_t = 64)]
        n: u32,
    },
}

#[tokio::main]
async fn main() -> anyhow::Result<ExitCode> {
    match Scenario::parse() {
        Scenario::Benchmark(benchmark) => measure(benchmark).await?,
        Scenario::Drill(drill) => return Ok(drill::run([drill]).await),
        Scenario::Drills => return Ok(drill::run(drill::Drill::all()).await),
        Scenario::Executor { records, apps } => drill::executor::run(&records, &apps).await?,
    }
    Ok(ExitCode::SUCCESS)
}

async fn measure(benchmark: Benchmark) -> anyhow::Result<()> {
    let mut bench = bench::Bench::start().await?;
    let (name, n, measured) = match benchmark {
        Benchmark::Cron { n } => ("cron", n, cron::measure(&mut bench, n).await?),
        Benchmark::Drain { n } => ("drain", n, drain::measure(&mut bench, n).await?),
        Benchmark::Submit { n } => ("submit", n, submit::measure(&mut bench, n).await?),
    };
    println!("{}", report::line(name, n, measured, bench.peak_memory_mb()));
    Ok(())
}
