use cronjet_rig::Process;
use serde_json::{Value, json};

use super::shell::Shell;
use crate::support::{apply, rig, running, submit};

const SHOP: &str = r#"
app: shop
jobs:
  - { name: echo, run: { command: 'echo "$CRONJET_PARAMS"' } }
  - { name: count, run: { command: [seq, 2500] } }
  - { name: split, shards: 2, run: { command: [echo, part] } }
  - { name: fail, run: { command: "echo oops >&2; exit 3" } }
  - { name: gated, run: { command: "echo before; until [ -e go ]; do sleep 0.02; done; echo after" } }
"#;

#[tokio::test]
async fn run_wait_prints_the_whole_log_and_exits_with_the_outcome() {
    let rig = rig().await;
    let (server, _executor) = (rig.serve_all().await, rig.executor("shop", "e", &[]));
    let shell = Shell::connected(&rig, &server);
    apply(&server.client, SHOP).await;
    shell.run("runs shop/echo").await.only_remarks("no runs yet");

    let numbers: String = (1..=2500).map(|number| format!("{number}\n")).collect();
    assert_eq!(shell.run("run shop/count --wait").await.prints(&[]).stdout, numbers);
    let failed = shell.run("run shop/fail --wait").await;
    failed.fails("of shop/fail failed after");
    assert!(failed.stdout.contains("oops"));

    let run = shell.run(r#"run shop/echo --wait --json --key k --params {"n":1}"#).await.json();
    let id = run["id"].as_str().unwrap();
    assert_eq!(run["status"], "succeeded");
    assert_eq!(shell.run("run shop/echo --key k").await.stdout, format!("{id}\n"));
    assert_eq!(shell.run(&format!("logs {id}")).await.stdout, "{\"n\":1}\n");
    assert_eq!(shell.run(&format!("logs {id} --json")).await.json()[0]["stream"], "stdout");
    shell.run(&format!("logs {id} -t")).await.prints(&["Z {"]);
    shell.run("logs 1 -f").await.fails("no run 1");

    let table = shell.run("runs").await.prints(&["STATUS", id, "shop/fail", "succeeded"]).stdout;
    assert!(table.lines().count() == 4 && !table.contains('\u{1b}'), "{table}");
    for (filter, job) in
        [("--limit 1", "echo"), ("--status failed", "fail"), ("shop/count", "count"), ("count --app shop", "count")]
    {
        let runs = shell.run(&format!("runs --json {filter}")).await.json();
        assert_eq!(runs.as_array().unwrap().iter().map(|run| &run["job"]).collect::<Vec<_>>(), [job]);
    }

    let split = shell.run("run shop/split --wait --json").await.json();
    shell.run(&format!("logs {}", split["id"].as_str().unwrap())).await.prints(&["[shard 0] part", "[shard 1] part"]);
}

#[tokio::test]
async fn cancel_ends_a_waiting_run_and_a_running_one() {
    let rig = rig().await;
    let (server, _executor) = (rig.serve_all().await, rig.executor("shop", "e", &[]));
    let shell = Shell::connected(&rig, &server);
    apply(&server.client, SHOP).await;

    let later = shell.run("run shop/echo --at +1h --json").await.json();
    let cancel = format!("cancel {}", later["id"].as_str().unwrap());
    assert_eq!(later["status"], "scheduled");
    shell.run(&cancel).await.prints(&["is cancelled"]);
    shell.run(&cancel).await.fails("already finished");

    let mut waiting = Process::spawn(&mut shell.command(&["run", "shop/gated", "--wait"]));
    waiting.logged("before").await;
    let open = shell.run("runs --status running --json").await.json();
    let cancelled = shell.run(&format!("cancel {} --json", open[0]["id"].as_str().unwrap())).await.json();
    assert_eq!(cancelled["status"], "stopping");
    assert_eq!(waiting.wait().await.code(), Some(1));
    assert!(waiting.output().contains("cancelled"));
}

#[tokio::test]
async fn following_a_log_rides_out_a_restart_of_postgres_and_repeats_no_line() {
    let mut rig = rig().await;
    let (server, _executor) = (rig.serve_all().await, rig.executor("shop", "e", &[]));
    apply(&server.client, SHOP).await;
    let id = submit(&server.client, "shop/gated").await;
    running(&server.client, id).await;

    let mut follower =
        Process::spawn(&mut Shell::connected(&rig, &server).command(&["logs", "-f", "--json", &id.to_string()]));
    follower.logged("before").await;
    rig.postgres.kill().await.unwrap();
    follower.logged("still watching").await;
    std::fs::write(rig.dir().join("go"), "").unwrap();
    rig.postgres.restart().await.unwrap();

    assert!(follower.wait().await.success());
    let output = follower.output();
    let lines = output.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    assert_eq!(lines.map(|line| line["text"].clone()).collect::<Vec<_>>(), [json!("before"), json!("after")]);
}
