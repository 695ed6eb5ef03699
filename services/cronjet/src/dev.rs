//! `cronjet dev`

use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use cronjet_bus::{Connection, Provision};
use cronjet_client::Client;
use cronjet_client::api::ApplyRequest;
use cronjet_events::Prefix;
use cronjet_executor::Kind;
use cronjet_local::{DataDir, Nats, NatsOptions, Postgres, PostgresOptions};
use cronjet_timer::Journals;
use cronjet_worker::{Worker, shutdown_signal};
use tokio::net::TcpListener;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::roles::{Role, Roles, Settings};
use crate::{executor, serve};

const USUAL_DATA: &str = ".cronjet";
const MARKER: &str = "CRONJET";
const APP: &str = "default";
const EXAMPLES: &str = include_str!("../examples.yaml");
/// Whoever presses Ctrl-C is waiting. A job that takes longer is run again at the next start.
const GRACE: Duration = Duration::from_secs(3);
const READY_PATIENCE: Duration = Duration::from_secs(120);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Where jobs, history and secrets are kept
    #[arg(long, default_value = USUAL_DATA, value_name = "DIR")]
    data: PathBuf,
    /// Where the API listens, on loopback [default: 127.0.0.1:7380, or a free port if that is taken]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// Start a new installation with a few example jobs
    #[arg(long)]
    examples: bool,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<()> {
    let shutdown = shutdown_signal()?;
    let data = open(&args.data)?;
    let listener = listen(args.listen.as_deref()).await?;
    let (mut nats, mut postgres) = tokio::try_join!(
        Nats::start(data.path(), NatsOptions::default()),
        Postgres::start(data.path(), PostgresOptions::default()),
    )?;
    let (url, token) = (format!("http://{}", listener.local_addr()?), data.secret("admin-token")?);
    let connection = Connection { url: nats.url().into(), prefix: Prefix::default() };
    let mut roles = Roles::start(Settings {
        roles: [Role::Timer, Role::Projector, Role::Api].into(),
        nats: connection.clone(),
        monitors: vec![nats.monitor_url().parse()?],
        accept_no_fsync: false,
        provision: Provision::default(),
        journals: Journals::default(),
        database_url: Some(postgres.url().into()),
        admin_token: Some(token.clone()),
        listener: Some(listener),
    })
    .await?;
    let stop_executor = CancellationToken::new();
    let worker =
        executor::equip(Worker::new(connection, APP)?.name("dev").grace(GRACE), Kind::ALL, executor::DEFAULT_SLOTS)?;
    let executor = tokio::spawn(worker.run_until(stop_executor.clone().cancelled_owned()));

    let env = [
        ("CRONJET_URL", url.clone()),
        ("CRONJET_TOKEN", token.clone()),
        ("NATS_URL", nats.url().into()),
        ("NATS_MONITOR_URL", nats.monitor_url().into()),
        ("DATABASE_URL", postgres.url().into()),
    ];
    let serving = async {
        prepare(&Client::new(&url, &token)?, args.examples).await?;
        write_env(data.path(), &env)?;
        greet(&url, &args.data)?;
        supervise(&mut nats, &mut postgres).await
    };
    let outcome = tokio::select! {
        failed = serving => failed,
        error = roles.failure() => Err(error),
        () = shutdown => Ok(()),
    };

    tracing::info!("stopping");
    stop_executor.cancel();
    let stopped = [executor.await?.map_err(Into::into), roles.stop().await];
    let servers = tokio::join!(nats.stop(), postgres.stop());
    [outcome].into_iter().chain(stopped).chain([servers.0, servers.1].map(|stopped| Ok(stopped?))).collect()
}

fn open(path: &Path) -> anyhow::Result<DataDir> {
    let is_new = std::fs::read_dir(path).map_or(true, |mut entries| entries.next().is_none());
    anyhow::ensure!(
        is_new || path.join(MARKER).exists(),
        "{} holds other files, which Cronjet could overwrite: give --data a new or empty folder",
        path.display()
    );
    if is_new {
        std::fs::DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(path)
            .with_context(|| format!("cannot create {}", path.display()))?;
        std::fs::write(path.join(MARKER), "This folder belongs to `cronjet dev`.\n")?;
        // It holds secrets, and is often made inside a checkout.
        std::fs::write(path.join(".gitignore"), "*\n")?;
    }
    let data = DataDir::open(path)?;
    // Scripts wait for this file, so it must not be there before the installation is ready.
    match std::fs::remove_file(data.path().join("env")) {
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => Err(error.into()),
        _ => Ok(data),
    }
}

async fn listen(address: Option<&str>) -> anyhow::Result<TcpListener> {
    let listener = match address {
        Some(address) => serve::listen(address).await?,
        None => match serve::listen(serve::USUAL_ADDRESS).await {
            Ok(listener) => listener,
            Err(_taken) => serve::listen("127.0.0.1:0").await?,
        },
    };
    let on_loopback = listener.local_addr()?.ip().is_loopback();
    anyhow::ensure!(
        on_loopback,
        "`cronjet dev` listens on loopback only: use 127.0.0.1, or `cronjet serve` for a network"
    );
    Ok(listener)
}

/// Waits until jobs fire and history can be read, and adds the examples.
async fn prepare(client: &Client, examples: bool) -> anyhow::Result<()> {
    let mut hindrance = None;
    let ready = async {
        loop {
            match async { client.ready().await.and(client.apps(&Default::default()).await) }.await {
                Ok(apps) if !apps.stale => return apps.value.items,
                outcome => hindrance = outcome.err(),
            }
            sleep(Duration::from_millis(20)).await;
        }
    };
    let Ok(apps) = timeout(READY_PATIENCE, ready).await else {
        return Err(hindrance
            .map_or_else(|| anyhow::anyhow!("history is behind"), anyhow::Error::from)
            .context("not ready"));
    };
    if examples && apps.is_empty() {
        let documents = vec![serde_saphyr::from_str(EXAMPLES)?];
        client.apply(&ApplyRequest { documents, ..ApplyRequest::default() }).await?;
    }
    Ok(())
}

/// No value holds a quote: each is made of generated secrets, loopback addresses and ports.
fn write_env(data: &Path, variables: &[(&str, String)]) -> anyhow::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(data)?;
    for (name, value) in variables {
        writeln!(file, "export {name}='{value}'")?;
    }
    file.persist(data.join("env")).map(drop).context("cannot write the env file")
}

fn greet(url: &str, data: &Path) -> anyhow::Result<()> {
    let program = std::env::args().next().unwrap_or_else(|| "cronjet".into());
    let here = std::env::current_dir()?;
    let program = Path::new(&program).strip_prefix(&here).unwrap_or(Path::new(&program)).display();
    let env = data.join("env");
    let first = if data == Path::new(USUAL_DATA) {
        "in this folder".into()
    } else {
        format!("after `source {}`", env.display())
    };
    let greeting = format!(
        "\nCronjet is running at {url}. Its token is in {env}.\n\n\
         In another terminal, {first}:\n\n\
         \x20   {program} runs\n\
         \x20   {program} logs RUN\n\
         \x20   {program} apply -f jobs.yaml\n\n\
         Ctrl-C stops it, and keeps jobs and history.\n",
        env = env.display()
    );
    // Nobody may be reading, and that is no reason to stop.
    writeln!(std::io::stdout(), "{greeting}").ok();
    Ok(())
}

/// Starts a server again whenever it dies, and fails if that does not work.
async fn supervise(nats: &mut Nats, postgres: &mut Postgres) -> anyhow::Result<()> {
    loop {
        tokio::select! {
            error = nats.exited() => {
                tracing::error!(%error, "starting NATS again");
                nats.restart().await?;
            }
            error = postgres.exited() => {
                tracing::error!(%error, "starting Postgres again");
                postgres.restart().await?;
            }
        }
        // A server that dies as soon as it is ready must not spin.
        sleep(Duration::from_secs(1)).await;
    }
}
