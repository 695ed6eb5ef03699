//! Cronjet's HTTP API.
//!
//! Definitions are read and written in CATALOG, and runs are submitted and cancelled at their partition's owner, so
//! both work while Postgres is down. Lists, runs and the index of logs come from Postgres. A node keeps nothing of its
//! own, so any number may run.

mod auth;
mod catalog;
mod history;
mod problem;
mod request;
mod routes;
mod status;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::serve::ListenerExt;
use cronjet_bus::{Bus, Commander, Installation};
pub use cronjet_events::api::Durability;
use cronjet_store::Store;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use crate::auth::Tokens;
use crate::catalog::Catalog;
use crate::history::History;
use crate::status::{Firing, Inspector};

/// How long requests in flight may take to finish at shutdown.
const DRAIN: Duration = Duration::from_secs(5);

/// The result of starting or serving the API.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why the API cannot start, or has stopped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The admin token is easy to guess, or cannot be sent in a header.
    #[error(
        "CRONJET_ADMIN_TOKEN must be at least {} ASCII characters with no spaces: make one with `openssl rand -hex 24`",
        auth::SHORTEST_TOKEN
    )]
    WeakToken,
    /// No token was given, and none is stored.
    #[error("the API has no token yet: set CRONJET_ADMIN_TOKEN, for example to the output of `openssl rand -hex 24`")]
    NoToken,
    /// NATS failed.
    #[error(transparent)]
    Bus(#[from] cronjet_bus::Error),
    /// The listener failed.
    #[error("cannot serve HTTP: {0}")]
    Listener(std::io::Error),
}

/// What an API node is told at its start.
#[derive(Clone)]
pub struct Options {
    /// Becomes the token named `admin` on every node, in place of any earlier one. `None` keeps the stored one.
    pub admin_token: Option<String>,
    /// Whether NATS was seen to fsync every write, which the status reports.
    pub durability: watch::Receiver<Durability>,
}

/// An API node that is ready to serve.
pub struct Api {
    services: Arc<Services>,
}

/// All that the routes work with.
struct Services {
    bus: Bus,
    commander: Commander,
    tokens: Tokens,
    catalog: Catalog,
    history: History,
    inspector: Inspector,
}

impl Api {
    /// Stores the admin token, if one is given. NATS must answer; Postgres need not.
    pub async fn start(bus: Bus, installation: Installation, store: Store, options: Options) -> Result<Self> {
        let tokens = Tokens::start(&bus, options.admin_token.as_deref()).await?;
        let commander = Commander::start(&bus).await?;
        let catalog = Catalog::new(bus.clone(), installation, commander.clone());
        let history = History::new(bus.clone(), installation, store);
        let inspector = Inspector::new(bus.clone(), installation, history.clone(), options.durability);
        Ok(Self { services: Arc::new(Services { bus, commander, tokens, catalog, history, inspector }) })
    }

    /// Answers requests until `shutdown`, and then gives those in flight a few seconds to finish.
    pub async fn serve(self, listener: TcpListener, shutdown: CancellationToken) -> Result<()> {
        serve(routes::router(self.services), listener, shutdown).await
    }
}

/// Answers only `/healthz` and `/readyz`, until `shutdown`. That takes neither a token nor Postgres.
pub async fn serve_health(
    bus: Bus,
    installation: Installation,
    listener: TcpListener,
    shutdown: CancellationToken,
) -> Result<()> {
    let router = routes::health_router(Arc::new(Firing::new(bus, installation)));
    serve(router, listener, shutdown).instrument(tracing::info_span!("health_only")).await
}

async fn serve(router: Router, listener: TcpListener, shutdown: CancellationToken) -> Result<()> {
    tracing::info!(address = %listener.local_addr().map_err(Error::Listener)?, "serving the API");
    let listener = listener.tap_io(|connection| {
        if let Err(error) = connection.set_nodelay(true) {
            tracing::debug!(%error, "could not set TCP_NODELAY");
        }
    });
    let service = router.into_make_service();
    let server = axum::serve(listener, service).with_graceful_shutdown(shutdown.clone().cancelled_owned());
    let overdue = async {
        shutdown.cancelled().await;
        tokio::time::sleep(DRAIN).await;
    };
    tokio::select! {
        served = server => served.map_err(Error::Listener),
        () = overdue => {
            tracing::warn!("stopping the API with requests unanswered");
            Ok(())
        }
    }
}
