//! What an installation consists of, and how each part is named.

use std::fmt::Display;

use cronjet_events::{Partition, Subjects};

use crate::Bus;

/// A stream of the installation. A key-value bucket and an object store are streams too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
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
    /// The object store of snapshots.
    Snapshots,
}

impl Stream {
    /// How many messages of each subject it keeps, if it is a bucket.
    pub fn bucket_history(self) -> Option<u8> {
        match self {
            // An owner that misses a heartbeat must renew every lease, so that had better be rare.
            Self::Heartbeats => Some(4),
            Self::Leases | Self::Meta | Self::Credentials => Some(1),
            _ => None,
        }
    }

    /// What NATS calls the stream.
    pub fn name(self, subjects: &Subjects) -> String {
        let prefix = subjects.prefix();
        match self {
            Self::Journal(partition) => format!("{prefix}_JOURNAL_{partition}"),
            Self::Snapshots => format!("OBJ_{}", self.store_name(subjects)),
            _ if self.bucket_history().is_some() => format!("KV_{}", self.store_name(subjects)),
            _ => format!("{prefix}_{}", self.word().to_uppercase()),
        }
    }

    /// The filter that matches all its subjects.
    pub fn subjects(self, subjects: &Subjects) -> String {
        match self {
            Self::Catalog => subjects.all("catalog"),
            Self::Journal(partition) => subjects.journal(partition),
            Self::Triggers => subjects.all("trigger"),
            Self::Reports => subjects.all("report"),
            Self::Logs => subjects.all("log"),
            Self::Snapshots => format!("$O.{}.>", self.store_name(subjects)),
            Self::Leases | Self::Heartbeats | Self::Meta | Self::Credentials => self.key(subjects, ">"),
        }
    }

    /// The subject behind a key of a bucket.
    pub(crate) fn key(self, subjects: &Subjects, key: impl Display) -> String {
        format!("$KV.{}_{}.{key}", subjects.prefix(), self.word())
    }

    /// The name of a bucket or an object store.
    pub(crate) fn store_name(self, subjects: &Subjects) -> String {
        format!("{}_{}", subjects.prefix(), self.word())
    }

    fn word(self) -> &'static str {
        match self {
            Self::Catalog => "catalog",
            Self::Journal(_) => "journal",
            Self::Triggers => "triggers",
            Self::Reports => "reports",
            Self::Logs => "logs",
            Self::Leases => "leases",
            Self::Heartbeats => "heartbeats",
            Self::Meta => "meta",
            Self::Credentials => "credentials",
            Self::Snapshots => "snapshots",
        }
    }
}

impl Bus {
    /// What NATS calls the stream.
    pub fn stream_name(&self, stream: Stream) -> String {
        stream.name(&self.subjects)
    }
}
