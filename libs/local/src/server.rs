//! The life cycle that both servers share.

use std::future::pending;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;

use crate::error::{Error, Result};
use crate::ports::Ports;
use crate::process::Process;
use crate::{DataDir, leftover, wait};

/// Long enough to recover a large store after a crash. A server that fails is noticed at once.
const START_LIMIT: Duration = Duration::from_secs(300);
const STOP_LIMIT: Duration = Duration::from_secs(60);
const PREDECESSOR_LIMIT: Duration = Duration::from_secs(30);
const RELAUNCH_PAUSE: Duration = Duration::from_millis(50);
const PORT_RACE_RETRIES: usize = 5;

/// What differs between the servers.
pub(crate) trait Program {
    const NAME: &'static str;
    const PORT_COUNT: usize;
    /// Asks for an orderly shutdown.
    const STOP: Signal;
    /// Asks for a prompt end that keeps acknowledged data.
    const ABORT: Signal;

    /// Writes the files that a launch needs, and returns its command.
    fn prepare(&self, dir: &Path, ports: &Ports) -> Result<Command>;

    /// Whether this very process accepts clients. An answer on its port could come from a stranger.
    fn is_ready(&self, dir: &Path, process: &Process) -> bool;

    /// Clears what a killed server leaves in the way of the next one.
    async fn clear_remains(&self, _dir: &Path) -> Result<()> {
        Ok(())
    }

    /// Whether a launch failed only because parts of a killed server have yet to end.
    fn is_blocked_by_predecessor(_log: &str) -> bool {
        false
    }
}

pub(crate) struct Server<P> {
    // Declared first, so that the process ends before its ports and its directory are released.
    process: Process,
    ended_on_request: bool,
    ports: Ports,
    dir: DataDir,
    pub(crate) program: P,
}

impl<P: Program> Server<P> {
    /// Locks the server's directory, and ends whatever an earlier supervisor left running in it.
    pub(crate) async fn claim(dir: &Path) -> Result<DataDir> {
        let dir = DataDir::open(dir)?;
        leftover::end(dir.path(), P::ABORT).await?;
        Ok(dir)
    }

    pub(crate) async fn start(program: P, dir: DataDir) -> Result<Self> {
        program.clear_remains(dir.path()).await?;
        let mut ports = Ports::reserve(dir.path(), P::PORT_COUNT).await?;
        let mut retries = 0;
        let process = loop {
            match launch(&program, dir.path(), &ports).await {
                // A program that knows nothing of our reservations took a port first.
                Err(error) if is_port_taken(&error) && retries < PORT_RACE_RETRIES => ports = ports.others()?,
                outcome => break outcome?,
            }
            retries += 1;
        };
        ports.remember(dir.path())?;
        Ok(Self { process, ended_on_request: false, ports, dir, program })
    }

    pub(crate) fn port(&self, index: usize) -> u16 {
        self.ports.get(index)
    }

    pub(crate) fn pid(&self) -> u32 {
        self.process.id()
    }

    pub(crate) async fn stop(&mut self) -> Result<()> {
        self.ended_on_request = true;
        self.process.signal(P::STOP);
        if tokio::time::timeout(STOP_LIMIT, self.process.wait()).await.is_err() {
            self.kill().await?;
            return Err(self.process.timed_out("stop", STOP_LIMIT));
        }
        self.program.clear_remains(self.dir.path()).await
    }

    pub(crate) async fn kill(&mut self) -> Result<()> {
        self.ended_on_request = true;
        self.process.signal(Signal::SIGKILL);
        self.process.wait().await;
        self.program.clear_remains(self.dir.path()).await
    }

    pub(crate) async fn restart(&mut self) -> Result<()> {
        self.stop().await?;
        self.process = launch(&self.program, self.dir.path(), &self.ports).await?;
        self.ended_on_request = false;
        Ok(())
    }

    pub(crate) async fn exited(&self) -> Error {
        if self.ended_on_request { pending().await } else { self.process.failure().await }
    }
}

async fn launch<P: Program>(program: &P, dir: &Path, ports: &Ports) -> Result<Process> {
    let deadline = Instant::now() + PREDECESSOR_LIMIT;
    loop {
        match launch_once(program, dir, ports).await {
            Err(Error::Exited { log, .. }) if P::is_blocked_by_predecessor(&log) && Instant::now() < deadline => {
                tokio::time::sleep(RELAUNCH_PAUSE).await;
            }
            outcome => return outcome,
        }
    }
}

async fn launch_once<P: Program>(program: &P, dir: &Path, ports: &Ports) -> Result<Process> {
    let process = Process::spawn(P::NAME, program.prepare(dir, ports)?, dir, P::ABORT)?;
    if !wait::until(START_LIMIT, || process.has_ended() || program.is_ready(dir, &process)).await {
        return Err(process.timed_out("become ready", START_LIMIT));
    }
    if process.has_ended() {
        return Err(process.failure().await);
    }
    tracing::debug!(pid = process.id(), port = ports.get(0), "{} is ready", P::NAME);
    Ok(process)
}

fn is_port_taken(error: &Error) -> bool {
    matches!(error, Error::Exited { log, .. } if log.to_lowercase().contains("address already in use"))
}
