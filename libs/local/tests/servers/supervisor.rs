//! What becomes of the servers when the process that supervises them is signalled.

use std::path::Path;
use std::process::Stdio;
use std::{env, fs};

use cronjet_local::{DataDir, Nats, NatsOptions, Postgres, PostgresOptions};
use nix::sys::signal::Signal;
use nix::unistd::{Pid, getpgid};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::time::timeout;

use crate::support::{PATIENCE, eventually, is_running, private_dir, query, send, start_nats, start_postgres};

const DIR_VARIABLE: &str = "CRONJET_LOCAL_TEST_DIR";

/// Runs this test binary again, as a supervisor of both servers in `dir`.
pub(crate) fn supervisor(dir: &Path) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", "supervisor::starts_both_servers", "--nocapture"]).env(DIR_VARIABLE, dir);
    command.stdout(Stdio::null()).stderr(Stdio::piped()).kill_on_drop(true);
    command
}

/// The supervisor's one line: `ready NATS_PID POSTGRES_PID NATS_URL DATABASE_URL`, or an error.
pub(crate) async fn report(supervisor: &mut Child) -> String {
    let mut lines = BufReader::new(supervisor.stderr.as_mut().unwrap()).lines();
    timeout(PATIENCE, lines.next_line()).await.unwrap().unwrap().unwrap()
}

async fn start_both(dir: &Path) -> cronjet_local::Result<(Postgres, Nats, DataDir)> {
    let dir = DataDir::open(dir)?;
    let nats = Nats::start(dir.path(), NatsOptions::default()).await?;
    Ok((Postgres::start(dir.path(), PostgresOptions::default()).await?, nats, dir))
}

/// Doubles as the program behind [`supervisor`].
#[tokio::test]
async fn starts_both_servers() {
    let Some(dir) = env::var_os(DIR_VARIABLE) else {
        let dir = private_dir();
        let (postgres, nats, _lock) = start_both(dir.path()).await.unwrap();
        // A terminal sends Ctrl-C to its foreground process group.
        for pid in [nats.pid(), postgres.pid()] {
            assert_ne!(getpgid(Some(Pid::from_raw(pid.cast_signed()))).unwrap(), getpgid(None).unwrap());
        }
        return;
    };
    match start_both(dir.as_ref()).await {
        Ok((postgres, nats, _lock)) => {
            eprintln!("ready {} {} {} {}", nats.pid(), postgres.pid(), nats.url(), postgres.url());
            let _ = timeout(PATIENCE, nats.exited()).await;
        }
        Err(error) => eprintln!("{error}"),
    }
}

struct Running {
    supervisor: Child,
    pids: [u32; 2],
    urls: [String; 2],
}

async fn supervise(dir: &Path) -> Running {
    let mut supervisor = supervisor(dir).spawn().unwrap();
    let line = report(&mut supervisor).await;
    let ["ready", nats, postgres, nats_url, database_url] = line.split(' ').collect::<Vec<_>>()[..] else {
        panic!("{line}")
    };
    let pids = [nats, postgres].map(|pid| pid.parse().unwrap());
    Running { supervisor, pids, urls: [nats_url, database_url].map(str::to_owned) }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn servers_end_with_a_killed_supervisor() {
    let dir = private_dir();
    let mut running = supervise(dir.path()).await;
    running.supervisor.kill().await.unwrap();
    eventually("both servers have ended", async || !running.pids.into_iter().any(is_running)).await;
}

#[tokio::test]
async fn the_next_start_ends_servers_that_survived() {
    let dir = private_dir();
    let mut running = supervise(dir.path()).await;
    query(&running.urls[1], "CREATE TABLE notes AS SELECT 'kept' AS note").await;
    // Suspended, they cannot act on the news of their supervisor's death.
    // The kernel would wake a process group left with no parent, so each gets a child of ours as well.
    let _anchors = running.pids.map(|pid| {
        send(pid, Signal::SIGSTOP);
        Command::new("sleep").arg("60").process_group(pid.cast_signed()).kill_on_drop(true).spawn().unwrap()
    });
    running.supervisor.kill().await.unwrap();
    assert!(running.pids.into_iter().all(is_running));

    let (postgres, nats, _lock) = start_both(dir.path()).await.unwrap();
    assert!(!running.pids.into_iter().any(is_running));
    assert_eq!(running.urls, [nats.url(), postgres.url()]);
    assert_eq!(query(postgres.url(), "TABLE notes").await.unwrap(), "kept");
}

#[tokio::test]
async fn stale_pids_that_now_belong_to_others_are_left_alone() {
    let (dir, other_dir) = (private_dir(), private_dir());
    let bystander = start_postgres(other_dir.path()).await;
    let mut running = supervise(dir.path()).await;
    send(running.pids[1], Signal::SIGKILL);
    running.supervisor.kill().await.unwrap();
    eventually("Postgres has ended", async || !is_running(running.pids[1])).await;
    for file in ["postgres/process", "postgres/data/postmaster.pid"].map(|file| dir.path().join(file)) {
        let stale = fs::read_to_string(&file).unwrap();
        fs::write(file, stale.replacen(&running.pids[1].to_string(), &bystander.pid().to_string(), 1)).unwrap();
    }

    let (postgres, _nats) = (start_postgres(dir.path()).await, start_nats(dir.path()).await);
    for url in [postgres.url(), bystander.url()] {
        assert_eq!(query(url, "SELECT 'up'").await.unwrap(), "up");
    }
}

#[tokio::test]
async fn a_kill_during_initdb_does_not_wedge_the_next_start() {
    let dir = private_dir();
    let entries = || fs::read_dir(dir.path().join("postgres")).into_iter().flatten().flatten();
    let has_unfinished_cluster = || entries().any(|entry| entry.path().join("data/global/pg_control").exists());
    let mut interrupted = supervisor(dir.path()).spawn().unwrap();
    eventually("initdb is under way", async || has_unfinished_cluster()).await;
    // SIGKILL denies initdb the chance to tidy up, as a power cut would.
    let record = fs::read_to_string(dir.path().join("postgres/process")).unwrap();
    send(interrupted.id().unwrap(), Signal::SIGSTOP);
    send(record.split(' ').next().unwrap().parse().unwrap(), Signal::SIGKILL);
    interrupted.kill().await.unwrap();
    assert!(has_unfinished_cluster());

    let (postgres, _nats, _lock) = start_both(dir.path()).await.unwrap();
    assert_eq!(query(postgres.url(), "SELECT 'up'").await.unwrap(), "up");
}
