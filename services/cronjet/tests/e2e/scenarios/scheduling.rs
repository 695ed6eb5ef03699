//! Races between nodes, and between the timer and an operator.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use cronjet_client::{JobRef, Timestamp};
use futures_util::future::join_all;
use tokio::time::sleep;

use crate::record::Record;
use crate::support::{all_runs, apply, rig};

async fn fire_a_hundred_jobs_on_three_new_nodes(seconds: u32) {
    let rig = rig().await;
    let servers = join_all([(); 3].map(|()| rig.serve(&[]))).await;
    let _executor = rig.executor("app", "executor", &[]);
    let record = Record::start(&rig, &servers[0].client, &["app"], 100).await;
    record.goes_on_for(seconds).await;
    record.assert_exactly_once(&servers[1].client).await;
}

#[tokio::test]
async fn three_nodes_on_an_empty_database_run_each_instant_once() {
    fire_a_hundred_jobs_on_three_new_nodes(4).await;
}

#[tokio::test]
#[ignore = "slow"]
async fn three_nodes_on_an_empty_database_run_six_thousand_instants_once() {
    fire_a_hundred_jobs_on_three_new_nodes(60).await;
}

#[tokio::test]
async fn no_run_is_scheduled_inside_an_acknowledged_pause() {
    let rig = rig().await;
    let server = rig.serve_all().await;
    let (client, job) = (&server.client, "app/job".parse::<JobRef>().unwrap());
    let _executor = rig.executor("app", "executor", &[]);
    apply(client, "app: app\njobs: [{ name: job, schedules: [{ cron: '* * * * * ?' }], run: { command: [echo] } }]")
        .await;
    let a_moment = || sleep(Duration::from_millis(RandomState::new().hash_one(()) % 50));

    let mut pauses = Vec::new();
    for _ in 0..200 {
        a_moment().await;
        while !client.pause(&job, None).await.unwrap().confirmed {}
        let acknowledged = Timestamp::now();
        a_moment().await;
        assert!(client.job(&job).await.unwrap().meta.pause.is_some(), "a pause was undone");
        pauses.push((acknowledged, Timestamp::now()));
        client.resume(&job).await.unwrap();
    }

    let runs = all_runs(client).await;
    assert!(!runs.is_empty());
    for run in runs.iter().filter(|run| run.skip.is_none()) {
        let inside = pauses.iter().find(|(from, until)| *from < run.scheduled_at && run.scheduled_at < *until);
        assert_eq!(inside, None, "{run:?}");
    }
}
