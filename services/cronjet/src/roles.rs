//! Starts and stops the roles of one node, for `serve` and `dev` alike.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Context;
use cronjet_api::{Api, Durability};
use cronjet_bus::{Bus, Connection, Installation, Provision};
use cronjet_store::Store;
use cronjet_timer::Journals;
use reqwest::Url;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::durability;

const PROJECTOR_RETRY: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub(crate) enum Role {
    Timer,
    Projector,
    Api,
}

pub(crate) struct Settings {
    pub(crate) roles: BTreeSet<Role>,
    pub(crate) nats: Connection,
    pub(crate) monitors: Vec<Url>,
    pub(crate) accept_no_fsync: bool,
    pub(crate) provision: Provision,
    pub(crate) journals: Journals,
    pub(crate) database_url: Option<String>,
    pub(crate) admin_token: Option<String>,
    /// Present if the API is among the roles. Without that role, it serves the health checks.
    pub(crate) listener: Option<TcpListener>,
}

pub(crate) struct Roles {
    tasks: JoinSet<anyhow::Result<()>>,
    stop_first: CancellationToken,
}

impl Roles {
    /// Every setting is checked before any role starts. Postgres need not be up.
    pub(crate) async fn start(settings: Settings) -> anyhow::Result<Self> {
        let (roles, nats) = (&settings.roles, &settings.nats);
        // Each role has a connection of its own, so that history's bulk never queues ahead of a claim.
        let connect = || Bus::connect(nats);
        let store = || -> anyhow::Result<Store> {
            let url =
                settings.database_url.as_ref().context("the projector and the API need Postgres: set DATABASE_URL")?;
            Ok(Store::connect(url)?)
        };
        let projector_store = roles.contains(&Role::Projector).then(store).transpose()?;
        let api_store = roles.contains(&Role::Api).then(store).transpose()?;

        let bus = connect().await?;
        let durability = durability::inspect(&bus, nats, &settings.monitors).await?;
        anyhow::ensure!(
            durability != Durability::Lazy || settings.accept_no_fsync,
            "this NATS acknowledges writes before they are on disk, so a power cut could lose or double runs: \
             put `sync_interval: always` in its `jetstream` block, or accept that with --accept-no-fsync"
        );
        let installation = bus.provision(settings.provision).await?;

        let (stop_rest, mut tasks) = (CancellationToken::new(), JoinSet::new());
        let (seen, durability) = watch::channel(durability);
        let watching = durability::watch(bus.clone(), nats.clone(), settings.monitors, seen);
        tokio::spawn(stop_rest.clone().run_until_cancelled_owned(watching));
        let mut stop_first = stop_rest.clone();
        match (settings.listener, api_store) {
            (Some(listener), Some(store)) => {
                let options = cronjet_api::Options { admin_token: settings.admin_token, durability };
                let api = Api::start(connect().await?, installation, store, options).await?;
                // The API stops first, so that the requests in flight still find a timer.
                stop_first = CancellationToken::new();
                let (serving, then_stop_rest) =
                    (api.serve(listener, stop_first.clone()), stop_rest.clone().drop_guard());
                tasks.spawn(async move {
                    let _then_stop_rest = then_stop_rest;
                    Ok(serving.await?)
                });
            }
            (Some(listener), None) => {
                // On the timer's own connection, so that it sees what the timer sees.
                let serving = cronjet_api::serve_health(bus.clone(), installation, listener, stop_rest.clone());
                tasks.spawn(async move { Ok(serving.await?) });
            }
            (None, _) => {}
        }
        if let Some(store) = projector_store {
            tasks.spawn(project(connect().await?, installation, store, stop_rest.clone(), roles.len() > 1));
        }
        if roles.contains(&Role::Timer) {
            let timer = cronjet_timer::run(bus, installation, settings.journals, stop_rest.clone());
            tasks.spawn(async move {
                timer.await;
                Ok(())
            });
        }
        Ok(Self { tasks, stop_first })
    }

    /// Resolves if a role fails. It is safe to cancel.
    pub(crate) async fn failure(&mut self) -> anyhow::Error {
        match self.join().await {
            Ok(()) => std::future::pending().await,
            Err(error) => error,
        }
    }

    /// Hands the partitions over, and ends every role.
    pub(crate) async fn stop(mut self) -> anyhow::Result<()> {
        self.stop_first.cancel();
        self.join().await
    }

    async fn join(&mut self) -> anyhow::Result<()> {
        while let Some(ended) = self.tasks.join_next().await {
            ended??;
        }
        Ok(())
    }
}

/// Firing never waits for history, so a projector `beside_others` does not end its node. It waits for a rebuild.
async fn project(
    bus: Bus,
    installation: Installation,
    store: Store,
    stop: CancellationToken,
    beside_others: bool,
) -> anyhow::Result<()> {
    let mut logged = String::new();
    loop {
        match cronjet_projector::run(bus.clone(), installation, store.clone(), stop.clone()).await {
            Err(error) if beside_others => {
                if std::mem::replace(&mut logged, error.to_string()) != logged {
                    tracing::error!(%error, "the projector has stopped; the other roles go on");
                }
                stop.run_until_cancelled(tokio::time::sleep(PROJECTOR_RETRY)).await;
            }
            ended => return Ok(ended?),
        }
    }
}
