//! A child process that does not outlive its handle, nor, on Linux, this process.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{env, io, thread};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tokio::sync::watch;

use crate::error::{Error, IoContext, Result};
use crate::log::Log;
use crate::{leftover, wait};

/// How long a process gets to obey its abort signal before SIGKILL. Postgres gives its own children 5 s.
pub(crate) const ABORT_LIMIT: Duration = Duration::from_secs(10);

/// The rest of our environment may hold secrets, or `PG*` settings meant for another server.
const INHERITED_VARIABLES: [&str; 6] = ["PATH", "HOME", "LD_LIBRARY_PATH", "GOGC", "GOMAXPROCS", "GOMEMLIMIT"];

#[derive(Debug)]
pub(crate) struct Process {
    program: &'static str,
    pid: Pid,
    abort: Signal,
    status: watch::Receiver<Option<ExitStatus>>,
    log: Log,
}

impl Process {
    /// Runs `command`, with its log and its pid recorded in `dir`. The signal `abort` must end it promptly.
    pub(crate) fn spawn(program: &'static str, mut command: Command, dir: &Path, abort: Signal) -> Result<Self> {
        let log = Log::of(dir, program);
        let output = log.begin()?;
        command.stdin(Stdio::null()).stdout(output.try_clone().doing("open the log in", dir)?).stderr(output);
        command
            .env_clear()
            .envs(env::vars_os().filter(|(name, _)| INHERITED_VARIABLES.iter().any(|kept| name == kept)));
        // We read the log's words, and initdb is slow to work out a local time zone.
        command.env("LC_ALL", "C").env("TZ", "UTC");
        // Out of the terminal's foreground group, so that Ctrl-C reaches only us.
        command.process_group(0);
        #[cfg(target_os = "linux")]
        signal_when_orphaned(&mut command, abort);

        let path = PathBuf::from(command.get_program());
        let (pid, status) = spawn_from_own_thread(program, command).doing("run", &path)?;
        let process = Self { program, pid, abort, status, log };
        leftover::record(dir, pid)?;
        Ok(process)
    }

    pub(crate) fn id(&self) -> u32 {
        self.pid.as_raw().unsigned_abs()
    }

    pub(crate) fn log(&self) -> &Log {
        &self.log
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.status.borrow().is_some()
    }

    /// Sends `signal`, unless the process has ended and its pid may be someone else's.
    pub(crate) fn signal(&self, signal: Signal) {
        if !self.has_ended() {
            deliver(self.pid, signal);
        }
    }

    pub(crate) async fn wait(&self) -> ExitStatus {
        let mut status = self.status.clone();
        status.wait_for(Option::is_some).await.ok().and_then(|status| *status).unwrap_or_default()
    }

    /// Waits for the end, and reports it as a failure.
    pub(crate) async fn failure(&self) -> Error {
        let status = self.wait().await;
        Error::Exited { program: self.program, status, log: self.log.excerpt() }
    }

    pub(crate) fn timed_out(&self, action: &'static str, limit: Duration) -> Error {
        Error::TimedOut { program: self.program, action, limit, log: self.log.excerpt() }
    }
}

impl Drop for Process {
    /// Blocks until the process is gone, so that its directory and ports are free afterwards.
    fn drop(&mut self) {
        for signal in [self.abort, Signal::SIGKILL] {
            self.signal(signal);
            wait::blocking_until(ABORT_LIMIT, || self.has_ended());
        }
    }
}

/// Sends `signal`, and wakes a suspended process to act on it. One that has just ended needs neither.
pub(crate) fn deliver(pid: Pid, signal: Signal) {
    let _ = kill(pid, signal).and_then(|()| kill(pid, Signal::SIGCONT));
}

/// Linux sends the parent-death signal when the spawning *thread* ends, so that thread lives as long as the child.
fn spawn_from_own_thread(name: &str, mut command: Command) -> io::Result<(Pid, watch::Receiver<Option<ExitStatus>>)> {
    let (report_spawn, spawned) = mpsc::channel();
    let (report_status, status) = watch::channel(None);
    thread::Builder::new().name(name.to_owned()).spawn(move || match command.spawn() {
        Ok(mut child) => {
            let _ = report_spawn.send(Ok(Pid::from_raw(child.id().cast_signed())));
            // Waiting fails only where SIGCHLD is ignored, and then the child has ended with no status to collect.
            report_status.send_replace(Some(child.wait().unwrap_or_default()));
        }
        Err(error) => drop(report_spawn.send(Err(error))),
    })?;
    Ok((spawned.recv().map_err(io::Error::other)??, status))
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn signal_when_orphaned(command: &mut Command, signal: Signal) {
    let supervisor = Pid::this();
    // A change of user clears the request, but `Command` runs this hook after that change.
    let request_signal = move || {
        nix::sys::prctl::set_pdeathsig(signal)?;
        let orphaned_already = Pid::parent() != supervisor;
        if orphaned_already { Err(nix::errno::Errno::ESRCH.into()) } else { Ok(()) }
    };
    // SAFETY: between fork and exec the hook makes two system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(request_signal) };
}
