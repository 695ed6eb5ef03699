//! The key-value buckets. They are used as the streams that they are, because a bucket's own reads may be stale.

use std::collections::BTreeMap;
use std::time::Duration;

use cronjet_events::lines::{self, Line};
use cronjet_events::node::{LeaseLine, NodeLease};
use cronjet_events::work::{Heartbeat, HeartbeatLine};
use cronjet_events::{AppName, Partition, ProcessId, Timestamp, limits};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::Doing;
use crate::{Bus, Error, Result, Stored, Stream};

/// A series of numbers, each of which is given out once.
#[derive(Clone, Copy, Debug)]
pub enum Counter {
    /// Counts apps from 0.
    Apps,
    /// Job ids. They start at a million, so that imported jobs can keep their own lower ones.
    JobIds,
}

/// A timer node's latest lease.
#[derive(Clone, Debug)]
pub struct NodePresence {
    /// The node.
    pub node: ProcessId,
    /// When NATS stored the lease.
    pub at: Timestamp,
    /// What it says.
    pub lease: NodeLease,
}

/// An executor process's latest heartbeat.
#[derive(Clone, Debug)]
pub struct ExecutorPresence {
    /// The app that its subject names.
    pub app: AppName,
    /// The process.
    pub process: ProcessId,
    /// When NATS stored the heartbeat.
    pub at: Timestamp,
    /// What it says.
    pub heartbeat: Heartbeat,
}

impl NodePresence {
    /// Reads a message of the leases bucket. Gives `None`, and says why in the log, for a bad one.
    pub fn read(message: &Stored) -> Option<Self> {
        read_value(message, |key, LeaseLine::Lease(lease)| {
            Some(Self { node: key.parse().ok()?, at: message.time, lease })
        })
    }
}

impl ExecutorPresence {
    /// Reads a message of the heartbeats bucket. Gives `None`, and says why in the log, for a bad one.
    pub fn read(message: &Stored) -> Option<Self> {
        read_value(message, |key, HeartbeatLine::Heartbeat(heartbeat)| {
            let (app, process) = key.split_once('.')?;
            let within_limits = heartbeat.slots <= limits::SLOTS && heartbeat.handlers.len() <= limits::HANDLERS;
            within_limits.then_some(Self {
                app: app.parse().ok()?,
                process: process.parse().ok()?,
                at: message.time,
                heartbeat,
            })
        })
    }
}

fn read_value<L: Line, T>(message: &Stored, build: impl FnOnce(&str, L) -> Option<T>) -> Option<T> {
    let key = message.subject.splitn(3, '.').nth(2)?;
    let line = lines::read_one(&message.payload).map_err(|error| error.to_string());
    let value =
        line.and_then(|line| build(key, line).ok_or_else(|| "its key or a number in it is out of range".into()));
    value.inspect_err(|cause| tracing::warn!(subject = %message.subject, cause, "passing over a value")).ok()
}

impl Bus {
    /// Renews a timer node's lease, and gives the sequence under which it comes back.
    pub async fn renew_lease(&self, node: ProcessId, lease: NodeLease) -> Result<u64> {
        self.store(Stream::Leases.key(&self.subjects, node), None, lines::encode([&LeaseLine::Lease(lease)]).into())
            .await
    }

    /// Stores an executor's heartbeat.
    pub async fn beat(&self, app: &AppName, process: ProcessId, heartbeat: Heartbeat) -> Result<()> {
        let subject = Stream::Heartbeats.key(&self.subjects, format_args!("{app}.{process}"));
        self.store(subject, None, lines::encode([&HeartbeatLine::Heartbeat(heartbeat)]).into()).await.map(drop)
    }

    /// The filter that matches every key of a bucket.
    pub fn all_keys(&self, bucket: Stream) -> String {
        bucket.subjects(&self.subjects)
    }

    /// The latest lease of each timer node, dead ones from the last hour included.
    pub async fn nodes(&self) -> Result<Vec<NodePresence>> {
        Ok(self.values(Stream::Leases).await?.iter().filter_map(NodePresence::read).collect())
    }

    /// The latest heartbeat of each executor process, dead ones from the last two hours included.
    pub async fn executors(&self) -> Result<Vec<ExecutorPresence>> {
        Ok(self.values(Stream::Heartbeats).await?.iter().filter_map(ExecutorPresence::read).collect())
    }

    async fn values(&self, bucket: Stream) -> Result<Vec<Stored>> {
        let last = self.last_sequence(bucket, &self.all_keys(bucket)).await?;
        let mut values = BTreeMap::new();
        let (mut follower, mut read) = (self.follow(bucket, None, 0), 0);
        while read < last {
            let value = tokio::time::timeout(Duration::from_secs(2), follower.next()).await.doing("list a bucket")?;
            read = value.sequence;
            values.insert(value.subject.to_string(), value);
        }
        Ok(values.into_values().collect())
    }

    /// Takes `count` numbers in a row, and gives the first.
    pub async fn reserve(&self, counter: Counter, count: u64) -> Result<u64> {
        let (key, start) = match counter {
            Counter::Apps => ("next.app", 0),
            Counter::JobIds => ("next.job", 1_000_000),
        };
        loop {
            let (first, revision) = self.read_meta::<u64>(key).await?.unwrap_or((start, 0));
            if self.swap_meta(key, revision, &first.saturating_add(count)).await? {
                return Ok(first);
            }
        }
    }

    /// The last message of a journal that is in Postgres, as far as the projector has said.
    pub async fn projected(&self, partition: Partition) -> Result<u64> {
        Ok(self.read_meta(&format!("projected.{partition}")).await?.map_or(0, |(sequence, _)| sequence))
    }

    /// Lets the partition's owner trim its journal up to `sequence`.
    pub async fn set_projected(&self, partition: Partition, sequence: u64) -> Result<()> {
        let subject = Stream::Meta.key(&self.subjects, format_args!("projected.{partition}"));
        self.store(subject, None, sequence.to_string().into()).await.map(drop)
    }

    /// Shows whether NATS takes a write of the size of a usual journal message.
    pub async fn try_write(&self) -> Result<()> {
        self.store(Stream::Meta.key(&self.subjects, "probe"), None, bytes::Bytes::from_static(&[b' '; 4096]))
            .await
            .map(drop)
    }

    /// The hash of the token of that name.
    pub async fn token_hash(&self, name: &str) -> Result<Option<bytes::Bytes>> {
        let subject = Stream::Credentials.key(&self.subjects, format_args!("token.{name}"));
        Ok(self
            .last_message(Stream::Credentials, &subject)
            .await?
            .map(|value| value.payload)
            .filter(|hash| !hash.is_empty()))
    }

    /// Sets the hash of the token of that name, which must suit a key.
    pub async fn set_token_hash(&self, name: &str, hash: bytes::Bytes) -> Result<()> {
        self.store(Stream::Credentials.key(&self.subjects, format_args!("token.{name}")), None, hash).await.map(drop)
    }

    /// A value of the meta bucket, and its revision.
    pub(crate) async fn read_meta<T: DeserializeOwned>(&self, key: &str) -> Result<Option<(T, u64)>> {
        let Some(stored) = self.last_message(Stream::Meta, &Stream::Meta.key(&self.subjects, key)).await? else {
            return Ok(None);
        };
        let value = serde_json::from_slice(&stored.payload)
            .map_err(|cause| Error::Unfit(format!("the key `{key}` of the meta bucket is damaged: {cause}")))?;
        Ok(Some((value, stored.sequence)))
    }

    /// Replaces a value of the meta bucket unless it has changed since `revision`, and says whether it did.
    pub(crate) async fn swap_meta(&self, key: &str, revision: u64, value: &(impl Serialize + Sync)) -> Result<bool> {
        let payload = serde_json::to_vec(value).expect("numbers encode");
        Ok(self.store_after(Stream::Meta.key(&self.subjects, key), revision, payload.into()).await?.is_some())
    }
}
