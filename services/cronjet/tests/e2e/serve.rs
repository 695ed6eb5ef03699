//! What `cronjet serve` asks of its NATS, and how it keeps the streams bounded.

use cronjet_bus::Stream;
use cronjet_client::RunStatus;
use cronjet_client::api::Durability;
use cronjet_local::{Nats, NatsOptions, PostgresOptions};
use cronjet_rig::{Process, Rig, Server, Signal, until};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio::process::Command;

use crate::support::{BINARY, all_runs, apply, finished, rig, submit};

async fn refusal(command: &mut Command) -> String {
    let mut process = Process::spawn(command);
    assert!(!process.wait().await.success());
    process.output()
}

#[tokio::test]
async fn nodes_that_start_at_once_on_nothing_make_one_installation() {
    let rig = rig().await;
    let mut servers = futures_util::future::join_all([(); 4].map(|()| rig.serve(&[]))).await;
    let _executor = rig.executor("app", "executor", &[]);
    apply(&servers[0].client, "app: app\njobs: [{ name: job, run: { command: [echo] } }]").await;
    let run = submit(&servers[1].client, "app/job").await;
    assert_eq!(finished(&servers[2].client, run).await.run.status, RunStatus::Succeeded);
    for server in &mut servers {
        server.healthy().await;
        assert!(
            server.process.is_running() && !server.process.output().contains("ERROR"),
            "{}",
            server.process.output()
        );
    }
}

#[tokio::test]
async fn a_nats_that_does_not_fsync_is_refused_unless_accepted_and_status_says_what_it_saw() {
    let rig = Rig::start_with(BINARY, NatsOptions { fsync: false }, PostgresOptions::default()).await;
    let error = refusal(&mut rig.cronjet(&["serve"])).await;
    assert!(error.contains("sync_interval: always") && error.contains("--accept-no-fsync"), "{error}");
    assert!(rig.bus().await.state(Stream::Catalog).await.is_err(), "a refused node created streams");

    let accepting = rig.serve(&["--accept-no-fsync"]).await;
    let blind = Server::of(Process::spawn(rig.cronjet(&["serve"]).env_remove("NATS_MONITOR_URL"))).await;
    for (server, durability) in [(accepting, Durability::Lazy), (blind, Durability::Unknown)] {
        let status = server.client.status().await.unwrap();
        assert_eq!(status.nats.durability, durability);
        assert!(status.warnings.iter().any(|warning| warning.contains("fsync")), "{status:?}");
    }
}

#[tokio::test]
async fn status_notices_a_nats_that_comes_back_without_fsync() {
    let dir = tempfile::TempDir::new().unwrap();
    let (rig, nats) = (rig().await, Nats::start(dir.path(), NatsOptions::default()).await.unwrap());
    let mut serve = rig.cronjet(&["serve"]);
    let server =
        Server::of(Process::spawn(serve.env("NATS_URL", nats.url()).env("NATS_MONITOR_URL", nats.monitor_url()))).await;
    assert_eq!(server.client.status().await.unwrap().nats.durability, Durability::Always);
    drop(nats);
    let _lazy = Nats::start(dir.path(), NatsOptions { fsync: false }).await.unwrap();
    until("status says so", async || {
        server.client.status().await.is_ok_and(|status| status.nats.durability == Durability::Lazy)
    })
    .await;
}

#[tokio::test]
async fn an_old_nats_is_refused() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("nats://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        let (read, mut write) = listener.accept().await.unwrap().0.into_split();
        write
            .write_all(b"INFO {\"version\":\"2.9.10\",\"jetstream\":true,\"headers\":true,\"max_payload\":1048576}\r\n")
            .await
            .unwrap();
        let mut lines = BufReader::new(read).lines();
        while let Ok(Some(line)) = lines.next_line().await {
            if line == "PING" {
                write.write_all(b"PONG\r\n").await.unwrap();
            }
        }
    });
    let error =
        refusal(cronjet_rig::command(BINARY.as_ref()).args(["serve", "--roles", "timer", "--nats-url", &url])).await;
    assert!(error.contains("2.9.10") && error.contains("2.10.23"), "{error}");
}

#[tokio::test]
async fn a_missing_setting_is_named_and_no_password_is_shown() {
    let rig = rig().await;
    for variable in ["DATABASE_URL", "CRONJET_ADMIN_TOKEN"] {
        let error = refusal(rig.cronjet(&["serve"]).env_remove(variable)).await;
        assert!(error.contains(variable), "{error}");
    }
    let wrong = rig.nats.url().replacen('@', "-wrong@", 1);
    let error = refusal(rig.cronjet(&["serve"]).env("NATS_URL", wrong)).await;
    assert!(error.contains("authorization") && !error.contains("-wrong"), "{error}");
}

#[tokio::test]
async fn a_trimmed_journal_loses_no_waiting_run_and_journaled_reports_are_removed() {
    let rig = rig().await;
    let small = ["--journal-max-bytes", "65536"];
    let mut server = rig.serve(&small).await;
    let _executor = rig.executor("app", "executor", &[]);
    let jobs = "[{ name: quick, overlap: allow, run: { command: [echo] } }, { name: held, queue: held, run: { command: [echo] } }]";
    apply(&server.client, &format!("app: app\njobs: {jobs}")).await;
    let held = submit(&server.client, "app/held").await;

    let (bus, mut runs) = (rig.bus().await, 1);
    while bus.state(Stream::Journal(0)).await.unwrap().first < 20 {
        finished(&server.client, submit(&server.client, "app/quick").await).await;
        runs += 1;
    }
    until("REPORTS is empty", async || bus.state(Stream::Reports).await.unwrap().bytes == 0).await;

    server.process.end(Signal::SIGKILL).await;
    let server = rig.serve(&small).await;
    let _held = rig.executor("app", "executor", &["--queue", "held"]);
    assert_eq!(finished(&server.client, held).await.run.status, RunStatus::Succeeded);
    assert_eq!(all_runs(&server.client).await.len(), runs);
    assert_eq!(server.client.status().await.unwrap().gaps, []);
}

#[tokio::test]
async fn age_trims_a_journal_only_behind_the_projector() {
    let rig = rig().await;
    let server =
        rig.serve(&["--roles", "timer,api", "--journal-max-age", "1ms", "--journal-max-bytes", "4000000"]).await;
    apply(&server.client, "app: app\njobs: [{ name: job, run: { handler: nobody } }]").await;
    let (bus, job) = (rig.bus().await, "app/job".parse().unwrap());
    let params = Some(format!(r#"{{"padding":"{}"}}"#, "x".repeat(50_000)).parse().unwrap());
    let request = cronjet_client::api::SubmitRequest { params, ..Default::default() };
    let grow = async || server.client.cancel(server.client.submit(&job, &request).await.unwrap().id).await.unwrap();

    while bus.snapshots(0).await.unwrap().len() < 2 {
        grow().await;
    }
    assert_eq!(bus.state(Stream::Journal(0)).await.unwrap().first, 1);

    let _projector = rig.spawn(&["serve", "--roles", "projector"]);
    until("the projector reports its position", async || bus.projected(0).await.unwrap() > 0).await;
    let projected = bus.projected(0).await.unwrap();
    let newest = bus.snapshots(0).await.unwrap()[0].sequence;
    while bus.snapshots(0).await.unwrap()[0].sequence == newest {
        grow().await;
    }
    let covered = newest.min(projected);
    until("the journal is trimmed", async || bus.state(Stream::Journal(0)).await.unwrap().first > covered).await;
}

#[tokio::test]
async fn an_owner_makes_room_in_a_full_nats_by_trimming_what_postgres_has() {
    let rig = rig().await;
    // Snapshots come each 250 kB, and Cronjet's own cap would trim nothing below 750 kB.
    let (server, bus) = (rig.serve(&["--journal-max-bytes", "1000000"]).await, rig.bus().await);
    apply(&server.client, "app: app\njobs: [{ name: job, run: { handler: nobody } }]").await;
    let name = bus.stream_name(Stream::Journal(0));
    let described = bus.ask(format!("$JS.API.STREAM.INFO.{name}"), "".into()).await.unwrap();
    let mut config = serde_json::from_slice::<serde_json::Value>(&described).unwrap()["config"].take();
    config["max_bytes"] = 700_000.into();
    bus.ask(format!("$JS.API.STREAM.UPDATE.{name}"), config.to_string().into()).await.unwrap();

    let params = Some(format!(r#"{{"padding":"{}"}}"#, "x".repeat(10_000)).parse().unwrap());
    let (job, request) =
        ("app/job".parse().unwrap(), cronjet_client::api::SubmitRequest { params, ..Default::default() });
    for _ in 0..40 {
        let run = server.client.submit(&job, &request).await.unwrap().id;
        server.client.cancel(run).await.unwrap();
    }
    assert!(server.process.output().contains("NATS is full"), "{}", server.process.output());
    assert_eq!(all_runs(&server.client).await.len(), 40);
    assert_eq!(server.client.status().await.unwrap().gaps, []);
}
