//! `cronjet executor` and its `command` jobs.

use cronjet_client::{Client, RunId, RunStatus};
use cronjet_events::LogStream;
use cronjet_rig::{Process, Rig, Server, Signal, eventually, until};
use serde_json::{Value, json};

use crate::support::{apply, finished, is_alive, log, log_text, rig, submit};

async fn installation(arguments: &[&str]) -> (Rig, Server, Process) {
    let rig = rig().await;
    let server = rig.serve_all().await;
    let executor = rig.executor("app", "executor", arguments);
    (rig, server, executor)
}

/// Defines `app/job` anew, and submits it.
async fn launch(client: &Client, mut job: Value) -> RunId {
    job["name"] = "job".into();
    apply(client, &json!({"app": "app", "jobs": [job]}).to_string()).await;
    submit(client, "app/job").await
}

fn command(command: impl Into<Value>) -> Value {
    json!({"run": {"command": command.into()}})
}

/// Starts a grandchild that ignores TERM, and prints its id.
const STUBBORN: &str = r#"sh -c 'trap "" TERM; echo $$; while :; do sleep 0.1; done' & wait"#;

async fn printed_pid(client: &Client, run: RunId) -> u32 {
    eventually("the job prints an id", async || log_text(client, run).await.first().ok_or(())?.parse().map_err(drop))
        .await
}

#[tokio::test]
async fn a_command_gets_its_run_in_the_environment_and_none_of_cronjets_credentials() {
    let (_rig, server, _executor) = installation(&[]).await;
    let job = json!({"run": {"command": ["env"]}, "env": {"MINE": "a b"}, "params": {"text": "$(reboot)"}});
    let run = finished(&server.client, launch(&server.client, job).await).await.run;
    let mut ours = log_text(&server.client, run.id).await;
    ours.retain(|line| ["CRONJET_", "NATS_", "DATABASE_", "MINE"].iter().any(|start| line.starts_with(start)));
    ours.sort_unstable();
    let expected = [
        "CRONJET_ATTEMPT=1",
        "CRONJET_JOB=app/job",
        r#"CRONJET_PARAMS={"text":"$(reboot)"}"#,
        &format!("CRONJET_RUN_ID={}", run.id),
        &format!("CRONJET_SCHEDULED_AT={}", run.scheduled_at),
        "CRONJET_SHARD_INDEX=0",
        "CRONJET_SHARD_TOTAL=1",
        "CRONJET_STEP=",
        "MINE=a b",
    ];
    assert_eq!(ours, expected);
}

#[tokio::test]
async fn a_failure_says_how_the_program_ended() {
    let (_rig, Server { client, process: _process }, _executor) = installation(&[]).await;
    for (job, error) in [
        (command("echo 'disk full' >&2; exit 3"), "exited with status 3: disk full"),
        (command("kill -9 $$"), "was killed by SIGKILL"),
        (command(["no-such-program"]), "cannot run no-such-program: No such file"),
    ] {
        let run = finished(&client, launch(&client, job).await).await.run;
        assert!(run.status == RunStatus::Failed && run.error.as_ref().unwrap().starts_with(error), "{run:?}");
    }
}

#[tokio::test]
async fn a_log_keeps_odd_output_and_of_a_flood_its_start_and_its_end() {
    let (_rig, Server { client, process: _process }, _executor) = installation(&[]).await;
    let odd = launch(&client, command(r"printf 'a\r\n\n\377\000b\n'; printf '%09000d' 0 | sed 's/0/对/g'")).await;
    finished(&client, odd).await;
    let lines = log_text(&client, odd).await;
    assert_eq!(lines[..3], ["a", "", "\u{fffd}\0b"]);
    assert_eq!((lines.len(), lines[3..].concat()), (5, "对".repeat(9000)));

    let flood = launch(&client, command("echo start; yes $(printf '%0999d' 0) | head -n 20000; echo end")).await;
    finished(&client, flood).await;
    let lines = log(&client, flood).await;
    assert_eq!((lines[0].text.as_str(), lines.last().unwrap().text.as_str()), ("start", "end"));
    let (notes, kept): (Vec<_>, Vec<_>) = lines.iter().partition(|line| line.stream == LogStream::System);
    let dropped = 1000 * (20_002 - kept.len());
    assert_eq!(
        notes.iter().map(|line| &line.text).collect::<Vec<_>>(),
        [&format!("{dropped} bytes of this log were dropped here")]
    );
}

#[tokio::test]
async fn a_cancel_and_a_timeout_leave_no_descendant() {
    let (_rig, Server { client, process: _process }, _executor) = installation(&["--grace", "500ms"]).await;
    for (timeout, status) in [("1h", RunStatus::Cancelled), ("2s", RunStatus::TimedOut)] {
        let run = launch(&client, json!({"run": {"command": STUBBORN}, "timeout": timeout})).await;
        let grandchild = printed_pid(&client, run).await;
        if status == RunStatus::Cancelled {
            client.cancel(run).await.unwrap();
        }
        assert_eq!(finished(&client, run).await.run.status, status);
        until("the grandchild is gone", async || !is_alive(grandchild)).await;
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn descendants_die_with_a_killed_executor() {
    let (_rig, server, mut executor) = installation(&[]).await;
    let grandchild = printed_pid(&server.client, launch(&server.client, command(STUBBORN)).await).await;
    assert!(is_alive(grandchild));
    executor.end(Signal::SIGKILL).await;
    until("the grandchild is gone", async || !is_alive(grandchild)).await;
}

#[tokio::test]
async fn on_sigterm_it_finishes_what_runs_takes_nothing_new_and_exits_0() {
    let (rig, Server { client, process: _process }, mut executor) = installation(&[]).await;
    let job = json!({"overlap": "allow", "run": {"command": "echo $$; until [ -e go ]; do sleep 0.05; done"}});
    let before = launch(&client, job).await;
    printed_pid(&client, before).await;
    executor.signal(Signal::SIGTERM);
    executor.logged("draining").await;
    let after = submit(&client, "app/job").await;
    std::fs::write(rig.dir().join("go"), "").unwrap();

    assert!(executor.wait().await.success());
    assert_eq!(finished(&client, before).await.run.status, RunStatus::Succeeded);
    assert_eq!(client.run(after).await.unwrap().run.status, RunStatus::Queued);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_command_that_asks_the_executors_terminal_fails_at_once() {
    let rig = rig().await;
    let server = rig.serve_all().await;
    // `script` gives the executor a terminal, and hangs up on it when it is killed.
    let executor = r#"exec "$BINARY" executor --app app --allow command"#;
    let mut terminal = rig.program("script".as_ref());
    terminal.args(["-qc", executor, "/dev/null"]).envs([("SHELL", "/bin/sh"), ("BINARY", crate::support::BINARY)]);
    let _executor = Process::spawn(terminal.stdin(std::process::Stdio::piped()));
    let run = finished(&server.client, launch(&server.client, command("read answer </dev/tty")).await).await.run;
    assert!(run.status == RunStatus::Failed && run.error.as_ref().unwrap().contains("/dev/tty"), "{run:?}");
}
