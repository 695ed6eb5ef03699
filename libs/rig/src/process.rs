use std::process::ExitStatus;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::NamedTempFile;
use tokio::process::{Child, Command};

use crate::{PATIENCE, eventually};

/// A child process. It is killed when this is dropped, and after a panic its output is shown.
pub struct Process {
    child: Child,
    pid: u32,
    output: NamedTempFile,
}

impl Process {
    /// Starts `command`, with both its streams going to one file.
    pub fn spawn(command: &mut Command) -> Self {
        let output = tempfile::Builder::new().append(true).tempfile().expect("a file for the output");
        let file = || output.as_file().try_clone().expect("a copy of the file");
        let child = command.stdout(file()).stderr(file()).kill_on_drop(true).spawn().expect("a process");
        Self { pid: child.id().expect("a new process has an id"), child, output }
    }

    /// Its id.
    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// All that it has printed.
    pub fn output(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(self.output.path()).expect("its output")).into_owned()
    }

    /// Waits until it prints `text`, and gives the rest of that line.
    pub async fn logged(&mut self, text: &str) -> String {
        eventually(&format!("a process prints {text:?}"), async || {
            let ended = self.child.try_wait().expect("its state");
            let output = self.output();
            let rest = output.split_once(text).and_then(|(_, rest)| rest.split_once('\n'));
            assert!(rest.is_some() || ended.is_none(), "a process ended without printing {text:?}");
            rest.map(|(rest, _)| rest.to_owned()).ok_or(())
        })
        .await
    }

    /// Whether it has not ended.
    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().expect("its state").is_none()
    }

    /// Sends it a signal.
    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.pid as i32), signal).expect("a living process");
    }

    /// Waits for its end.
    pub async fn wait(&mut self) -> ExitStatus {
        tokio::time::timeout(PATIENCE, self.child.wait()).await.expect("a process ends in time").expect("its status")
    }

    /// Sends it a signal, and waits for its end.
    pub async fn end(&mut self, signal: Signal) -> ExitStatus {
        self.signal(signal);
        self.wait().await
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let output = self.output();
            let lines: Vec<_> = output.lines().collect();
            eprintln!(
                "--- the last output of process {}\n{}",
                self.pid,
                lines[lines.len().saturating_sub(40)..].join("\n")
            );
        }
    }
}

/// The most memory that a process has held, on Linux.
pub fn peak_memory_mb(pid: u32) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let kilobytes: u64 = status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()?;
    Some(kilobytes / 1024)
}
