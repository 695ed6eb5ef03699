//! Ending the processes that a killed Postgres leaves behind.
//!
//! Each backend leads a session of its own, so no signal to a group reaches them. An idle one soon notices that the
//! server is gone, but a busy one runs on, and no new server starts while it holds the old shared memory.

use std::fs;
use std::path::Path;

use nix::sys::signal::Signal;
use nix::unistd::Pid;

use crate::process::{ABORT_LIMIT, deliver};
use crate::wait;

/// Kills every Postgres process that works in the cluster at `data`.
pub(super) async fn end_all(data: &Path) {
    wait::until(ABORT_LIMIT, || {
        let backends = working_in(data);
        backends.iter().for_each(|backend| deliver(*backend, Signal::SIGKILL));
        backends.is_empty()
    })
    .await;
}

/// Finds none without `/proc`, or where root may not inspect other users' processes, as in most containers.
fn working_in(data: &Path) -> Vec<Pid> {
    let processes = fs::read_dir("/proc").into_iter().flatten().flatten();
    processes
        .filter(|process| fs::read_link(process.path().join("cwd")).is_ok_and(|cwd| cwd == data))
        .filter(|process| fs::read_to_string(process.path().join("comm")).is_ok_and(|name| name == "postgres\n"))
        .filter_map(|process| process.file_name().to_str()?.parse().ok().map(Pid::from_raw))
        .collect()
}
