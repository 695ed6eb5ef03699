//! Creates what is missing of an installation. Any number of nodes may do so at once.

use std::time::Duration;

use cronjet_events::work::Group;
use cronjet_events::{AppName, Partition};
use semver::Version;
use tokio::time::{Instant, sleep};

use crate::{Bus, Error, Result, Stream};

/// The first release that can fsync every write and does not lose streams in a crash.
const OLDEST_SERVER: Version = Version::new(2, 10, 23);
const DEFAULT_PARTITIONS: Partition = 4;
const PARTITIONS_KEY: &str = "partitions";
/// Long enough for a cluster that has just started to elect its leaders.
const PATIENCE: Duration = Duration::from_secs(20);

/// Choices that count only for what does not exist yet.
#[derive(Clone, Copy, Debug, Default)]
pub struct Provision {
    /// Copies of each stream. By default three on a cluster, and otherwise one.
    pub replicas: Option<usize>,
}

/// What every node of an installation agrees on.
#[derive(Clone, Copy, Debug)]
pub struct Installation {
    /// How many partitions there are, numbered from 0.
    pub partitions: Partition,
    /// Copies of each stream.
    pub replicas: usize,
}

impl Bus {
    /// Checks the server, and creates the streams and buckets that are missing.
    pub async fn provision(&self, choices: Provision) -> Result<Installation> {
        let server = self.broker.server();
        check_server(&server.version, server.jetstream, server.max_payload)?;
        let replicas = choices.replicas.unwrap_or(if server.cluster.is_some() { 3 } else { 1 });
        if replicas > 1 && server.cluster.is_none() {
            return Err(Error::Unfit(format!("{replicas} replicas need a NATS cluster, and this server is in none")));
        }
        let give_up = Instant::now() + PATIENCE;
        loop {
            match self.create_all(replicas).await {
                Err(error) if error.is_passing() && Instant::now() < give_up => tracing::debug!(%error, "provisioning"),
                done => return done,
            }
            sleep(Duration::from_millis(100)).await;
        }
    }

    async fn create_all(&self, replicas: usize) -> Result<Installation> {
        // The first stream settles the number of replicas, so that nodes with other settings agree.
        let replicas = self.broker.ensure_stream(Stream::Meta, replicas).await?;
        let partitions = self.settle_partitions().await?;
        let shared = [Stream::Catalog, Stream::Triggers, Stream::Reports, Stream::Logs, Stream::Snapshots];
        let buckets = [Stream::Leases, Stream::Heartbeats, Stream::Credentials];
        for stream in shared.into_iter().chain(buckets).chain((0..partitions).map(Stream::Journal)) {
            self.broker.ensure_stream(stream, replicas).await?;
        }
        Ok(Installation { partitions, replicas })
    }

    async fn settle_partitions(&self) -> Result<Partition> {
        loop {
            if let Some((stored, _)) = self.read_meta::<u64>(PARTITIONS_KEY).await? {
                return Partition::try_from(stored).ok().filter(|count| *count > 0).ok_or_else(|| {
                    Error::Unfit(format!("the key `{PARTITIONS_KEY}` of the meta bucket holds {stored}, not 1 to 255"))
                });
            }
            self.swap_meta(PARTITIONS_KEY, 0, &DEFAULT_PARTITIONS).await?;
        }
    }

    /// Makes a queue group, and TRIGGERS too if that is gone: both live in memory. An idle group goes after minutes.
    pub async fn ensure_group(&self, app: &AppName, group: &Group, installation: Installation) -> Result<()> {
        self.broker.ensure_stream(Stream::Triggers, installation.replicas).await?;
        self.broker.ensure_group(app, group).await
    }
}

fn check_server(version: &str, has_jetstream: bool, max_payload: usize) -> Result<()> {
    let fault = if !version.parse().is_ok_and(|version: Version| version >= OLDEST_SERVER) {
        format!("nats-server {version} is too old to keep what it acknowledges: upgrade it to {OLDEST_SERVER} or newer")
    } else if !has_jetstream {
        "this NATS server has no JetStream: add `jetstream { sync_interval: always }` to its configuration".into()
    } else if max_payload < 1 << 20 {
        format!("this NATS server takes messages of only {max_payload} bytes: set its `max_payload` to 1MB or more")
    } else {
        return Ok(());
    };
    Err(Error::Unfit(fault))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refuses_a_server_that_cannot_keep_the_promises() {
        for version in ["2.10.23", "2.15.3", "2.16.0-RC.1"] {
            assert!(check_server(version, true, 1 << 20).is_ok(), "{version}");
        }
        for version in ["2.9.10", "2.10.22"] {
            assert!(check_server(version, true, 1 << 20).unwrap_err().to_string().contains("2.10.23"));
        }
        assert!(check_server("2.15.3", false, 1 << 20).unwrap_err().to_string().contains("JetStream"));
        assert!(check_server("2.15.3", true, 1 << 16).unwrap_err().to_string().contains("max_payload"));
    }
}
