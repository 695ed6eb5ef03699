//! `cronjet rebuild`

use cronjet_bus::{Provision, Stream};
use cronjet_client::api::{PageQuery, RunQuery};
use cronjet_client::{Client, RunId, RunStatus};
use cronjet_rig::{Process, Rig, Server, Signal};

use crate::record::Record;
use crate::support::{administer, all_runs, apply, finished, log_text, rig, submit};

const JOBS: &str = "app: app
jobs:
  - { name: quick, overlap: allow, run: { command: [echo, hello] } }
  - { name: split, shards: 2, run: { command: [echo] } }
  - { name: held, queue: held, run: { command: [echo] } }";
const SMALL_JOURNALS: [&str; 2] = ["--journal-max-bytes", "65536"];

/// Runs the command to its successful end, and gives what it printed.
async fn rebuild(rig: &Rig, arguments: &[&str]) -> String {
    let mut process = Process::spawn(rig.cronjet(&["rebuild"]).args(arguments));
    assert!(process.wait().await.success());
    process.output()
}

/// Makes a run that has a log, one with two attempts, and one that stays open.
async fn make_history(client: &Client) -> [RunId; 3] {
    apply(client, JOBS).await;
    let quick = finished(client, submit(client, "app/quick").await).await.run.id;
    let split = finished(client, submit(client, "app/split").await).await.run.id;
    [quick, split, submit(client, "app/held").await]
}

/// All that the API shows of the definitions and of these runs.
async fn view(client: &Client, runs: &[RunId]) -> String {
    let mut view = format!("{:?}", all_runs(client).await);
    view += &format!("{:?}", client.jobs(None, &PageQuery::default()).await.unwrap().value);
    for run in runs {
        view += &format!("{:?}{:?}", client.run(*run).await.unwrap().value, log_text(client, *run).await);
    }
    view
}

async fn run_until_trimmed(rig: &Rig, client: &Client) {
    let bus = rig.bus().await;
    while bus.state(Stream::Journal(0)).await.unwrap().first < 20 {
        finished(client, submit(client, "app/quick").await).await;
    }
}

#[tokio::test]
async fn every_kind_of_damage_is_mended_beside_running_nodes() {
    let rig = rig().await;
    let (server, _standby) = (rig.serve_all().await, rig.spawn(&["serve", "--roles", "projector"]));
    let _executor = rig.executor("app", "executor", &[]);
    let runs = make_history(&server.client).await;
    let before = view(&server.client, &runs).await;

    for damage in [
        "SELECT 'none'",
        "DROP SCHEMA cronjet CASCADE",
        "DELETE FROM cronjet.jobs; DELETE FROM cronjet.open_runs; DELETE FROM cronjet.log_chunks",
        "UPDATE cronjet.runs SET status = 'cancelled'; INSERT INTO cronjet.attempts SELECT * FROM cronjet.attempts",
        "DELETE FROM cronjet.positions",
        "DROP TABLE cronjet.runs",
        "DROP TABLE cronjet.migrations",
        "ALTER TABLE cronjet.jobs DROP COLUMN record",
    ] {
        administer(rig.postgres.url(), damage).await;
        let output = rebuild(&rig, &[]).await;
        assert!(output.contains("all history is restored"), "{damage}: {output}");
        assert_eq!(view(&server.client, &runs).await, before, "{damage}");
    }
    let after = finished(&server.client, submit(&server.client, "app/quick").await).await;
    assert_eq!(after.run.status, RunStatus::Succeeded);
}

#[tokio::test]
async fn a_database_that_does_not_exist_is_created_and_needs_no_other_projector() {
    let rig = rig().await;
    let server = rig.serve_all().await;
    let _executor = rig.executor("app", "executor", &[]);
    let runs = make_history(&server.client).await;

    let url = rig.postgres.url().replace("/postgres?", "/anew?");
    assert!(rebuild(&rig, &["--database-url", &url]).await.contains("created the database"));
    let reader = rig.serve(&["--roles", "api", "--database-url", &url]).await;
    assert_eq!(view(&reader.client, &runs).await, view(&server.client, &runs).await);
}

#[tokio::test]
async fn readers_are_never_misled_while_rebuilds_race_with_firing() {
    let rig = rig().await;
    let server = rig.serve_all().await;
    let client = &server.client;
    let _executor = rig.executor("app", "executor", &[]);
    let [.., held] = make_history(client).await;
    let record = Record::start(&rig, client, &["app"], 5).await;

    let rebuilding = async {
        for arguments in [&[][..], &["--discard-history"]].repeat(3) {
            record.goes_on_for(0).await;
            rebuild(&rig, arguments).await;
        }
    };
    let reading = async {
        let query = RunQuery { job: Some("held".parse().unwrap()), ..RunQuery::default() };
        loop {
            match client.runs(&query).await {
                Ok(page) => assert!(page.stale || page.items.iter().map(|run| run.id).eq([held]), "{page:?}"),
                Err(error) => assert_eq!(error.code(), Some(cronjet_client::api::ProblemCode::Unavailable), "{error}"),
            }
        }
    };
    tokio::select! {
        () = rebuilding => record.assert_exactly_once(client).await,
        () = reading => {}
    }
}

#[tokio::test]
async fn after_a_trim_old_history_is_kept_unless_it_is_gone_and_then_it_is_named() {
    let rig = rig().await;
    let server = rig.serve(&SMALL_JOURNALS).await;
    let client = &server.client;
    let _executor = rig.executor("app", "executor", &[]);
    let runs @ [quick, _, held] = make_history(client).await;
    run_until_trimmed(&rig, client).await;
    let before = view(client, &runs).await;

    for damage in ["SELECT 'none'", "DROP TABLE cronjet.open_runs, cronjet.slices"] {
        administer(rig.postgres.url(), damage).await;
        let output = rebuild(&rig, &[]).await;
        assert!(output.contains("kept as Postgres had it") && !output.contains("not restored"), "{output}");
        assert_eq!(view(client, &runs).await, before, "{damage}");
        assert_eq!(client.status().await.unwrap().gaps, []);
    }

    let newest = finished(client, submit(client, "app/quick").await).await;
    let bus = rig.bus().await;
    bus.purge(Stream::Logs, None, 1).await.unwrap();
    administer(rig.postgres.url(), "DROP SCHEMA cronjet CASCADE").await;
    let output = rebuild(&rig, &[]).await;
    assert!(output.contains("not restored: the history of partition 0 until"), "{output}");
    assert!(output.contains("not restored: the logs until") && !output.contains("kept"), "{output}");
    assert!(all_runs(client).await.iter().all(|run| run.id != quick));
    assert_eq!(client.run(newest.run.id).await.unwrap().value, newest);
    assert_eq!(client.status().await.unwrap().gaps.len(), 1);
    let _held = rig.executor("app", "executor", &["--queue", "held"]);
    assert_eq!(finished(client, held).await.run.status, RunStatus::Succeeded);
}

#[tokio::test]
async fn history_of_other_streams_goes_only_with_the_flag_and_then_a_halted_projector_resumes() {
    let rig = rig().await;
    let mut old = rig.serve_all().await;
    apply(&old.client, JOBS).await;
    let run = submit(&old.client, "app/held").await;
    assert_eq!(all_runs(&old.client).await.len(), 1);
    old.process.end(Signal::SIGTERM).await;
    let bus = rig.bus().await;
    bus.ask(format!("$JS.API.STREAM.DELETE.{}", bus.stream_name(Stream::Journal(0))), "".into()).await.unwrap();
    bus.provision(Provision::default()).await.unwrap();
    let Server { client, mut process } = rig.serve(&["--roles", "api,projector"]).await;
    process.logged("cronjet rebuild").await;

    let mut refused = rig.spawn(&["rebuild"]);
    assert!(!refused.wait().await.success());
    assert!(refused.output().contains("--discard-history"), "{}", refused.output());
    assert!(client.run(run).await.is_ok());

    rebuild(&rig, &["--discard-history"]).await;
    assert_eq!(all_runs(&client).await, []);
    process.logged("projecting the streams").await;
}

#[tokio::test]
async fn a_nats_with_no_installation_is_left_as_it_is() {
    let rig = rig().await;
    let mut refused = rig.spawn(&["rebuild"]);
    assert!(!refused.wait().await.success());
    assert!(refused.output().contains("nothing to rebuild from"), "{}", refused.output());
    assert!(rig.bus().await.state(Stream::Catalog).await.is_err());
}

#[tokio::test]
async fn a_database_is_safe_from_an_installation_with_another_prefix() {
    let rig = rig().await;
    let mut server = rig.serve_all().await;
    apply(&server.client, JOBS).await;
    let runs = [submit(&server.client, "app/held").await];
    let before = view(&server.client, &runs).await;
    server.process.end(Signal::SIGTERM).await;

    for command in [&["serve", "--roles", "projector"][..], &["rebuild"]] {
        let mut stranger = Process::spawn(rig.cronjet(command).env("CRONJET_PREFIX", "staging"));
        assert!(
            !stranger.wait().await.success() && stranger.output().contains("cronjet_CATALOG"),
            "{}",
            stranger.output()
        );
    }
    assert_eq!(view(&rig.serve_all().await.client, &runs).await, before);
}
