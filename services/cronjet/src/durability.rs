//! Whether NATS fsyncs every write. It tells that to no ordinary client, only on its monitoring port.

use std::time::Duration;

use anyhow::Context;
use cronjet_api::Durability;
use cronjet_bus::{Bus, Connection};
use reqwest::Url;
use serde::Deserialize;
use tokio::sync::watch::Sender;

const USUAL_CLIENT_PORT: u16 = 4222;
const USUAL_MONITOR_PORT: u16 = 8222;

#[derive(Deserialize)]
struct Varz {
    server_id: String,
    #[serde(default)]
    cluster: Cluster,
    jetstream: JetStream,
}

#[derive(Default, Deserialize)]
struct Cluster {
    name: Option<String>,
}

#[derive(Deserialize)]
struct JetStream {
    config: Config,
}

#[derive(Deserialize)]
struct Config {
    #[serde(default)]
    sync_always: bool,
}

/// Asks the given monitoring ports, each of which must answer; or with none given, the usual one if there is one.
pub(crate) async fn inspect(bus: &Bus, connection: &Connection, monitors: &[Url]) -> anyhow::Result<Durability> {
    if monitors.is_empty() {
        let Some(usual) = usual_monitor(&connection.url) else { return Ok(Durability::Unknown) };
        return Ok(ask(bus, &usual).await.unwrap_or(Durability::Unknown));
    }
    for monitor in monitors {
        let seen =
            ask(bus, monitor).await.context("cannot see NATS's settings: mend NATS_MONITOR_URL, or leave it unset")?;
        if seen == Durability::Lazy {
            return Ok(seen);
        }
    }
    Ok(Durability::Always)
}

/// Looks again after each new connection, since NATS may have come back with other settings.
pub(crate) async fn watch(bus: Bus, connection: Connection, monitors: Vec<Url>, seen: Sender<Durability>) {
    let mut inspected = bus.broker().server().connections;
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        let current = bus.broker().server().connections;
        if current == inspected {
            continue;
        }
        let Ok(durability) = inspect(&bus, &connection, &monitors).await else {
            seen.send_replace(Durability::Unknown);
            continue;
        };
        if seen.send_replace(durability) != durability && durability == Durability::Lazy {
            tracing::error!("NATS no longer fsyncs every write, so a power cut could lose or double runs");
        }
        inspected = current;
    }
}

/// Where a server on NATS's usual port has its monitoring, by NATS's own convention.
fn usual_monitor(nats_url: &str) -> Option<Url> {
    let first = Url::parse(nats_url.split(',').next()?.trim()).ok()?;
    let host = first.host_str().filter(|_| first.port().is_none_or(|port| port == USUAL_CLIENT_PORT))?;
    Url::parse(&format!("http://{host}:{USUAL_MONITOR_PORT}")).ok()
}

async fn ask(bus: &Bus, monitor: &Url) -> anyhow::Result<Durability> {
    let http = cronjet_client::http_builder(monitor).no_proxy().timeout(Duration::from_secs(2)).build()?;
    let url = format!("{}/varz", monitor.as_str().trim_end_matches('/'));
    let varz: Varz = http.get(url).send().await?.error_for_status()?.json().await?;
    let ours = bus.broker().server();
    let same_cluster = ours.cluster.is_some() && varz.cluster.name == ours.cluster;
    anyhow::ensure!(varz.server_id == ours.id || same_cluster, "it is the monitoring port of another NATS");
    Ok(if varz.jetstream.config.sync_always { Durability::Always } else { Durability::Lazy })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_usual_port_suggests_a_monitor_and_no_password_goes_there() {
        assert_eq!(usual_monitor("nats://me:secret@nats.example:4222").unwrap().as_str(), "http://nats.example:8222/");
        assert_eq!(usual_monitor("nats://nats.example").unwrap().as_str(), "http://nats.example:8222/");
        assert_eq!(usual_monitor("nats://nats.example:14222"), None);
    }
}
