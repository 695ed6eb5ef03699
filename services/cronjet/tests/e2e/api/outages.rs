//! What the API still does while something behind it is away.

use cronjet_client::api::{Durability, PartitionState, RunQuery};
use cronjet_rig::{Signal, until};
use serde_json::json;

use super::http::{Http, JOB, send};
use crate::support::{apply, rig, submit, unready_because};

const SHOP: &str = "{app: shop, jobs: [{name: sync, run: {handler: h}}]}";

#[tokio::test]
async fn without_postgres_definitions_and_submits_work_and_history_is_503() {
    let mut rig = rig().await;
    let server = rig.serve_all().await;
    let http = Http::new(&server);
    rig.postgres.kill().await.unwrap();

    apply(&server.client, SHOP).await;
    let pruned = http.call("POST", "/apply", json!({"documents": [{"app": "shop", "jobs": []}], "prune": true})).await;
    assert_eq!(pruned.ok()["jobs"][0]["change"], "deleted");
    http.call("PUT", JOB, json!({"run": {"handler": "h"}})).await.ok();
    assert_eq!(http.listed(&format!("{JOB}/history"), "version").await, [2, 1, 1]);
    let id = submit(&server.client, "shop/sync").await;

    let run = format!("/runs/{id}");
    let (runs, jobs, one, status) =
        tokio::join!(http.get("/runs"), http.get("/jobs"), http.get(&run), server.client.status());
    [runs, jobs, one].iter().for_each(|reply| reply.is_problem(503, "Postgres"));
    let status = status.unwrap();
    assert!(!status.healthy && !status.postgres.reachable && status.partitions.len() == 4, "{status:?}");
    until("the node is ready", async || server.client.ready().await.is_ok()).await;

    rig.postgres.restart().await.unwrap();
    until("history has the run", async || server.client.run(id).await.is_ok()).await;
}

#[tokio::test]
async fn without_nats_history_is_served_as_stale_and_status_says_why() {
    let mut rig = rig().await;
    let server = rig.serve_all().await;
    let http = Http::new(&server);
    apply(&server.client, SHOP).await;
    let id = submit(&server.client, "shop/sync").await;
    until("history has the run", async || server.client.run(id).await.is_ok()).await;
    rig.nats.kill().await.unwrap();

    unready_because(&server.client, "NATS").await;
    send(http.bare("GET", "/healthz")).await.ok();
    let runs = http.get("/runs?app=shop").await;
    assert_eq!(runs.headers["cronjet-stale"], "true");
    assert_eq!(runs.ok()["items"][0]["id"], id.to_string());
    http.get("/runs/1").await.is_problem(503, "history is behind");
    http.get(JOB).await.is_problem(503, "NATS");
    let status = server.client.status().await.unwrap();
    assert!(!status.nats.reachable && status.postgres.reachable && status.problems[0].contains("NATS"), "{status:?}");

    rig.nats.restart().await.unwrap();
    server.healthy().await;
}

#[tokio::test]
async fn without_a_timer_a_write_is_202_until_one_has_journaled_it() {
    let rig = rig().await;
    let server = rig.serve(&["--roles", "api,projector"]).await;
    let (http, job) = (Http::new(&server), json!({"run": {"handler": "h"}}));
    unready_because(&server.client, "no timer owns partitions 0, 1, 2, 3").await;
    let (first, repeat) = tokio::join!(http.call("PUT", JOB, &job), http.call("PUT", JOB, &job));
    assert_eq!((first.status, repeat.status), (202, 202));

    let mut timer = rig.spawn(&["serve", "--roles", "timer"]);
    server.healthy().await;
    assert_eq!(http.call("PUT", JOB, &job).await.ok()["meta"]["version"], 1);
    assert_eq!(server.client.status().await.unwrap().nats.durability, Durability::Always);

    // No later lease shows that time has passed, so this rests on NATS's clock.
    timer.end(Signal::SIGKILL).await;
    unready_because(&server.client, "no timer owns").await;
    let status = server.client.status().await.unwrap();
    assert!(status.partitions.iter().all(|partition| partition.state == PartitionState::Unowned));
}

#[tokio::test]
async fn without_a_projector_reads_are_stale_and_status_shows_the_lag() {
    let rig = rig().await;
    let (server, mut projector) =
        (rig.serve(&["--roles", "api,timer"]).await, rig.spawn(&["serve", "--roles", "projector"]));
    server.healthy().await;
    projector.end(Signal::SIGKILL).await;

    apply(&server.client, SHOP).await;
    let id = submit(&server.client, "shop/sync").await;
    let runs = server.client.runs(&RunQuery::default()).await.unwrap();
    assert!(runs.stale && runs.items.is_empty());
    Http::new(&server).get(&format!("/runs/{id}")).await.is_problem(503, "history is behind");
    let status = server.client.status().await.unwrap();
    assert!(status.projection.iter().any(|stream| stream.last > stream.projected && stream.lag_ms > 0), "{status:?}");
}
