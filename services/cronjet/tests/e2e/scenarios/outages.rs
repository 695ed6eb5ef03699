//! Postgres and NATS in trouble.

use std::time::Duration;

use cronjet_client::{RunStatus, Timestamp};
use cronjet_rig::{Process, Signal, TOKEN, eventually};
use nix::sys::signal::kill;
use nix::unistd::Pid;

use crate::record::Record;
use crate::support::{administer, all_runs, apply, finished, rig, written};

#[tokio::test]
async fn no_overlap_jobs_fire_through_dropped_connections_and_a_stop_of_postgres() {
    let mut rig = rig().await;
    let server = rig.serve_all().await;
    let _executor = rig.executor("app", "executor", &[]);
    let record = Record::start(&rig, &server.client, &["app"], 20).await;

    let drop_connections = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'cronjet'";
    for _ in 0..10 {
        record.goes_on_for(0).await;
        administer(rig.postgres.url(), drop_connections).await;
    }
    rig.postgres.stop().await.unwrap();
    record.goes_on_for(3).await;
    rig.postgres.restart().await.unwrap();
    record.assert_exactly_once(&server.client).await;
}

/// Freezes NATS from before a daily job's instant until `past` it.
async fn freeze_nats_over_a_daily_job(past: Duration) {
    let rig = rig().await;
    let server = rig.serve_all().await;
    let mut executor = rig.executor("app", "executor", &[]);
    executor.logged("executor started").await;
    let second = Timestamp::now().millis() / 1000 + 5;
    let (due, cron) = (
        Timestamp::from_millis(second * 1000),
        format!("{} {} {} * * *", second % 60, second / 60 % 60, second / 3600 % 24),
    );
    let job = format!("{{ name: daily, schedules: [{{ cron: '{cron}' }}], run: {{ command: 'echo ran >> ran' }} }}");
    apply(&server.client, &format!("app: app\njobs: [{job}]")).await;

    let nats = Pid::from_raw(rig.nats.pid().cast_signed());
    kill(nats, Signal::SIGSTOP).unwrap();
    tokio::time::sleep((due + past).since(Timestamp::now())).await;
    kill(nats, Signal::SIGCONT).unwrap();

    let run = eventually("there is a run", async || all_runs(&server.client).await.pop().ok_or("none")).await;
    let run = finished(&server.client, run.id).await.run;
    assert_eq!((run.status, run.scheduled_at, run.late), (RunStatus::Succeeded, due, true));
    assert_eq!(all_runs(&server.client).await, [run]);
    assert_eq!(written(&rig, "ran"), ["ran"]);
    let mut listing = Process::spawn(&mut rig.cronjet(&["runs", "--url", server.client.url(), "--token", TOKEN]));
    assert!(listing.wait().await.success() && listing.output().contains(" late"), "{}", listing.output());
}

#[tokio::test]
async fn a_daily_job_runs_once_and_is_marked_late_after_nats_was_frozen() {
    freeze_nats_over_a_daily_job(Duration::from_secs(6)).await;
}

#[tokio::test]
#[ignore = "slow"]
async fn a_daily_job_outlasts_a_freeze_of_nearly_a_minute() {
    freeze_nats_over_a_daily_job(Duration::from_secs(50)).await;
}
