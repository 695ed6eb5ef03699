//! Real Cronjet processes on a scratch installation, for tests and benchmarks. Whatever goes wrong is a panic.

mod process;
mod proxy;

use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use cronjet_bus::{Bus, Connection};
use cronjet_client::Client;
use cronjet_local::{Nats, NatsOptions, Postgres, PostgresOptions};
pub use nix::sys::signal::Signal;
pub use process::{Process, peak_memory_mb};
pub use proxy::{Link, Proxy};
use tempfile::TempDir;
use tokio::process::Command;

/// The admin token of every rig.
pub const TOKEN: &str = "a-token-for-a-scratch-installation";

/// Far longer than anything should take, so that only a real failure reaches it.
const PATIENCE: Duration = Duration::from_secs(90);

/// Polls until `check` gives `Ok`. If it never does, the panic shows its last `Err`.
pub async fn eventually<T, E: Debug>(what: &str, mut check: impl AsyncFnMut() -> Result<T, E>) -> T {
    let give_up = Instant::now() + PATIENCE;
    loop {
        match check().await {
            Ok(value) => return value,
            Err(last) => assert!(Instant::now() < give_up, "gave up waiting until {what}: {last:?}"),
        }
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
}

/// Polls until `holds`.
pub async fn until(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    eventually(what, async || holds().await.then_some(()).ok_or("it does not hold")).await;
}

/// The program at `binary`, with none of the caller's own Cronjet settings.
pub fn command(binary: &Path) -> Command {
    let mut command = Command::new(binary);
    for (name, _) in std::env::vars() {
        if name != "CRONJET_LOG" && ["CRONJET_", "NATS_", "DATABASE_URL"].iter().any(|ours| name.starts_with(ours)) {
            command.env_remove(name);
        }
    }
    command.stdin(std::process::Stdio::null()).kill_on_drop(true);
    command
}

/// A NATS and a Postgres of its own, in a folder that is removed with it.
pub struct Rig {
    /// The broker, with fsync on unless the rig was told otherwise.
    pub nats: Nats,
    /// The database.
    pub postgres: Postgres,
    binary: PathBuf,
    dir: TempDir,
}

/// A `cronjet serve` with the API among its roles.
pub struct Server {
    /// Its process.
    pub process: Process,
    /// A client of its API.
    pub client: Client,
}

impl Rig {
    /// Starts the two servers for the `cronjet` at `binary`.
    pub async fn start(binary: impl Into<PathBuf>) -> Self {
        Self::start_with(binary, NatsOptions::default(), PostgresOptions::default()).await
    }

    /// Like [`start`](Self::start), with other settings.
    pub async fn start_with(binary: impl Into<PathBuf>, nats: NatsOptions, postgres: PostgresOptions) -> Self {
        let dir = TempDir::with_prefix("cronjet-").expect("a scratch folder");
        let started = tokio::try_join!(Nats::start(dir.path(), nats), Postgres::start(dir.path(), postgres));
        let (nats, postgres) = started.unwrap_or_else(|error| panic!("{error}"));
        Self { nats, postgres, binary: binary.into(), dir }
    }

    /// The scratch folder, which is also where its processes run.
    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    /// How to reach its NATS.
    pub fn connection(&self) -> Connection {
        Connection { url: self.nats.url().into(), prefix: Default::default() }
    }

    /// A service's connection to its NATS.
    pub async fn bus(&self) -> Bus {
        Bus::connect(&self.connection()).await.expect("a connection to NATS")
    }

    /// `program`, with the environment that points it at this installation.
    pub fn program(&self, program: &Path) -> Command {
        let mut command = command(program);
        command.current_dir(self.dir()).envs([
            ("NATS_URL", self.nats.url()),
            ("NATS_MONITOR_URL", self.nats.monitor_url()),
            ("DATABASE_URL", self.postgres.url()),
            ("CRONJET_ADMIN_TOKEN", TOKEN),
            ("CRONJET_LISTEN", "127.0.0.1:0"),
        ]);
        command
    }

    /// `cronjet` with these arguments, pointed at this installation.
    pub fn cronjet(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(&self.binary);
        command.args(arguments);
        command
    }

    /// Starts `cronjet` with these arguments, and does not wait for it.
    pub fn spawn(&self, arguments: &[&str]) -> Process {
        Process::spawn(&mut self.cronjet(arguments))
    }

    /// Starts `cronjet serve` with these further arguments, and waits until its API listens.
    pub async fn serve(&self, arguments: &[&str]) -> Server {
        Server::of(Process::spawn(self.cronjet(&["serve"]).args(arguments))).await
    }

    /// Starts a node with every role, and waits until it fires and has history.
    pub async fn serve_all(&self) -> Server {
        let server = self.serve(&[]).await;
        server.healthy().await;
        server
    }

    /// Starts an executor of command jobs, with these further arguments.
    pub fn executor(&self, app: &str, name: &str, arguments: &[&str]) -> Process {
        Process::spawn(self.cronjet(&["executor", "--allow", "command", "--app", app, "--name", name]).args(arguments))
    }
}

impl Server {
    /// Waits until a `cronjet serve` says where it listens.
    pub async fn of(mut process: Process) -> Self {
        let address = process.logged("serving the API address=").await;
        Self { client: Client::new(format!("http://{address}"), TOKEN).expect("a client"), process }
    }

    /// Waits until the installation's status has no problem.
    pub async fn healthy(&self) {
        eventually("the installation is healthy", async || match self.client.status().await {
            Ok(status) if status.healthy => Ok(()),
            other => Err(other.map(|status| status.problems)),
        })
        .await;
    }
}
