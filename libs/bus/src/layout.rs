//! What an installation consists of, and how each part is named and kept.

use std::time::Duration;

use async_nats::jetstream::stream::{Config, DiscardPolicy, RetentionPolicy, StorageType};
use async_nats::jetstream::{kv, object_store};
use cronjet_events::{Partition, lease};

use crate::Bus;

const HOUR: Duration = Duration::from_secs(3600);

/// A stream of the installation. A key-value bucket is a stream too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stream {
    /// Every version of each definition.
    Catalog,
    /// One partition's decisions.
    Journal(Partition),
    /// Offers of work.
    Triggers,
    /// Executors' results, until they are journaled.
    Reports,
    /// What attempts print.
    Logs,
    /// The bucket of timer nodes' leases.
    Leases,
    /// The bucket of executors' heartbeats.
    Heartbeats,
    /// The bucket of counters and positions.
    Meta,
    /// The bucket of credential hashes.
    Credentials,
}

/// How a [`Stream`] is created.
pub(crate) enum Layout {
    Stream(Box<Config>),
    Bucket(Box<kv::Config>),
}

impl Stream {
    fn bucket(self) -> Option<&'static str> {
        match self {
            Self::Leases => Some("leases"),
            Self::Heartbeats => Some("heartbeats"),
            Self::Meta => Some("meta"),
            Self::Credentials => Some("credentials"),
            _ => None,
        }
    }
}

impl Bus {
    /// What NATS calls the stream.
    pub fn stream_name(&self, stream: Stream) -> String {
        let prefix = self.subjects.prefix();
        match (stream, stream.bucket()) {
            (_, Some(bucket)) => format!("KV_{prefix}_{bucket}"),
            (Stream::Journal(partition), _) => format!("{prefix}_JOURNAL_{partition}"),
            _ => format!("{prefix}_{}", format!("{stream:?}").to_uppercase()),
        }
    }

    /// The subject behind a key of a bucket.
    pub(crate) fn key_subject(&self, stream: Stream, key: impl std::fmt::Display) -> String {
        format!("$KV.{}_{}.{key}", self.subjects.prefix(), stream.bucket().expect("only a bucket has keys"))
    }

    pub(crate) fn layout(&self, stream: Stream, replicas: usize) -> Layout {
        let plain = |subject| Config {
            name: self.stream_name(stream),
            subjects: vec![subject],
            num_replicas: replicas,
            discard: DiscardPolicy::New,
            ..Config::default()
        };
        let bucket = |max_age| {
            let bucket = self.stream_name(stream).split_off("KV_".len());
            Layout::Bucket(Box::new(kv::Config {
                bucket,
                history: 1,
                max_age,
                num_replicas: replicas,
                ..kv::Config::default()
            }))
        };
        Layout::Stream(Box::new(match stream {
            Stream::Catalog => plain(self.subjects.all("catalog")),
            Stream::Journal(partition) => plain(self.subjects.journal(partition)),
            Stream::Reports => plain(self.subjects.all("report")),
            Stream::Triggers => Config {
                retention: RetentionPolicy::WorkQueue,
                storage: StorageType::Memory,
                discard: DiscardPolicy::Old,
                max_age: Duration::from_secs(10),
                ..plain(self.subjects.all("trigger"))
            },
            Stream::Logs => Config {
                discard: DiscardPolicy::Old,
                max_age: HOUR * 24 * 30,
                max_bytes: 1 << 30,
                ..plain(self.subjects.all("log"))
            },
            Stream::Leases => return bucket(Duration::from_secs(60)),
            // An owner that falls behind must still find the heartbeat that an executor relies on.
            Stream::Heartbeats => return bucket(*lease::ALLOWED.end() * 2),
            Stream::Meta | Stream::Credentials => return bucket(Duration::ZERO),
        }))
    }

    pub(crate) fn snapshot_layout(&self, replicas: usize) -> object_store::Config {
        let bucket = format!("{}_snapshots", self.subjects.prefix());
        object_store::Config { bucket, num_replicas: replicas, ..Default::default() }
    }
}
