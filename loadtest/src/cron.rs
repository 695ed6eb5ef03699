//! `cron N`

use std::time::Duration;

use cronjet_rig::until;
use serde_json::json;
use tokio::time::{Instant, sleep_until};

use crate::bench::Bench;
use crate::handler::now_us;
use crate::report::Measured;

const WINDOW_S: u64 = 20;

pub(crate) async fn measure(bench: &mut Bench, n: u32) -> anyhow::Result<Measured> {
    bench.start_executor()?;
    bench
        .create_jobs(
            (0..n).map(|index| json!({"name": format!("job-{index}"), "schedules": [{"cron": "* * * * * *"}]})),
        )
        .await?;
    until("a run starts", async || bench.recorder.starts() > 0).await;

    // After 10 s of warm-up the window opens 10 ms before a whole second, so it holds exactly 20 due instants.
    let into_second = Duration::from_micros((now_us() % 1_000_000) as u64);
    let open = Instant::now() + Duration::from_millis(10_990) - into_second;
    sleep_until(open).await;
    bench.recorder.open_window();
    sleep_until(open + Duration::from_secs(WINDOW_S)).await;
    let lateness = bench.recorder.close_window();

    let (started, closed) = (bench.recorder.starts(), Instant::now());
    bench.complete(started).await;
    eprintln!("Postgres had all {started} runs so far {:.1} s after the window", closed.elapsed().as_secs_f64());
    let actual = lateness.len() as u64;
    Ok(Measured { runs_per_s: actual as f64 / WINDOW_S as f64, expected: WINDOW_S * u64::from(n), actual, lateness })
}
