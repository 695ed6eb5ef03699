//! Runs many seeds, or replays one.

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use clap::Parser;
use cronjet_events::Span;
use cronjet_simulator::{Report, Sight, simulate};
use tracing_subscriber::fmt::format::Writer;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// More failures than this teach nothing new.
const MAX_FAILURES: u64 = 10;
const PROGRESS_EVERY: u64 = 10_000;

/// Simulates Cronjet under faults, and checks its promises.
#[derive(Parser)]
#[command(bin_name = "scripts/simulate")]
struct Args {
    /// Replay this seed, and print all that happens
    #[arg(long, value_name = "SEED", conflicts_with_all = ["seeds", "duration", "from"])]
    replay: Option<u64>,
    /// Stop after this many seeds [default: 1000, or with --for no limit]
    #[arg(long, value_name = "N")]
    seeds: Option<u64>,
    /// Stop after this long, such as 8h
    #[arg(long = "for", value_name = "TIME")]
    duration: Option<Span>,
    /// The first seed [default: a random one]
    #[arg(long, value_name = "SEED")]
    from: Option<u64>,
    /// Seeds at once [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
}

#[derive(Default)]
struct Tally {
    seeds: u64,
    failures: u64,
    executions: usize,
    simulated: Duration,
    sights: BTreeMap<Sight, u64>,
}

impl Tally {
    fn add(&mut self, seed: u64, report: Report) {
        (self.seeds, self.executions, self.simulated) =
            (self.seeds + 1, self.executions + report.executions, self.simulated + report.elapsed);
        report.sights.into_iter().for_each(|sight| *self.sights.entry(sight).or_default() += 1);
        if !report.violations.is_empty() {
            self.failures += 1;
            println!("seed {seed} fails; replay it with `scripts/simulate --replay {seed}`");
            report.violations.iter().for_each(|violation| println!("  {violation}"));
        }
        if self.seeds.is_multiple_of(PROGRESS_EVERY) {
            eprintln!("{} seeds so far", self.seeds);
        }
    }

    fn conclude(self) -> ExitCode {
        self.sights.iter().for_each(|(sight, seeds)| println!("{seeds:>9} seeds saw {sight:?}"));
        let simulated = Span::from(Duration::from_secs(self.simulated.as_secs()));
        println!("{} attempts ran in {simulated} of virtual time", self.executions);
        println!("{} passed, {} failed", self.seeds - self.failures, self.failures);
        if self.failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }
}

fn main() -> ExitCode {
    let args = Args::parse();
    args.replay.map_or_else(|| explore(&args), replay).conclude()
}

fn replay(seed: u64) -> Tally {
    fn virtual_time(out: &mut Writer<'_>) -> std::fmt::Result {
        static START: std::sync::LazyLock<tokio::time::Instant> = std::sync::LazyLock::new(tokio::time::Instant::now);
        write!(out, "{:8.3}", START.elapsed().as_secs_f64())
    }
    let log = tracing_subscriber::fmt().with_max_level(tracing::Level::DEBUG).with_target(false).with_ansi(false);
    log.with_timer(virtual_time as fn(&mut Writer<'_>) -> std::fmt::Result).init();
    let mut tally = Tally::default();
    tally.add(seed, simulate(seed));
    tally
}

fn explore(args: &Args) -> Tally {
    let (from, began) = (args.from.unwrap_or_else(|| rand::random::<u32>().into()), Instant::now());
    let seeds = args.seeds.unwrap_or(if args.duration.is_some() { u64::MAX } else { 1000 });
    let threads = args.threads.or_else(|| std::thread::available_parallelism().ok().map(usize::from)).unwrap_or(1);
    println!("seeds from {from}");
    let (taken, tally) = (AtomicU64::new(0), Mutex::new(Tally::default()));
    let work = || {
        while let index = taken.fetch_add(1, Relaxed)
            && index < seeds
            && args.duration.is_none_or(|limit| began.elapsed() < limit.duration())
            && tally.lock().unwrap().failures < MAX_FAILURES
        {
            let seed = from.wrapping_add(index);
            let report = simulate(seed);
            tally.lock().unwrap().add(seed, report);
        }
    };
    std::thread::scope(|scope| (0..threads).for_each(|_| _ = scope.spawn(work)));
    tally.into_inner().unwrap()
}
