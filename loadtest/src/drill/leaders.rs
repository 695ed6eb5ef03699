//! Who leads what in a NATS cluster, as its monitoring ports tell.

use std::collections::BTreeMap;

use cronjet_local::Nats;
use cronjet_rig::eventually;
use serde_json::Value;

/// Stands for the group that creates streams and consumers.
pub(super) const META: &str = "meta";

async fn ask(server: &Nats, path: &str) -> anyhow::Result<Value> {
    let url = format!("{}{path}", server.monitor_url()).parse()?;
    Ok(cronjet_client::http_builder(&url).no_proxy().build()?.get(url).send().await?.error_for_status()?.json().await?)
}

/// The leader of each replicated stream and consumer that has one, in this server's view. A consumer is named
/// `STREAM.CONSUMER`.
pub(super) async fn leaders(server: &Nats) -> anyhow::Result<BTreeMap<String, String>> {
    let report = ask(server, "/jsz?accounts=true&streams=true&consumers=true").await?;
    let items = |value: &Value, key| value[key].as_array().cloned().unwrap_or_default();
    let name = |value: &Value| value["name"].as_str().unwrap_or_default().to_owned();
    let mut groups = vec![(META.to_owned(), report["meta_cluster"].clone())];
    for stream in items(&report["account_details"][0], "stream_detail") {
        groups.push((name(&stream), stream["cluster"].clone()));
        for consumer in items(&stream, "consumer_detail") {
            if consumer["cluster"]["replicas"].is_array() {
                groups.push((format!("{}.{}", name(&stream), name(&consumer)), consumer["cluster"].clone()));
            }
        }
    }
    Ok(groups.into_iter().filter_map(|(name, group)| Some((name, group["leader"].as_str()?.to_owned()))).collect())
}

/// Waits until every server's copies have caught up, as an operator does before taking the next one down.
pub(super) async fn caught_up(servers: &[Nats]) {
    for server in servers {
        eventually("a NATS server has caught up", async || ask(server, "/healthz").await).await;
    }
}
