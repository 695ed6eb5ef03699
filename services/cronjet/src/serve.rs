//! `cronjet serve`

use std::collections::BTreeSet;

use anyhow::Context;
use cronjet_bus::Provision;
use cronjet_events::Span;
use cronjet_timer::Journals;
use reqwest::Url;
use tokio::net::TcpListener;

use crate::nats::NatsArgs;
use crate::roles::{Role, Roles, Settings};

pub(crate) const USUAL_ADDRESS: &str = "127.0.0.1:7380";

#[derive(clap::Args)]
#[command(after_help = "CRONJET_ADMIN_TOKEN sets the API's token, on every node. It is needed the first time.")]
pub(crate) struct Args {
    /// The roles of this node. Any number of nodes may have each
    #[arg(long, value_delimiter = ',', default_value = "timer,projector,api", ignore_case = true)]
    roles: Vec<Role>,
    #[arg(long, env = "CRONJET_LISTEN", value_name = "ADDR", help = format!(
        "Where the API listens [default: {USUAL_ADDRESS}]. Given to a node without that role, it serves /healthz and /readyz"
    ))]
    listen: Option<String>,
    #[command(flatten)]
    nats: NatsArgs,
    /// The database, for the projector and the API: postgres://USER:PASSWORD@HOST/DATABASE
    #[arg(long, env = "DATABASE_URL", hide_env_values = true, value_name = "URL")]
    database_url: Option<String>,
    /// The monitoring port of each NATS server, with commas between, where Cronjet can see whether it fsyncs
    #[arg(long, env = "NATS_MONITOR_URL", hide_env_values = true, value_delimiter = ',', value_name = "URL")]
    nats_monitor_url: Vec<Url>,
    /// Run on a NATS that does not fsync every write, where a power cut can lose or double runs
    #[arg(long, env = "CRONJET_ACCEPT_NO_FSYNC", value_parser = clap::builder::BoolishValueParser::new())]
    accept_no_fsync: bool,
    /// Copies of each stream, when they are first created [default: 3 on a NATS cluster, else 1]
    #[arg(long, value_parser = clap::value_parser!(u8).range(1..=5), value_name = "N")]
    replicas: Option<u8>,
    /// How long each partition's journal is kept
    #[arg(long, default_value_t = Journals::default().max_age.into(), value_name = "TIME")]
    journal_max_age: Span,
    /// How large each partition's journal may grow
    #[arg(long, default_value_t = Journals::default().max_bytes, value_parser = clap::value_parser!(u64).range(1 << 16..), value_name = "BYTES")]
    journal_max_bytes: u64,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<()> {
    let mut shutdown = std::pin::pin!(cronjet_worker::shutdown_signal()?);
    let roles = BTreeSet::from_iter(args.roles);
    let listener = match args.listen.as_deref().or(roles.contains(&Role::Api).then_some(USUAL_ADDRESS)) {
        Some(address) => Some(listen(address).await?),
        None => None,
    };
    let settings = Settings {
        roles,
        nats: args.nats.into(),
        monitors: args.nats_monitor_url,
        accept_no_fsync: args.accept_no_fsync,
        provision: Provision { replicas: args.replicas.map(usize::from) },
        journals: Journals {
            max_age: args.journal_max_age.duration(),
            max_bytes: args.journal_max_bytes,
            ..Journals::default()
        },
        database_url: args.database_url,
        admin_token: std::env::var("CRONJET_ADMIN_TOKEN").ok(),
        listener,
    };
    let mut roles = tokio::select! {
        started = Roles::start(settings) => started?,
        () = &mut shutdown => return Ok(()),
    };
    let outcome = tokio::select! {
        error = roles.failure() => Err(error),
        () = shutdown => Ok(()),
    };
    outcome.and(roles.stop().await)
}

pub(crate) async fn listen(address: &str) -> anyhow::Result<TcpListener> {
    TcpListener::bind(address)
        .await
        .with_context(|| format!("cannot listen on {address}: choose another with --listen HOST:PORT"))
}
