//! `drain N`

use cronjet_client::api::SubmitRequest;
use cronjet_rig::{Signal, until};
use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::time::Instant;

use crate::bench::Bench;
use crate::report::Measured;

pub(crate) async fn measure(bench: &mut Bench, n: u32) -> anyhow::Result<Measured> {
    let (job, request, n) = (bench.create_one_off_job().await?, SubmitRequest::default(), u64::from(n));
    let submits = stream::iter(0..n).map(|_| bench.server.client.submit(&job, &request)).buffer_unordered(128);
    submits.try_for_each(async |_| Ok(())).await?;
    until("Postgres shows every run as waiting", async || bench.unfinished().await == n).await;
    bench.server.process.end(Signal::SIGTERM).await;

    // The time includes the start of the scheduler, and its loading of the stored runs.
    let begin = Instant::now();
    bench.server = bench.rig.serve(&[]).await;
    bench.start_executor()?;
    until("Postgres shows no run unfinished", async || bench.recorder.starts() >= n && bench.unfinished().await == 0)
        .await;
    let runs_per_s = n as f64 / begin.elapsed().as_secs_f64();

    bench.complete(n).await;
    Ok(Measured { runs_per_s, expected: n, actual: bench.recorder.starts(), lateness: Vec::new() })
}
