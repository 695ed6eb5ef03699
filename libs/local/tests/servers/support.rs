//! What the tests share.

use std::path::Path;
use std::time::{Duration, Instant};

use cronjet_local::{Nats, NatsOptions, Postgres, PostgresOptions};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use sqlx::{Connection, PgConnection};
use tempfile::TempDir;

pub(crate) const PATIENCE: Duration = Duration::from_secs(60);

/// A directory that no other user can traverse, like `/root`.
pub(crate) fn private_dir() -> TempDir {
    use std::os::unix::fs::PermissionsExt;
    tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o700)).tempdir().unwrap()
}

pub(crate) fn mode(path: &Path) -> u32 {
    std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o777
}

pub(crate) async fn start_nats(dir: &Path) -> Nats {
    Nats::start(dir, NatsOptions::default()).await.unwrap_or_else(|error| panic!("{error}"))
}

pub(crate) async fn start_postgres(dir: &Path) -> Postgres {
    Postgres::start(dir, PostgresOptions::default()).await.unwrap_or_else(|error| panic!("{error}"))
}

/// Runs `sql`, and returns the first value of its last row if it has one.
pub(crate) async fn query(url: &str, sql: &'static str) -> Option<String> {
    let mut connection = PgConnection::connect(url).await.unwrap();
    let rows = sqlx::raw_sql(sql).fetch_all(&mut connection).await.unwrap();
    rows.last().map(|row| sqlx::Row::get(row, 0))
}

/// `127.0.0.1:PORT`.
pub(crate) fn address(url: &str) -> &str {
    url[url.find("127.0.0.1").unwrap()..].split('/').next().unwrap()
}

pub(crate) fn password(url: &str) -> &str {
    url.split([':', '@']).nth(2).unwrap()
}

pub(crate) fn send(pid: u32, signal: Signal) {
    kill(Pid::from_raw(pid.cast_signed()), signal).unwrap();
}

/// A zombie does not count: a container may have nothing that reaps orphans.
pub(crate) fn is_running(pid: u32) -> bool {
    let is_zombie = std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| stat.contains(") Z "));
    !is_zombie && kill(Pid::from_raw(pid.cast_signed()), None).is_ok()
}

pub(crate) async fn eventually(what: &str, mut condition: impl AsyncFnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !condition().await {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}
