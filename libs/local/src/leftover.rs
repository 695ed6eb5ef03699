//! Ending a server whose supervisor died without stopping it.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use nix::sys::signal::Signal;
use nix::unistd::Pid;

use crate::error::{IoContext, Result};
use crate::process::{ABORT_LIMIT, deliver};
use crate::{files, wait};

const RECORD: &str = "process";

/// Notes that `pid` serves `dir`.
pub(crate) fn record(dir: &Path, pid: Pid) -> Result<()> {
    files::write_private(&dir.join(RECORD), &identity(dir, pid).unwrap_or_default())
}

/// Ends the process recorded in `dir`, if it still runs. The caller must hold the directory's lock.
pub(crate) async fn end(dir: &Path, abort: Signal) -> Result<()> {
    let recorded = fs::read_to_string(dir.join(RECORD)).unwrap_or_default();
    let Some(pid) = recorded.split(' ').next().and_then(|pid| pid.parse().ok()).map(Pid::from_raw) else {
        return Ok(());
    };
    let is_gone = || identity(dir, pid).is_none_or(|current| current != recorded);
    for signal in [abort, Signal::SIGKILL] {
        if is_gone() {
            return Ok(());
        }
        tracing::warn!(%pid, %signal, dir = %dir.display(), "ending a server left by an earlier run");
        deliver(pid, signal);
        wait::until(ABORT_LIMIT, is_gone).await;
    }
    if is_gone() { Ok(()) } else { Err(ErrorKind::TimedOut).doing("end the process recorded in", &dir.join(RECORD)) }
}

/// Describes a live process. The start time tells a reused pid apart, and the inode a copy of a directory in use.
fn identity(dir: &Path, pid: Pid) -> Option<String> {
    let dir = fs::metadata(dir).ok()?;
    Some(format!("{pid} started {} in {}:{}\n", start_time(pid)?, dir.dev(), dir.ino()))
}

#[cfg(target_os = "linux")]
fn start_time(pid: Pid) -> Option<String> {
    // Positions after the command's name, which may itself hold spaces: see proc_pid_stat(5).
    const STATE: usize = 0;
    const THREADS: usize = 17;
    const START_TICKS: usize = 19;

    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let fields: Vec<&str> = stat.rsplit_once(')')?.1.split_whitespace().collect();
    let ticks = fields.get(START_TICKS)?;
    // In a container nothing may ever reap an orphan. Its files are closed once its last thread has ended.
    if fields[STATE] == "Z" && fields[THREADS] == "1" {
        return None;
    }
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    Some(format!("{ticks} ticks after boot {}", boot.trim()))
}

#[cfg(not(target_os = "linux"))]
fn start_time(pid: Pid) -> Option<String> {
    let mut ps = std::process::Command::new("/bin/ps");
    ps.args(["-o", "lstart=", "-p", &pid.to_string()]).env("LC_ALL", "C").env("TZ", "UTC");
    let output = ps.output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
