//! `cronjet dev`

use std::collections::HashMap;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use cronjet_client::{Client, RunStatus};
use cronjet_rig::{Process, Signal, command, eventually, until};
use tempfile::TempDir;

use crate::support::{BINARY, all_runs, finished, is_alive, log_text, submit};

fn spawn(dir: &Path, listen: &str) -> Process {
    Process::spawn(command(BINARY.as_ref()).current_dir(dir).args(["dev", "--examples", "--listen", listen]))
}

async fn start(dir: &Path) -> (Process, Client) {
    let mut dev = spawn(dir, "127.0.0.1:0");
    dev.logged("Cronjet is running at").await;
    let env = sourced(dir).await;
    (dev, Client::new(&env["CRONJET_URL"], &env["CRONJET_TOKEN"]).unwrap())
}

/// The environment of a shell that has sourced the env file.
async fn sourced(dir: &Path) -> HashMap<String, String> {
    let output = command("sh".as_ref()).current_dir(dir).args(["-c", ". .cronjet/env && env"]).output().await.unwrap();
    let variables = String::from_utf8(output.stdout).unwrap();
    variables.lines().filter_map(|line| line.split_once('=')).map(|(name, value)| (name.into(), value.into())).collect()
}

async fn children(parent: &Process) -> Vec<u32> {
    let output = command("ps".as_ref()).args(["-A", "-o", "ppid=,pid=,comm="]).output().await.unwrap();
    let table = String::from_utf8(output.stdout).unwrap();
    let rows = table.lines().map(|row| row.split_whitespace().collect::<Vec<_>>());
    let servers = rows.filter(|row| {
        row[0] == parent.pid().to_string() && (row[2].ends_with("postgres") || row[2].ends_with("nats-server"))
    });
    servers.map(|row| row[1].parse().unwrap()).collect()
}

#[tokio::test]
async fn the_examples_succeed_with_their_logs_and_the_servers_stop_with_it() {
    let dir = TempDir::new().unwrap();
    let (mut dev, client) = start(dir.path()).await;
    let mode = dir.path().join(".cronjet/env").metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o077, 0);

    let hello = eventually("an example succeeds", async || {
        all_runs(&client)
            .await
            .into_iter()
            .find(|run| &*run.job == "hello" && run.status == RunStatus::Succeeded)
            .ok_or(())
    })
    .await;
    assert_eq!(
        log_text(&client, hello.id).await,
        [format!("hello from run {}, due at {}", hello.id, hello.scheduled_at)]
    );
    for job in ["default/nightly", "default/disk-space"] {
        assert_eq!(finished(&client, submit(&client, job).await).await.run.status, RunStatus::Succeeded);
    }
    let listing = command(BINARY.as_ref()).current_dir(dir.path()).arg("runs").output().await.unwrap();
    assert!(String::from_utf8(listing.stdout).unwrap().contains("default/hello"));

    let servers = children(&dev).await;
    assert_eq!(servers.len(), 2);
    assert!(dev.end(Signal::SIGINT).await.success());
    assert!(!servers.into_iter().any(is_alive));
}

#[tokio::test]
async fn it_recovers_from_its_own_kill_9_with_its_jobs_and_history() {
    let dir = TempDir::new().unwrap();
    let (mut dev, client) = start(dir.path()).await;
    let run = finished(&client, submit(&client, "default/disk-space").await).await;
    let example = "default/hello".parse().unwrap();
    client.delete_job(&example, None).await.unwrap();
    let servers = children(&dev).await;

    dev.end(Signal::SIGKILL).await;
    let (_dev, client) = start(dir.path()).await;
    until("the old servers are gone", async || !servers.iter().copied().any(is_alive)).await;
    assert_eq!(finished(&client, run.run.id).await, run);
    assert!(client.job(&example).await.is_err(), "a deleted example came back");
    assert_eq!(finished(&client, submit(&client, "default/disk-space").await).await.run.status, RunStatus::Succeeded);
}

#[tokio::test]
async fn its_env_file_is_enough_for_a_second_node_and_its_folder_takes_no_second_dev() {
    let dir = TempDir::new().unwrap();
    let (_dev, client) = start(dir.path()).await;
    let mut serve = command(BINARY.as_ref());
    let _second = Process::spawn(serve.envs(sourced(dir.path()).await).args(["serve", "--listen", "127.0.0.1:0"]));
    until("there are two timers", async || client.status().await.unwrap().nodes.len() == 2).await;

    let mut rival = spawn(dir.path(), "127.0.0.1:0");
    assert!(!rival.wait().await.success());
    assert!(rival.output().contains("in use"), "{}", rival.output());
    assert!(dir.path().join(".cronjet/env").exists());
}

#[tokio::test]
async fn a_folder_with_other_files_is_refused_and_left_alone() {
    let dir = TempDir::new().unwrap();
    std::fs::write(dir.path().join("env"), "mine").unwrap();
    let mut dev =
        Process::spawn(command(BINARY.as_ref()).args(["dev", "--listen", "127.0.0.1:0", "--data"]).arg(dir.path()));
    assert!(!dev.wait().await.success() && dev.output().contains("holds other files"), "{}", dev.output());
    assert_eq!(std::fs::read_dir(dir.path()).unwrap().count(), 1);
    assert_eq!(std::fs::read_to_string(dir.path().join("env")).unwrap(), "mine");
}
