//! What happens when processes die.

use std::collections::BTreeSet;

use cronjet_client::api::{PartitionState, Status};
use cronjet_client::{Client, RunStatus};
use cronjet_events::Outcome;
use cronjet_rig::{Process, Rig, Signal, eventually, until};

use crate::record::Record;
use crate::support::{all_runs, apply, finished, log_text, rig, running, submit};

async fn shared_by(client: &Client, timers: usize) -> Status {
    eventually("the timers share the partitions", async || {
        let status = client.status().await.map_err(|error| error.to_string())?;
        let owners: BTreeSet<_> = status.partitions.iter().map(|partition| partition.owner).collect();
        let firing = status.partitions.iter().all(|partition| partition.state == PartitionState::Firing);
        if firing && owners.len() == timers && status.nodes.len() == timers {
            Ok(status)
        } else {
            Err(format!("{status:?}"))
        }
    })
    .await
}

/// The timer that owns partition 0, where the first app lives.
async fn first_owner<'a>(client: &Client, timers: &'a mut [Process]) -> &'a mut Process {
    let living = timers.iter_mut().map(|timer| usize::from(timer.is_running())).sum();
    let owner = shared_by(client, living).await.partitions[0].owner.unwrap();
    timers.iter_mut().find(|timer| timer.output().contains(&format!("node={owner}"))).unwrap()
}

fn three_timers(rig: &Rig) -> [Process; 3] {
    [(); 3].map(|()| rig.spawn(&["serve", "--roles", "timer"]))
}

#[tokio::test]
async fn each_instant_runs_exactly_once_while_timers_are_killed() {
    let rig = rig().await;
    let mut timers = three_timers(&rig);
    let server = rig.serve(&["--roles", "api,projector"]).await;
    let client = &server.client;
    let _executor = rig.executor("one", "executor", &[]);
    shared_by(client, 3).await;
    let record = Record::start(&rig, client, &["one"], 100).await;
    record.goes_on_for(2).await;

    for _ in 0..2 {
        first_owner(client, &mut timers).await.end(Signal::SIGKILL).await;
        record.goes_on_for(4).await;
    }
    record.assert_exactly_once(client).await;
}

#[tokio::test]
async fn a_frozen_timer_is_fenced_and_a_stopped_one_hands_over() {
    let rig = rig().await;
    let mut timers = three_timers(&rig);
    let server = rig.serve(&["--roles", "api,projector"]).await;
    let _executors = ["one", "two"].map(|app| rig.executor(app, app, &[]));
    let record = Record::start(&rig, &server.client, &["one", "two"], 5).await;

    let frozen = first_owner(&server.client, &mut timers).await;
    frozen.signal(Signal::SIGSTOP);
    record.goes_on_for(3).await;
    frozen.signal(Signal::SIGCONT);
    record.goes_on_for(2).await;

    assert!(first_owner(&server.client, &mut timers).await.end(Signal::SIGTERM).await.success());
    record.goes_on_for(2).await;
    record.assert_exactly_once(&server.client).await;
}

#[tokio::test]
async fn a_second_executor_shares_the_load_and_takes_over_from_a_killed_one() {
    let rig = rig().await;
    let server = rig.serve_all().await;
    let client = &server.client;
    let mut first = rig.executor("app", "first", &["--slots", "4"]);
    let _second = rig.executor("app", "second", &["--slots", "4"]);
    let wait_for_file = "until [ -e go ]; do sleep 0.05; done; echo $CRONJET_RUN_ID $CRONJET_ATTEMPT >> done";
    apply(
        client,
        &format!("app: app\njobs: [{{ name: job, overlap: allow, lease: 3s, run: {{ command: '{wait_for_file}' }} }}]"),
    )
    .await;

    let mut runs = Vec::new();
    for _ in 0..8 {
        let run = submit(client, "app/job").await;
        runs.push((run, running(client, run).await.run.executor.unwrap()));
    }
    assert_eq!(runs.iter().filter(|(_, executor)| &**executor == "first").count(), 4);
    first.end(Signal::SIGKILL).await;
    std::fs::write(rig.dir().join("go"), "").unwrap();

    let mut expected = Vec::new();
    for (run, executor) in runs {
        let attempts = finished(client, run).await.attempt_history;
        let attempts: Vec<_> = attempts.iter().map(|attempt| (&*attempt.executor, attempt.outcome)).collect();
        let lost = (&*executor == "first").then_some(("first", Outcome::Lost));
        assert_eq!(attempts, lost.into_iter().chain([("second", Outcome::Succeeded)]).collect::<Vec<_>>());
        expected.push(format!("{run} {}", attempts.len()));
    }
    let done = std::fs::read_to_string(rig.dir().join("done")).unwrap();
    let mut done: Vec<_> = done.lines().collect();
    done.sort_unstable();
    assert_eq!(done, expected);
}

#[tokio::test]
async fn jobs_history_and_waiting_runs_survive_kill_9_of_everything() {
    let mut rig = rig().await;
    let mut server = rig.serve_all().await;
    let mut executor = rig.executor("app", "executor", &[]);
    let jobs = "[{ name: hello, run: { command: [echo, hello] } }, { name: later, queue: later, run: { command: [echo, later] } }]";
    apply(&server.client, &format!("app: app\njobs: {jobs}")).await;
    let before = finished(&server.client, submit(&server.client, "app/hello").await).await;
    let paused = server.client.pause(&"app/hello".parse().unwrap(), Some("a test")).await.unwrap().value;
    let waiting = submit(&server.client, "app/later").await;

    server.process.end(Signal::SIGKILL).await;
    executor.end(Signal::SIGKILL).await;
    rig.nats.kill().await.unwrap();
    rig.postgres.kill().await.unwrap();
    rig.nats.restart().await.unwrap();
    rig.postgres.restart().await.unwrap();
    let server = rig.serve_all().await;
    let _executor = rig.executor("app", "executor", &["--queue", "later"]);

    assert_eq!(server.client.job(&"app/hello".parse().unwrap()).await.unwrap(), paused);
    assert_eq!(finished(&server.client, before.run.id).await, before);
    assert_eq!(log_text(&server.client, before.run.id).await, ["hello"]);
    assert_eq!(finished(&server.client, waiting).await.run.status, RunStatus::Succeeded);
    assert_eq!(all_runs(&server.client).await.len(), 2);
}

#[tokio::test]
async fn firing_goes_on_while_postgres_is_down_and_history_catches_up() {
    let mut rig = rig().await;
    let mut server = rig.serve_all().await;
    let _executor = rig.executor("app", "executor", &[]);
    let record = Record::start(&rig, &server.client, &["app"], 10).await;
    record.goes_on_for(1).await;

    rig.postgres.kill().await.unwrap();
    record.goes_on_for(2).await;
    // A node does not even need Postgres to start.
    server.process.end(Signal::SIGTERM).await;
    let server = rig.serve(&[]).await;
    record.goes_on_for(2).await;
    assert!(!server.client.status().await.unwrap().postgres.reachable);

    rig.postgres.restart().await.unwrap();
    record.assert_exactly_once(&server.client).await;
}

#[tokio::test]
async fn a_restart_of_nats_disturbs_neither_a_long_attempt_nor_firing() {
    let mut rig = rig().await;
    let server = rig.serve_all().await;
    let client = &server.client;
    let _executors = ["app", "slow"].map(|app| rig.executor(app, app, &[]));
    apply(
        client,
        "app: slow\njobs: [{ name: job, run: { command: 'echo began; until [ -e go ]; do sleep 0.05; done' } }]",
    )
    .await;
    let long = submit(client, "slow/job").await;
    until("the long attempt has begun", async || !log_text(client, long).await.is_empty()).await;
    let record = Record::start(&rig, client, &["app"], 5).await;
    record.goes_on_for(1).await;

    rig.nats.kill().await.unwrap();
    rig.nats.restart().await.unwrap();
    record.goes_on_for(3).await;
    std::fs::write(rig.dir().join("go"), "").unwrap();

    let long = finished(client, long).await.run;
    assert_eq!((long.status, long.attempts), (RunStatus::Succeeded, 1));
    assert_eq!(log_text(client, long.id).await, ["began"]);
    record.assert_exactly_once(client).await;
}
