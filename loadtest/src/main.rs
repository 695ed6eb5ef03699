//! Benchmarks over real Cronjet processes. docs/performance.md has the method.

mod bench;
mod cron;
mod drain;
mod handler;
mod report;
mod submit;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Measures one scenario on a fresh installation, and ends with one line of JSON.
#[derive(Parser)]
#[command(name = "loadtest/run", bin_name = "loadtest/run")]
enum Scenario {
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
async fn main() -> anyhow::Result<()> {
    let scenario = Scenario::parse();
    let mut bench = bench::Bench::start().await?;
    let (name, n, measured) = match scenario {
        Scenario::Cron { n } => ("cron", n, cron::measure(&mut bench, n).await?),
        Scenario::Drain { n } => ("drain", n, drain::measure(&mut bench, n).await?),
        Scenario::Submit { n } => ("submit", n, submit::measure(&mut bench, n).await?),
    };
    println!("{}", report::line(name, n, measured, bench.peak_memory_mb()));
    Ok(())
}
