//! Postgres's data directory: creating it, and reading its state.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::account::Account;
use super::{PostgresServer, USER};
use crate::error::{IoContext, Result};
use crate::files;
use crate::process::Process;
use crate::server::Program;

const STAGING_PREFIX: &str = "initdb-";

/// Where the cluster is. It exists only once it is complete.
pub(super) fn path(dir: &Path) -> PathBuf {
    dir.join("data")
}

/// The file in which a running server announces itself.
pub(super) fn pid_file(dir: &Path) -> PathBuf {
    path(dir).join("postmaster.pid")
}

/// The major version that made the cluster, if there is one.
pub(super) fn major_version(dir: &Path) -> Result<Option<u32>> {
    if !path(dir).exists() {
        return Ok(None);
    }
    let file = path(dir).join("PG_VERSION");
    let text = fs::read_to_string(&file).doing("read", &file)?;
    text.trim().parse().map(Some).map_err(|_| ErrorKind::InvalidData).doing("read", &file)
}

/// Whether the server `pid` says that it accepts connections. This is the test that `pg_ctl start` makes.
pub(super) fn is_served_by(dir: &Path, pid: u32) -> bool {
    const STATUS_LINE: usize = 7;
    let text = fs::read_to_string(pid_file(dir)).unwrap_or_default();
    let lines: Vec<&str> = text.lines().map(str::trim).collect();
    lines.get(STATUS_LINE) == Some(&"ready") && lines[0] == pid.to_string()
}

/// Runs initdb to one side and then moves the result into place, so that an interruption leaves no half cluster.
pub(super) async fn create(dir: &Path, bin: &Path, account: Account, password: &str) -> Result<()> {
    discard_unfinished(dir);
    // A new name each time, in case a child of an interrupted initdb still writes under the old one.
    let staging = tempfile::Builder::new().prefix(STAGING_PREFIX).tempdir_in(dir).doing("create a folder in", dir)?;
    files::write_private(&staging.path().join("password"), password)?;
    files::create_private_dir(&path(staging.path()))?;
    account.take_over(staging.path())?;

    let mut command = account.command(&bin.join("initdb"));
    let reachable = account.path_to(staging.path(), &mut command)?;
    command.arg("--pgdata").arg(path(&reachable)).arg("--pwfile").arg(reachable.join("password"));
    command.args(["--username", USER, "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C"]);
    let initdb = Process::spawn("initdb", command, dir, PostgresServer::ABORT)?;
    if !initdb.wait().await.success() {
        return Err(initdb.failure().await);
    }
    fs::rename(path(staging.path()), path(dir)).doing("create", &path(dir))?;
    files::sync_dir(dir)
}

/// What cannot be removed is in nobody's way.
fn discard_unfinished(dir: &Path) {
    for entry in fs::read_dir(dir).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(STAGING_PREFIX) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
