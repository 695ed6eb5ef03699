//! `/readyz` and the status tell firing from being alive, name the cause, and recover unaided.

use cronjet_bus::{Bus, Stream};
use cronjet_client::api::ProblemCode;
use cronjet_rig::{Link, Process, Proxy, Server, Signal, until};
use serde_json::Value;

use crate::support::{all_runs, apply, ready, rig, submit, unready_because};

#[tokio::test]
async fn a_stalled_link_is_named_by_the_timer_itself_and_by_other_nodes() {
    let rig = rig().await;
    let link = Proxy::before(rig.nats.url()).await;
    let mut command = rig.cronjet(&["serve", "--roles", "timer"]);
    command.env("NATS_URL", link.reroute(rig.nats.url())).env_remove("DATABASE_URL").env_remove("CRONJET_ADMIN_TOKEN");
    let mut timer = Server::of(Process::spawn(&mut command)).await;
    let node = timer.process.logged("timer started node=").await;
    let api = rig.serve(&["--roles", "api,projector"]).await;
    ready(&timer.client).await;
    assert_eq!(timer.client.status().await.unwrap_err().code(), Some(ProblemCode::NoSuchRoute));

    for (fault, words) in [(Link::Stalled, "NATS does not answer"), (Link::Cut, "NATS is out of reach")] {
        link.set(fault);
        // A bound that its time-outs set, and no measure of speed.
        let noticed = tokio::time::timeout(std::time::Duration::from_secs(15), unready_because(&timer.client, words));
        noticed.await.expect("readiness fails within 15 s");
        timer.client.alive().await.unwrap();
        let cause = unready_because(&api.client, "has not renewed its lease for").await;
        assert!(cause.contains(&node) && !cause.contains("start one"), "{cause}");
        let status = api.client.status().await.unwrap();
        assert!(!status.healthy && status.problems[0].contains(&node), "{status:?}");

        link.set(Link::Up);
        ready(&timer.client).await;
        api.healthy().await;
    }
    assert!(timer.process.end(Signal::SIGTERM).await.success());
    unready_because(&api.client, "start one").await;
}

#[tokio::test]
async fn a_node_without_the_api_listens_only_when_told_to() {
    let rig = rig().await;
    let mut timer = Process::spawn(rig.cronjet(&["serve", "--roles", "timer"]).env_remove("CRONJET_LISTEN"));
    timer.logged("firing").await;
    assert!(!timer.output().contains("serving"), "{}", timer.output());
}

/// Sets the largest message that the buckets of leases and counters take, where -1 is any.
async fn limit_writes(bus: &Bus, bytes: i64) {
    for name in [Stream::Meta, Stream::Leases].map(|stream| bus.stream_name(stream)) {
        let info = bus.ask(format!("$JS.API.STREAM.INFO.{name}"), "".into()).await.unwrap();
        let mut config = serde_json::from_slice::<Value>(&info).unwrap()["config"].take();
        config["max_msg_size"] = bytes.into();
        bus.ask(format!("$JS.API.STREAM.UPDATE.{name}"), config.to_string().into()).await.unwrap();
    }
}

#[tokio::test]
async fn a_nats_that_refuses_writes_is_blamed_and_not_the_timer() {
    let rig = rig().await;
    let (server, bus) = (rig.serve(&["--roles", "timer,api"]).await, rig.bus().await);
    apply(&server.client, "app: app\njobs: [{ name: job, run: { handler: nobody } }]").await;
    let run = submit(&server.client, "app/job").await;
    limit_writes(&bus, 1).await;
    let cause = unready_because(&server.client, "takes no write").await;
    assert!(!cause.contains("timer"), "{cause}");
    let is_named = |problem: &String| problem.contains("storage is not full");
    until("the status says so", async || server.client.status().await.unwrap().problems.iter().any(is_named)).await;
    let _projector = rig.spawn(&["serve", "--roles", "projector"]);
    assert_eq!(all_runs(&server.client).await[0].id, run, "history needs no write to NATS");

    limit_writes(&bus, -1).await;
    server.healthy().await;
}

#[tokio::test]
async fn a_queue_group_that_cannot_be_made_is_named() {
    let rig = rig().await;
    let (server, bus) = (rig.serve_all().await, rig.bus().await);
    let triggers = bus.stream_name(Stream::Triggers);
    bus.ask(format!("$JS.API.STREAM.DELETE.{triggers}"), "".into()).await.unwrap();
    let squatter = r#"{"name": "squatter", "subjects": ["cronjet.trigger.>"]}"#;
    bus.ask("$JS.API.STREAM.CREATE.squatter".into(), squatter.into()).await.unwrap();
    let _executor = rig.executor("app", "executor", &[]);
    unready_because(&server.client, "offers may not reach the executors of app").await;
    bus.ask("$JS.API.STREAM.DELETE.squatter".into(), "".into()).await.unwrap();
    ready(&server.client).await;
}
