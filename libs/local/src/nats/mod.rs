//! A private nats-server with JetStream.

mod cluster;
mod locate;

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;

use nix::sys::signal::Signal;

use self::cluster::Membership;
use crate::error::{Error, Result};
use crate::files;
use crate::ports::Ports;
use crate::process::Process;
use crate::server::{Program, Server};

const USER: &str = "cronjet";
const CLIENT_PORT: usize = 0;
const MONITOR_PORT: usize = 1;

/// How to run a [`Nats`].
#[derive(Debug, Clone)]
pub struct NatsOptions {
    /// Whether JetStream fsyncs each write before it acknowledges it. On by default.
    pub fsync: bool,
}

impl Default for NatsOptions {
    fn default() -> Self {
        Self { fsync: true }
    }
}

/// A supervised nats-server. Dropping it blocks until the server has ended.
pub struct Nats {
    server: Server<NatsServer>,
    url: String,
    monitor_url: String,
}

impl Nats {
    /// Starts a server that keeps its files in `dir/nats`, and waits until it accepts clients.
    ///
    /// It gets the password of the last start in `dir`, and the same ports if they are free.
    pub async fn start(dir: &Path, options: NatsOptions) -> Result<Self> {
        Self::launch(dir, options, None).await
    }

    async fn launch(dir: &Path, options: NatsOptions, membership: Option<Membership>) -> Result<Self> {
        let executable = locate::nats_server().await?;
        let dir = Server::<NatsServer>::claim(&dir.join("nats")).await?;
        let password = membership.as_ref().map_or_else(|| dir.secret("password"), |member| Ok(member.password()))?;
        let program = NatsServer { executable, password: password.clone(), options, membership, max_storage: None };
        let server = Server::start(program, dir).await?;
        let url = format!("nats://{USER}:{password}@127.0.0.1:{}", server.port(CLIENT_PORT));
        let monitor_url = format!("http://127.0.0.1:{}", server.port(MONITOR_PORT));
        Ok(Self { server, url, monitor_url })
    }

    /// `nats://USER:PASSWORD@127.0.0.1:PORT`.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// `http://127.0.0.1:PORT`, which serves `/varz`, `/jsz` and `/healthz` with no password.
    pub fn monitor_url(&self) -> &str {
        &self.monitor_url
    }

    /// What the server calls itself, as in its cluster's lists of leaders.
    pub fn name(&self) -> String {
        self.server.program.name()
    }

    /// Caps what JetStream keeps on disk, from the next [`restart`](Self::restart) on.
    pub fn limit_storage(&mut self, bytes: u64) {
        self.server.program.max_storage = Some(bytes);
    }

    /// The process id of the latest launch.
    pub fn pid(&self) -> u32 {
        self.server.pid()
    }

    /// Shuts the server down in order, if it runs. One that takes over a minute is killed, and that is an error.
    pub async fn stop(&mut self) -> Result<()> {
        self.server.stop().await
    }

    /// Ends the server with SIGKILL, and waits until it is gone.
    pub async fn kill(&mut self) -> Result<()> {
        self.server.kill().await
    }

    /// Starts the server again with the same URLs and data, stopping it first if it runs.
    pub async fn restart(&mut self) -> Result<()> {
        self.server.restart().await
    }

    /// Resolves when the server ends other than through [`stop`](Self::stop) or [`kill`](Self::kill), with its exit
    /// status and the end of its log. Safe to cancel.
    pub async fn exited(&self) -> Error {
        self.server.exited().await
    }
}

impl fmt::Debug for Nats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Nats").field("pid", &self.pid()).finish_non_exhaustive()
    }
}

struct NatsServer {
    executable: PathBuf,
    password: String,
    options: NatsOptions,
    membership: Option<Membership>,
    max_storage: Option<u64>,
}

impl NatsServer {
    fn name(&self) -> String {
        self.membership.as_ref().map_or_else(|| "cronjet-local".into(), Membership::name)
    }
}

impl Program for NatsServer {
    const NAME: &'static str = "nats-server";
    const PORT_COUNT: usize = 2;
    const STOP: Signal = Signal::SIGTERM;
    const ABORT: Signal = Signal::SIGTERM;

    fn prepare(&self, dir: &Path, ports: &Ports) -> Result<Command> {
        let (client_port, monitor_port) = (ports.get(CLIENT_PORT), ports.get(MONITOR_PORT));
        let sync_interval = if self.options.fsync { "always" } else { "2m" };
        let (name, password) = (self.name(), &self.password);
        let limit = self.max_storage.map(|bytes| format!(", max_file_store: {bytes}")).unwrap_or_default();
        let cluster = self.membership.as_ref().map(Membership::config).unwrap_or_default();
        let config = format!(
            r#"# Written anew at each start.
server_name: {name}
listen: "127.0.0.1:{client_port}"
http: "127.0.0.1:{monitor_port}"
authorization {{ user: "{USER}", password: "{password}" }}
jetstream {{ sync_interval: "{sync_interval}"{limit} }}
{cluster}"#
        );
        let config_path = dir.join("nats-server.conf");
        files::write_private(&config_path, &config)?;

        let mut command = Command::new(&self.executable);
        command.current_dir(dir).arg("--config").arg(config_path).arg("--store_dir").arg(dir);
        Ok(command)
    }

    fn is_ready(&self, _dir: &Path, process: &Process) -> bool {
        // Logged once the streams are recovered and both ports listen.
        process.log().mentions("Server is ready")
    }
}
