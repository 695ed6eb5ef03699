//! `cronjet executor`

use std::collections::BTreeSet;

use cronjet_events::{AppName, ExecutorName, QueueName, Span};
use cronjet_executor::Kind;
use cronjet_worker::Worker;
use nix::sys::resource::{Resource, getrlimit, setrlimit};

use crate::nats::NatsArgs;

pub(crate) const DEFAULT_SLOTS: u32 = 64;
/// Two pipes of output, the process and its tripwire, with one to spare.
const FILES_PER_SLOT: u64 = 6;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The app whose jobs it runs
    #[arg(long)]
    app: AppName,
    /// The kinds of job that it may run: command
    #[arg(long, required = true, value_delimiter = ',', value_name = "KINDS")]
    allow: Vec<Kind>,
    /// How many attempts it runs at once
    #[arg(long, default_value_t = DEFAULT_SLOTS, value_name = "N")]
    slots: u32,
    /// What history calls it [default: its host and process id]
    #[arg(long)]
    name: Option<ExecutorName>,
    /// The queue that it serves
    #[arg(long, default_value_t)]
    queue: QueueName,
    /// How long jobs may go on after SIGTERM; and, up to 10s, how long a job has between TERM and KILL
    #[arg(long, default_value = "30s", value_name = "TIME")]
    grace: Span,
    #[command(flatten)]
    nats: NatsArgs,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<()> {
    let mut worker = Worker::new(args.nats.into(), &args.app)?.queue(&*args.queue).grace(args.grace.duration());
    if let Some(name) = args.name {
        worker = worker.name(&*name);
    }
    Ok(equip(worker, args.allow, args.slots)?.run().await?)
}

/// Gives a worker the built-in handlers, and this process the open files that they need.
pub(crate) fn equip(worker: Worker, kinds: impl IntoIterator<Item = Kind>, slots: u32) -> anyhow::Result<Worker> {
    let (soft, hard) = getrlimit(Resource::RLIMIT_NOFILE)?;
    let needed = 256 + FILES_PER_SLOT * u64::from(slots.min(cronjet_events::limits::SLOTS));
    anyhow::ensure!(needed <= hard, "{slots} slots need {needed} open files, and the limit is {hard}: lower --slots");
    setrlimit(Resource::RLIMIT_NOFILE, soft.max(needed), hard)?;
    Ok(BTreeSet::from_iter(kinds).into_iter().fold(worker.slots(slots), |worker, kind| kind.register(worker)))
}
