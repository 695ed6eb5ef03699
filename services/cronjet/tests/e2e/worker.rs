//! The worker library, against a real installation.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use cronjet_client::api::SubmitRequest;
use cronjet_client::{Client, RunId, RunStatus, Timestamp};
use cronjet_events::Outcome;
use cronjet_rig::{Rig, Server, until};
use cronjet_worker::{Context, Error, Failure, Job, NoParams, Worker};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::support::{apply, finished, log_text, rig, running, submit};

/// An installation with one job for each handler, of the same name.
async fn installation(handlers: &[&str]) -> (Rig, Server) {
    let rig = rig().await;
    let server = rig.serve_all().await;
    let jobs: Vec<_> =
        handlers.iter().map(|name| json!({"name": name, "overlap": "allow", "run": {"handler": name}})).collect();
    apply(&server.client, &json!({"app": "app", "jobs": jobs}).to_string()).await;
    (rig, server)
}

fn worker(rig: &Rig) -> Worker {
    Worker::new(rig.connection(), "app").unwrap()
}

fn start<S: Send + Sync + 'static>(worker: Worker<S>) -> (CancellationToken, JoinHandle<Result<(), Error>>) {
    let shutdown = CancellationToken::new();
    (shutdown.clone(), tokio::spawn(worker.run_until(shutdown.cancelled_owned())))
}

async fn submit_with(client: &Client, job: &str, params: Value, at: Option<Timestamp>) -> RunId {
    let request = SubmitRequest { params: Some(params.to_string().parse().unwrap()), at, key: None };
    client.submit(&job.parse().unwrap(), &request).await.unwrap().id
}

#[derive(Serialize, Deserialize)]
struct Greeting {
    name: String,
}

const GREET: Job<Greeting, Value> = Job::new("greet");

async fn greet(context: Context<&'static str>, Greeting { name }: Greeting) -> Result<Value, Failure> {
    context.log("first\nsecond");
    match name.as_str() {
        "panic" => panic!("on purpose"),
        "file" => Ok(std::fs::read_to_string("/no/such/file")?.into()),
        _ => Ok(json!([
            context.state(),
            name,
            context.job().to_string(),
            context.scheduled_at().timestamp(),
            context.attempt()
        ])),
    }
}

#[tokio::test]
async fn a_handler_gets_typed_parameters_and_its_instant_and_gives_a_result_or_a_failure() {
    let (rig, Server { client, process: _process }) = installation(&["greet"]).await;
    let _worker = start(worker(&rig).state("hello").register(GREET, greet));

    for (params, cause) in [
        (json!({"name": "panic"}), "the handler panicked: on purpose"),
        (json!({"name": "file"}), "No such file"),
        (json!({"name": 5}), "the parameters do not suit the handler"),
    ] {
        let run = finished(&client, submit_with(&client, "app/greet", params, None).await).await.run;
        assert!(run.status == RunStatus::Failed && run.error.as_ref().unwrap().contains(cause), "{run:?}");
    }

    let (name, at) = ("对账 \"quoted\"\n".repeat(2000), Timestamp::from_millis(1_700_000_000_000));
    let run = finished(&client, submit_with(&client, "app/greet", json!({"name": name}), Some(at)).await).await;
    assert_eq!(run.result.unwrap().decode::<Value>().unwrap(), json!(["hello", name, "app/greet", 1_700_000_000, 1]));
    assert_eq!(log_text(&client, run.run.id).await, ["first", "second"]);
}

#[tokio::test]
async fn workers_with_different_handlers_share_a_queue() {
    let (rig, Server { client, process: _process }) = installation(&["left", "right"]).await;
    let only = |name| start(worker(&rig).name(name).register(Job::new(name), async |_, NoParams {}| Ok(())));
    let _workers = [only("left"), only("right")];
    for name in ["left", "right", "right", "left"] {
        let run = finished(&client, submit(&client, &format!("app/{name}")).await).await.run;
        assert_eq!((run.status, run.executor.as_deref()), (RunStatus::Succeeded, Some(name)));
    }
}

#[tokio::test]
async fn a_cancel_reaches_the_handler_and_one_that_ignores_it_is_dropped() {
    let (rig, Server { client, process: _process }) = installation(&["polite", "deaf"]).await;
    let polite = async |context: Context, NoParams {}| -> Result<(), Failure> {
        context.cancelled().await;
        context.log("tidying up");
        Err(Failure::new("stopped"))
    };
    let deaf = async |_, NoParams {}| -> Result<(), Failure> { std::future::pending().await };
    let _worker = start(
        worker(&rig)
            .grace(Duration::from_secs(1))
            .register(Job::new("polite"), polite)
            .register(Job::new("deaf"), deaf),
    );

    for (job, log) in [("app/polite", &["tidying up"][..]), ("app/deaf", &[])] {
        let run = running(&client, submit(&client, job).await).await.run.id;
        assert_eq!(client.cancel(run).await.unwrap().status, RunStatus::Stopping);
        assert_eq!(finished(&client, run).await.run.status, RunStatus::Cancelled);
        assert_eq!(log_text(&client, run).await, log);
    }
}

/// Holds attempts until the test lets them through.
struct Gate {
    open: Semaphore,
    inside: AtomicU32,
    most: AtomicU32,
}

const WAIT: Job = Job::new("wait");

fn gate() -> Arc<Gate> {
    Arc::new(Gate { open: Semaphore::new(0), inside: 0.into(), most: 0.into() })
}

async fn wait(context: Context<Arc<Gate>>, _: NoParams) -> Result<(), Failure> {
    let gate = context.state();
    gate.most.fetch_max(gate.inside.fetch_add(1, SeqCst) + 1, SeqCst);
    context.until_cancelled(gate.open.acquire()).await??.forget();
    gate.inside.fetch_sub(1, SeqCst);
    Ok(())
}

#[tokio::test]
async fn no_more_attempts_run_than_there_are_slots() {
    let (rig, Server { client, process: _process }) = installation(&["wait"]).await;
    let mut runs = Vec::new();
    for _ in 0..12 {
        runs.push(submit(&client, "app/wait").await);
    }
    let gate = gate();
    let _worker = start(worker(&rig).slots(3).state(gate.clone()).register(WAIT, wait));
    until("the slots are full", async || gate.inside.load(SeqCst) == 3).await;
    assert_eq!(client.run(runs[3]).await.unwrap().run.status, RunStatus::Queued);
    gate.open.add_permits(12);
    for run in runs {
        assert_eq!(finished(&client, run).await.run.status, RunStatus::Succeeded);
    }
    assert_eq!(gate.most.load(SeqCst), 3);
}

#[tokio::test]
async fn what_outlasts_the_grace_of_a_drain_is_run_again_elsewhere() {
    let (rig, Server { client, process: _process }) = installation(&["wait"]).await;
    let gate = gate();
    let (shutdown, first) =
        start(worker(&rig).grace(Duration::from_millis(100)).state(gate.clone()).register(WAIT, wait));
    let run = submit(&client, "app/wait").await;
    until("the attempt runs", async || gate.inside.load(SeqCst) == 1).await;
    shutdown.cancel();
    first.await.unwrap().unwrap();

    gate.open.add_permits(1);
    let _second = start(worker(&rig).state(gate).register(WAIT, wait));
    let attempts = finished(&client, run).await.attempt_history;
    assert_eq!(attempts.iter().map(|attempt| attempt.outcome).collect::<Vec<_>>(), [Outcome::Lost, Outcome::Succeeded]);
    assert_eq!(attempts[0].error.as_deref(), Some("its executor shut down"));
}

#[tokio::test]
async fn a_bad_setting_is_named_before_anything_connects() {
    let rig = rig().await;
    let idle = async |_, NoParams {}| Ok(());
    for (worker, cause) in [
        (worker(&rig), "handlers"),
        (worker(&rig).register(WAIT, idle).slots(0), "slots must be from 1"),
        (worker(&rig).register(WAIT, idle).queue("a.b"), "not a queue name"),
        (worker(&rig).register(WAIT, idle).register(WAIT, idle), "registered twice"),
    ] {
        let error = worker.run_until(std::future::pending()).await.unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
