//! `submit`

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use cronjet_client::api::SubmitRequest;
use cronjet_client::{Client, JobRef, Json};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};

use crate::bench::Bench;
use crate::handler::{Params, now_us};
use crate::report::Measured;

/// Clients wait while this many runs have not started, so the rate is one that can be kept up.
const MAX_BACKLOG: u64 = 2000;

struct Submitter {
    client: Client,
    job: JobRef,
    stored: AtomicU64,
}

impl Submitter {
    async fn submit(&self, params: Option<Json>) -> anyhow::Result<()> {
        self.client.submit(&self.job, &SubmitRequest { params, ..SubmitRequest::default() }).await?;
        self.stored.fetch_add(1, Ordering::Relaxed);
        Ok(())
    }

    fn stored(&self) -> u64 {
        self.stored.load(Ordering::Relaxed)
    }
}

pub(crate) async fn measure(bench: &mut Bench, clients: u32) -> anyhow::Result<Measured> {
    let job = bench.create_one_off_job().await?;
    let submitter = Arc::new(Submitter { client: bench.server.client.clone(), job, stored: AtomicU64::new(0) });
    bench.start_executor()?;
    let runs_per_s = throughput(bench, &submitter, clients).await?;
    let lateness = lateness(bench, &submitter).await?;
    Ok(Measured { runs_per_s, expected: submitter.stored(), actual: bench.recorder.starts(), lateness })
}

/// The runs that succeed in Postgres in 15 s, after 5 s of warm-up.
async fn throughput(bench: &mut Bench, submitter: &Arc<Submitter>, clients: u32) -> anyhow::Result<f64> {
    let open = Instant::now() + Duration::from_secs(5);
    let end = open + Duration::from_secs(15);
    let mut calls = JoinSet::new();
    for _ in 0..clients {
        let (submitter, recorder) = (submitter.clone(), bench.recorder.clone());
        calls.spawn(async move {
            while Instant::now() < end {
                if submitter.stored().saturating_sub(recorder.starts()) < MAX_BACKLOG {
                    submitter.submit(None).await?;
                } else {
                    sleep(Duration::from_millis(20)).await;
                }
            }
            Ok(())
        });
    }
    sleep_until(open).await;
    let (begin, before) = (Instant::now(), bench.succeeded().await);
    sleep_until(end).await;
    let (elapsed, after) = (begin.elapsed(), bench.succeeded().await);
    finish(bench, submitter, calls).await?;
    Ok((after - before) as f64 / elapsed.as_secs_f64())
}

/// From the call to the start, for 1,000 runs at 100 a second.
async fn lateness(bench: &mut Bench, submitter: &Arc<Submitter>) -> anyhow::Result<Vec<i64>> {
    bench.recorder.open_window();
    let (first, mut calls) = (Instant::now(), JoinSet::new());
    for index in 0..1000 {
        sleep_until(first + Duration::from_millis(10) * index).await;
        let (submitter, params) = (submitter.clone(), Json::encode(&Params { submitted_us: Some(now_us()) })?);
        calls.spawn(async move { submitter.submit(Some(params)).await });
    }
    finish(bench, submitter, calls).await?;
    Ok(bench.recorder.close_window())
}

async fn finish(bench: &mut Bench, submitter: &Submitter, calls: JoinSet<anyhow::Result<()>>) -> anyhow::Result<()> {
    calls.join_all().await.into_iter().collect::<anyhow::Result<()>>()?;
    bench.complete(submitter.stored()).await;
    Ok(())
}
