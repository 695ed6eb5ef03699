//! Finding the servers. Each test gives a supervisor its own `PATH` and home.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::{env, fs};

use tempfile::TempDir;

use crate::supervisor::{report, supervisor};
use crate::support::{eventually, is_running, private_dir, send};

/// Starts a supervisor with only `home/bin` on its `PATH`, ends all that it started, and returns its report.
async fn start_at(home: &Path) -> String {
    let mut child = supervisor(&home.join("data")).env("HOME", home).env("PATH", home.join("bin")).spawn().unwrap();
    let line = report(&mut child).await;
    if let Some(details) = line.strip_prefix("ready ") {
        let nats = details.split(' ').next().unwrap().parse().unwrap();
        send(nats, nix::sys::signal::Signal::SIGTERM);
        eventually("nats-server has ended", async || !is_running(nats)).await;
    }
    assert!(child.wait().await.unwrap().success());
    line
}

fn put_script(path: &Path, body: &str) {
    // A shell writes it: a file that we had open could be busy in another test's half-started child.
    let write = r#"mkdir -p "${0%/*}" && printf '#!/bin/sh\n%s\n' "$1" >"$0" && chmod -R a+rx "${0%/*}""#;
    assert!(std::process::Command::new("sh").args(["-c", write]).arg(path).arg(body).status().unwrap().success());
}

fn put_old_nats_on_path(home: &Path) {
    put_script(&home.join("bin/nats-server"), "echo 'nats-server: v2.10.22'");
}

/// A home with the real nats-server where `scripts/setup` puts it.
async fn home_with_nats() -> TempDir {
    let home = private_dir();
    let installed = home.path().join(".local/share/cronjet/bin");
    fs::create_dir_all(&installed).unwrap();
    symlink(real_nats().await, installed.join("nats-server")).unwrap();
    home
}

/// Puts a Postgres 99 in `home/pg`, whose programs fail once they have given their version.
fn put_mock_postgres(home: &Path) {
    fs::set_permissions(home, PermissionsExt::from_mode(0o755)).unwrap();
    put_script(&home.join("pg/initdb"), "exit 41");
    put_script(&home.join("pg/postgres"), r#"[ "$1" = --version ] || exit 42; echo 'postgres (PostgreSQL) 99beta1'"#);
}

/// The `nats-server` that the other tests run.
async fn real_nats() -> PathBuf {
    let home = env::home_dir().unwrap();
    let mut dirs = vec![home.join(".local/share/cronjet/bin")];
    dirs.extend(env::split_paths(&env::var_os("PATH").unwrap()));
    dirs.push(home.join("go/bin"));
    for path in dirs.iter().map(|dir| dir.join("nats-server")) {
        let Ok(output) = tokio::process::Command::new(&path).arg("--version").output().await else { continue };
        let banner = String::from_utf8(output.stdout).unwrap();
        let version: semver::Version = banner.trim().rsplit_once(" v").unwrap().1.parse().unwrap();
        if version >= semver::Version::new(2, 10, 23) {
            return path;
        }
    }
    panic!("run scripts/setup first");
}

#[tokio::test]
async fn a_missing_nats_server_comes_with_the_install_command() {
    let message = start_at(private_dir().path()).await;
    assert!(message.starts_with("nats-server is not installed; install it with: "), "{message}");
}

#[tokio::test]
async fn an_old_nats_server_is_refused() {
    let home = private_dir();
    put_old_nats_on_path(home.path());
    let message = start_at(home.path()).await;
    assert!(message.contains("is version 2.10.22, but 2.10.23 or newer is needed; install it with: "), "{message}");
}

#[tokio::test]
async fn the_set_up_scripts_nats_server_beats_an_old_one_on_path() {
    let home = home_with_nats().await;
    put_old_nats_on_path(home.path());
    start_at(home.path()).await;
    let log = fs::read_to_string(home.path().join("data/nats/nats-server.log")).unwrap();
    assert!(log.contains("Server is ready"), "{log}");
}

#[tokio::test]
async fn a_link_to_initdb_leads_to_its_installation() {
    let home = home_with_nats().await;
    put_mock_postgres(home.path());
    fs::create_dir(home.path().join("bin")).unwrap();
    symlink("../pg/initdb", home.path().join("bin/initdb")).unwrap();
    assert_eq!(start_at(home.path()).await, "initdb ended unexpectedly (exit status: 41)");
}

#[tokio::test]
async fn existing_data_gets_its_own_major_version_even_through_pg_config() {
    let home = home_with_nats().await;
    put_mock_postgres(home.path());
    put_script(&home.path().join("bin/pg_config"), r#"echo "$HOME/pg""#);
    fs::create_dir_all(home.path().join("data/postgres/data")).unwrap();
    fs::write(home.path().join("data/postgres/data/PG_VERSION"), "99\n").unwrap();
    assert_eq!(start_at(home.path()).await, "postgres ended unexpectedly (exit status: 42)");
}
