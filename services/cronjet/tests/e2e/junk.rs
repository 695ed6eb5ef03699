//! No message can crash or wedge a service.

use cronjet_bus::{Bus, Message, Stream};
use cronjet_client::RunStatus;
use cronjet_client::api::PartitionState;
use cronjet_events::work::Group;
use cronjet_events::{AppName, HandlerName};
use cronjet_rig::{Signal, eventually};

use crate::support::{all_runs, apply, finished, log_text, rig, submit};

const JOBS: &str = "app: app\njobs: [{ name: job, run: { command: [echo, fine] } }]";

fn payloads() -> Vec<Vec<u8>> {
    let max = i64::MAX;
    let lines = [
        "",
        "not json",
        "{}",
        "null",
        r#"{"type":"batch","format":99}"#,
        r#"{"type":"change","format":99,"by":"x"}"#,
        r#"{"type":"result","attempt":"1","outcome":"succeeded","elapsed_ms":18446744073709551615}"#,
        &format!(r#"{{"type":"offer","run":"{max}","step":65535,"shard":4294967295,"attempt":4294967295}}"#),
        r#"{"type":"offer","run":"1","attempt":1}"#,
        "{\"type\":\"claim\",\"executor\":\"x\",\"process\":\"1\",\"number\":1}\n{\"type\":\"accept\",\"run\":\"1\",\"attempt\":0}",
        r#"{"type":"command","id":"1","deadline":"9999-12-31T23:59:59Z","needs_catalog":18446744073709551615,"action":"sync"}"#,
        &format!(
            r#"{{"type":"log","run":"{max}","job":"j","attempt":1,"lines":[{{"at":"1970-01-01T00:00:00Z","stream":"stdout","text":"\u0000"}}]}}"#
        ),
        r#"{"type":"heartbeat","executor":"x","queue":"default","handlers":[],"slots":4294967295,"attempts":[["1",4294967295]]}"#,
        r#"{"type":"stop","attempt":"1"}"#,
        &"[".repeat(100_000),
        &"x\n".repeat(400_000),
    ];
    lines.into_iter().map(Vec::from).chain([vec![0xff, 0xfe, 0]]).collect()
}

fn subjects(bus: &Bus, app: &AppName, process: cronjet_events::ProcessId) -> Vec<String> {
    let subjects = bus.subjects();
    vec![
        subjects.app(app),
        subjects.job(0, app, &"job".parse().unwrap()),
        subjects.journal(0),
        subjects.command(0),
        subjects.claim(app, 0),
        subjects.claim("no@app", 0),
        subjects.report(app, 0),
        subjects.report("no@app", 0),
        subjects.log(app),
        subjects.trigger(app, &Group::new(Default::default(), &[HandlerName::COMMAND].into())),
        subjects.control(app, process),
        subjects.flush(),
        bus.all_keys(Stream::Heartbeats).replace('>', "app.1"),
        bus.all_keys(Stream::Leases).replace('>', "1"),
    ]
}

#[tokio::test]
async fn junk_on_every_subject_changes_nothing() {
    let rig = rig().await;
    let mut server = rig.serve_all().await;
    let mut executor = rig.executor("app", "executor", &["--slots", "2"]);
    apply(&server.client, JOBS).await;
    finished(&server.client, submit(&server.client, "app/job").await).await;
    let job = server.client.job(&"app/job".parse().unwrap()).await.unwrap();

    let (bus, app) = (rig.bus().await, "app".parse().unwrap());
    let process = bus.executors().await.unwrap()[0].process;
    for subject in subjects(&bus, &app, process) {
        let inbox = bus.subjects().inbox(subject.contains(".claim.").then_some(&app)) + ".junk";
        for payload in payloads() {
            bus.broker()
                .publish(Message { subject: subject.clone(), reply: Some(inbox.clone()), payload: payload.into() })
                .await
                .unwrap();
        }
    }
    bus.state(Stream::Catalog).await.unwrap();

    for round in 2..=3 {
        let run = finished(&server.client, submit(&server.client, "app/job").await).await.run;
        assert_eq!((run.status, log_text(&server.client, run.id).await), (RunStatus::Succeeded, vec!["fine".into()]));
        assert_eq!(server.client.job(&"app/job".parse().unwrap()).await.unwrap(), job);
        assert_eq!(all_runs(&server.client).await.len(), round);
        server.healthy().await;
        assert!(executor.is_running() && !server.process.output().contains("panicked"));
        // The next owner must get past the same messages.
        assert!(server.process.end(Signal::SIGTERM).await.success());
        server = rig.serve(&[]).await;
    }
}

#[tokio::test]
async fn a_request_that_cannot_be_read_is_told_the_place_and_the_cause() {
    let rig = rig().await;
    let _server = rig.serve_all().await;
    let app = "app".parse().unwrap();
    let executor = Bus::connect_executor(&rig.connection(), &app).await.unwrap();
    let claim =
        "{\"type\":\"claim\",\"executor\":\"x\",\"process\":\"1\",\"number\":1}\n{\"type\":\"accept\",\"run\":\"1\"}";
    let answer = executor.ask(executor.subjects().claim(&app, 0), claim.into()).await.unwrap();
    assert!(str::from_utf8(&answer).unwrap().contains("line 2: missing field `attempt`"), "{answer:?}");
}

#[tokio::test]
async fn a_journal_message_of_a_later_format_halts_only_its_partition_and_says_why() {
    let rig = rig().await;
    let mut server = rig.serve_all().await;
    server.process.end(Signal::SIGTERM).await;
    let bus = rig.bus().await;
    let last = bus.state(Stream::Journal(1)).await.unwrap().last;
    bus.append(&bus.prepare_append(1, last, r#"{"type":"batch","format":2}"#.into())).await.unwrap();

    let server = rig.serve(&[]).await;
    let cause = eventually("one partition halts and the others fire", async || {
        let mut partitions = server.client.status().await.unwrap().partitions;
        partitions.retain(|partition| partition.state != PartitionState::Firing);
        match &partitions[..] {
            [only] if only.state == PartitionState::Halted => Ok(only.cause.clone().unwrap()),
            _ => Err(partitions),
        }
    })
    .await;
    assert!(cause.contains("format 2") && cause.contains("upgrade"), "{cause}");
}
