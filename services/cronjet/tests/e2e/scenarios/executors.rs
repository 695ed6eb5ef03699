//! Executors that are cut off, frozen, killed or replaced.

use std::collections::BTreeSet;

use cronjet_bus::Stream;
use cronjet_client::api::RunDetail;
use cronjet_client::{RunId, RunStatus};
use cronjet_events::Outcome::{self, Lost, Succeeded};
use cronjet_rig::{Link, Proxy, Rig, Server, Signal, eventually, until};
use futures_util::StreamExt;
use serde_json::{Value, json};

use crate::support::{all_runs, apply, finished, is_alive, log_text, rig, submit, written};

/// Notes its attempt and process in `began`, and waits for a file of its own attempt.
const GATED: &str = "echo $CRONJET_ATTEMPT $$ >> began; until [ -e go$CRONJET_ATTEMPT ]; do sleep 0.05; done";

async fn launch(server: &Server, job: Value) -> RunId {
    let name = job["name"].as_str().unwrap().to_owned();
    apply(&server.client, &json!({"app": "app", "jobs": [job]}).to_string()).await;
    submit(&server.client, &format!("app/{name}")).await
}

/// Offers and reports are taken in order, so after this the earlier ones have been dealt with.
async fn finish_later_work(server: &Server) {
    finished(&server.client, launch(server, json!({"name": "later", "run": {"command": "true"}})).await).await;
}

/// Waits until an attempt of a gated job has begun, and gives its process.
async fn began(rig: &Rig, attempt: u32) -> u32 {
    let pid = |line: &String| line.strip_prefix(&format!("{attempt} "))?.parse().ok();
    eventually("an attempt begins", async || written(rig, "began").iter().find_map(pid).ok_or(attempt)).await
}

fn release(rig: &Rig, attempt: u32) {
    std::fs::write(rig.dir().join(format!("go{attempt}")), "").unwrap();
}

fn attempts(run: &RunDetail) -> Vec<(u32, &str, Outcome)> {
    run.attempt_history.iter().map(|attempt| (attempt.number, &*attempt.executor, attempt.outcome)).collect()
}

#[tokio::test]
async fn a_cut_off_executor_stops_its_attempt_before_the_next_starts() {
    let rig = rig().await;
    let (server, link) = (rig.serve_all().await, Proxy::before(rig.nats.url()).await);
    let _a = rig.executor("app", "a", &["--nats-url", &link.reroute(rig.nats.url())]);
    // The second attempt itself looks for the first, as its very first deed.
    let command = format!("[ -e began ] && ps -o stat= -p $(cut -d' ' -f2 began) | grep -v Z > overlap; {GATED}");
    let run = launch(&server, json!({"name": "job", "lease": "4s", "run": {"command": command}})).await;
    began(&rig, 1).await;
    let _b = rig.executor("app", "b", &[]);

    link.set(Link::Cut);
    began(&rig, 2).await;
    assert_eq!(std::fs::read_to_string(rig.dir().join("overlap")).unwrap(), "", "both attempts ran at once");
    link.set(Link::Up);
    release(&rig, 2);
    assert_eq!(attempts(&finished(&server.client, run).await), [(1, "a", Lost), (2, "b", Succeeded)]);
}

#[tokio::test]
async fn the_late_result_of_a_frozen_executor_is_refused() {
    let rig = rig().await;
    let server = rig.serve_all().await;
    let mut a = rig.executor("app", "a", &[]);
    let command = format!("{GATED}; [ $CRONJET_ATTEMPT = 2 ]");
    let run = launch(&server, json!({"name": "job", "lease": "3s", "run": {"command": command}})).await;
    let first = began(&rig, 1).await;
    a.signal(Signal::SIGSTOP);
    release(&rig, 1);
    until("the first attempt has failed unseen", async || !is_alive(first)).await;
    let _b = rig.executor("app", "b", &[]);
    began(&rig, 2).await;

    // Its failure comes while the run is still open, where it could do harm.
    a.signal(Signal::SIGCONT);
    assert!(a.end(Signal::SIGTERM).await.success());
    finish_later_work(&server).await;
    assert_eq!(server.client.run(run).await.unwrap().run.status, RunStatus::Running);
    release(&rig, 2);
    let run = finished(&server.client, run).await;
    assert_eq!((run.run.status, attempts(&run)), (RunStatus::Succeeded, vec![(1, "a", Lost), (2, "b", Succeeded)]));
}

#[tokio::test]
async fn an_executor_that_returns_under_its_name_does_not_keep_a_dead_attempt_alive() {
    let rig = rig().await;
    let server = rig.serve_all().await;
    let mut executor = rig.executor("app", "same", &[]);
    let job = |name, on_lost| json!({"name": name, "lease": "3s", "on_lost": on_lost, "run": {"command": GATED}});
    let (again, once) = (launch(&server, job("again", "rerun")).await, launch(&server, job("once", "fail")).await);
    until("both have begun", async || written(&rig, "began").len() == 2).await;

    executor.end(Signal::SIGKILL).await;
    let killed = cronjet_events::Timestamp::now();
    let _returned = rig.executor("app", "same", &[]);
    release(&rig, 2);
    assert_eq!(attempts(&finished(&server.client, again).await), [(1, "same", Lost), (2, "same", Succeeded)]);
    let once = finished(&server.client, once).await;
    assert_eq!((once.run.status, attempts(&once)), (RunStatus::Failed, vec![(1, "same", Lost)]));
    assert!(once.run.finished_at.unwrap().since(killed).as_secs() < 3 + 5, "not lost within one lease plus 5 s");
}

#[tokio::test]
async fn a_trigger_that_is_delivered_again_starts_nothing() {
    let mut rig = rig().await;
    let (server, bus) = (rig.serve_all().await, rig.bus().await);
    let mut triggers = bus.subscribe(Stream::Triggers.subjects(bus.subjects())).await.unwrap();
    let _executors = ["a", "b"].map(|name| rig.executor("app", name, &[]));
    let run = launch(&server, json!({"name": "job", "run": {"command": GATED}})).await;
    let trigger = triggers.next().await.unwrap();
    let deliver_again = async || {
        let store = async || bus.store(trigger.subject.clone(), None, trigger.payload.clone()).await;
        eventually("TRIGGERS takes it", store).await;
        until("an executor has it", async || bus.state(Stream::Triggers).await.is_ok_and(|state| state.bytes == 0))
            .await;
    };
    began(&rig, 1).await;
    deliver_again().await;

    rig.nats.kill().await.unwrap();
    rig.nats.restart().await.unwrap();
    // Offers are acknowledged on receipt. The wait after which one is repeated is 2 s, and the job lasts five of those.
    tokio::time::sleep(std::time::Duration::from_secs(10)).await;
    release(&rig, 1);
    let done = finished(&server.client, run).await;
    // This also makes the queue group again.
    finish_later_work(&server).await;
    deliver_again().await;
    finish_later_work(&server).await;

    assert_eq!((done.run.status, done.run.attempts), (RunStatus::Succeeded, 1));
    assert_eq!(finished(&server.client, run).await, done);
    assert_eq!(written(&rig, "began").len(), 1);
}

#[tokio::test]
async fn replacing_each_executor_in_turn_fails_loses_and_repeats_nothing() {
    let rig = rig().await;
    let server = rig.serve_all().await;
    let start = |name: &str| rig.executor("app", name, &["--grace", "30s"]);
    let old = ["a", "b"].map(start);
    let command = "echo $CRONJET_RUN_ID >> began; sleep 2";
    let job = json!({"name": "job", "overlap": "allow", "schedules": [{"every": "1s"}], "run": {"command": command}});
    apply(&server.client, &json!({"app": "app", "jobs": [job]}).to_string()).await;
    let two_more_begin = async || {
        let target = written(&rig, "began").len() + 2;
        until("more runs begin", async || written(&rig, "began").len() >= target).await;
    };

    let mut new = Vec::new();
    for (mut executor, name) in old.into_iter().zip(["c", "d"]) {
        two_more_begin().await;
        assert!(executor.end(Signal::SIGTERM).await.success());
        new.push(start(name));
    }
    two_more_begin().await;
    server.client.pause(&"app/job".parse().unwrap(), None).await.unwrap();

    let mut ids = BTreeSet::new();
    for run in all_runs(&server.client).await {
        let run = finished(&server.client, run.id).await.run;
        assert_eq!((run.status, run.attempts), (RunStatus::Succeeded, 1), "{run:?}");
        ids.insert(run.id.to_string());
    }
    let mut began = written(&rig, "began");
    began.sort();
    assert_eq!(began, Vec::from_iter(ids));
}

/// The protocol and state of each network socket that a process holds.
#[cfg(target_os = "linux")]
fn sockets(pid: u32) -> Vec<String> {
    let files = std::fs::read_dir(format!("/proc/{pid}/fd")).unwrap();
    let held: BTreeSet<_> = files.filter_map(|file| std::fs::read_link(file.ok()?.path()).ok()).collect();
    let mut states = Vec::new();
    for table in ["tcp", "tcp6", "udp", "udp6"] {
        for row in std::fs::read_to_string(format!("/proc/{pid}/net/{table}")).unwrap_or_default().lines().skip(1) {
            let fields: Vec<_> = row.split_whitespace().collect();
            if held.contains(std::path::Path::new(&format!("socket:[{}]", fields[9]))) {
                states.push(format!("{} {}", &table[..3], fields[3]));
            }
        }
    }
    states
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn an_executor_runs_logs_and_cancels_with_no_listening_socket() {
    const ESTABLISHED: &str = "tcp 01";
    let rig = rig().await;
    let server = rig.serve_all().await;
    let executor = rig.executor("app", "executor", &[]);
    let run = launch(&server, json!({"name": "job", "run": {"command": format!("echo live; {GATED}")}})).await;
    until("the log is live", async || log_text(&server.client, run).await == ["live"]).await;

    let sockets = sockets(executor.pid());
    assert!(!sockets.is_empty() && sockets.iter().all(|state| state == ESTABLISHED), "{sockets:?}");
    server.client.cancel(run).await.unwrap();
    assert_eq!(finished(&server.client, run).await.run.status, RunStatus::Cancelled);
}
