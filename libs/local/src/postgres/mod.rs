//! A private Postgres.

mod account;
mod backends;
mod cluster;
mod locate;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fmt, fs};

use nix::sys::signal::Signal;

use self::account::Account;
use self::locate::{Installation, install_command};
use crate::error::{Error, IoContext, Result};
use crate::files;
use crate::ports::Ports;
use crate::process::Process;
use crate::server::{Program, Server};

const USER: &str = "cronjet";
/// initdb makes this one, and nothing else shares the cluster.
const DATABASE: &str = "postgres";
const DEFAULT_SETTINGS: [&str; 3] = ["fsync=on", "synchronous_commit=on", "max_connections=200"];

/// How to run a [`Postgres`].
#[derive(Debug, Clone, Default)]
pub struct PostgresOptions {
    /// Server settings as unquoted names and values, for this start only. They override all but where the server
    /// listens, and appear on its command line.
    pub settings: Vec<(String, String)>,
}

impl PostgresOptions {
    /// Adds a setting, as in `.set("shared_buffers", "1GB")`.
    #[must_use]
    pub fn set(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.settings.push((name.into(), value.into()));
        self
    }
}

/// A supervised Postgres. Dropping it skips the final checkpoint, and blocks until the server has ended.
pub struct Postgres {
    server: Server<PostgresServer>,
    url: String,
}

impl Postgres {
    /// Starts a server that keeps its files in `dir/postgres`, and waits until it accepts connections.
    ///
    /// It gets the password of the last start in `dir`, and the same port if that is free. Under root it runs as the
    /// owner of the existing data, else as `postgres`, else as `nobody`. On Linux that user needs no access to `dir`.
    pub async fn start(dir: &Path, options: PostgresOptions) -> Result<Self> {
        let dir = Server::<PostgresServer>::claim(&dir.join("postgres")).await?;
        let data = cluster::path(dir.path());
        let major = cluster::major_version(dir.path())?;
        let account = Account::for_cluster(&data)?;
        let bin = Installation::find(major, account).await.ok_or_else(|| not_installed(&data, major))?.bin;
        let password = dir.secret("password")?;
        if major.is_none() {
            cluster::create(dir.path(), &bin, account, &password).await?;
        }
        let server = Server::start(PostgresServer { bin, account, options }, dir).await?;
        let url = format!("postgres://{USER}:{password}@127.0.0.1:{}/{DATABASE}?sslmode=disable", server.port(0));
        Ok(Self { server, url })
    }

    /// `postgres://USER:PASSWORD@127.0.0.1:PORT/DATABASE?sslmode=disable`, for a superuser and a UTF8 database.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The process id of the latest launch's postmaster.
    pub fn pid(&self) -> u32 {
        self.server.pid()
    }

    /// Disconnects clients and shuts the server down in order, if it runs. One that takes over a minute is killed,
    /// and that is an error.
    pub async fn stop(&mut self) -> Result<()> {
        self.server.stop().await
    }

    /// Ends the server with SIGKILL, and waits until it is gone. Its backends are killed too where `/proc` shows
    /// them; elsewhere each ends when it next waits.
    pub async fn kill(&mut self) -> Result<()> {
        self.server.kill().await
    }

    /// Starts the server again with the same URL and data, stopping it first if it runs.
    pub async fn restart(&mut self) -> Result<()> {
        self.server.restart().await
    }

    /// Resolves when the server ends other than through [`stop`](Self::stop) or [`kill`](Self::kill), with its exit
    /// status and the end of its log. Safe to cancel.
    pub async fn exited(&self) -> Error {
        self.server.exited().await
    }
}

impl fmt::Debug for Postgres {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Postgres").field("pid", &self.pid()).finish_non_exhaustive()
    }
}

fn not_installed(data: &Path, major: Option<u32>) -> Error {
    let install = install_command(major);
    match major {
        Some(needed) => Error::PostgresVersion { path: data.to_owned(), needed, install },
        None => Error::NotInstalled { program: "Postgres", install },
    }
}

struct PostgresServer {
    bin: PathBuf,
    account: Account,
    options: PostgresOptions,
}

impl Program for PostgresServer {
    const NAME: &'static str = "postgres";
    const PORT_COUNT: usize = 1;
    // Postgres calls these two shutdowns "fast" and "immediate".
    const STOP: Signal = Signal::SIGINT;
    const ABORT: Signal = Signal::SIGQUIT;

    fn prepare(&self, dir: &Path, ports: &Ports) -> Result<Command> {
        let mut command = self.account.command(&self.bin.join("postgres"));
        let data = self.account.path_to(&cluster::path(dir), &mut command)?;
        command.arg("-D").arg(data);
        // The last value of a setting wins.
        for setting in DEFAULT_SETTINGS {
            command.args(["-c", setting]);
        }
        for (name, value) in &self.options.settings {
            command.args(["-c", &format!("{name}={value}")]);
        }
        command.args(["-c", "listen_addresses=127.0.0.1", "-c", "unix_socket_directories="]);
        command.args(["-p", &ports.get(0).to_string()]);
        Ok(command)
    }

    fn is_ready(&self, dir: &Path, process: &Process) -> bool {
        cluster::is_served_by(dir, process.id())
    }

    async fn clear_remains(&self, dir: &Path) -> Result<()> {
        let pid_file = cluster::pid_file(dir);
        if !pid_file.exists() {
            return Ok(());
        }
        backends::end_all(&cluster::path(dir)).await;
        // Postgres would take a zombie or a reused pid for a live server. Its shared memory still guards the data.
        files::if_present(fs::remove_file(&pid_file)).map(drop).doing("remove", &pid_file)
    }

    fn is_blocked_by_predecessor(log: &str) -> bool {
        log.contains("pre-existing shared memory block")
    }
}
