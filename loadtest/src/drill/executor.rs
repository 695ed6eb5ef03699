//! The drills' executor: a process of its own, so that it can be killed and frozen.

use std::path::Path;
use std::time::Duration;

use cronjet_events::Timestamp;
use cronjet_worker::{Context, Failure, Job, Worker};
use futures_util::future::try_join_all;
use serde::Deserialize;
use tracing_subscriber::EnvFilter;

use super::starts::{Start, StartWriter};

pub(super) const WORK: Job<Params> = Job::new("work");
const SLOTS: u32 = 2000;

#[derive(Deserialize)]
pub(super) struct Params {
    #[serde(default)]
    work_ms: u64,
}

/// Serves each of `apps` until SIGTERM, and keeps its record in the folder `records`.
pub(crate) async fn run(records: &Path, apps: &[String]) -> anyhow::Result<()> {
    let filter = EnvFilter::try_from_env("CRONJET_LOG").unwrap_or_else(|_| EnvFilter::new("cronjet=info"));
    tracing_subscriber::fmt().with_env_filter(filter).with_ansi(false).init();
    let serve = async |app: &String| {
        let worker = Worker::from_env(app)?.slots(SLOTS).state(StartWriter::create(records, app)?);
        anyhow::Ok(worker.register(WORK, work).run().await?)
    };
    try_join_all(apps.iter().map(serve)).await.map(drop)
}

async fn work(context: Context<StartWriter>, Params { work_ms }: Params) -> Result<(), Failure> {
    context.state().append(&Start {
        job: context.job().to_string(),
        instant: context.scheduled_at().timestamp_millis(),
        run: context.run_id(),
        attempt: context.attempt(),
        at: Timestamp::now().millis(),
    })?;
    if work_ms > 0 {
        context.until_cancelled(tokio::time::sleep(Duration::from_millis(work_ms))).await?;
    }
    Ok(())
}
