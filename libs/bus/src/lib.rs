//! Cronjet's streams and buckets on NATS JetStream.
//!
//! [`Bus`] is the connection. Its methods are grouped in modules by what they reach. None retries unless it says so,
//! and a write that fails may still have been stored.

mod buckets;
mod catalog;
mod commander;
mod connect;
mod error;
mod follower;
mod journal;
mod layout;
mod provision;
mod pull;
mod snapshots;
mod streams;
mod triggers;

use async_nats::jetstream;
pub use async_nats::{Client, Message, Subject, Subscriber};
pub use buckets::{Counter, ExecutorPresence, NodePresence};
use bytes::Bytes;
pub use catalog::{CatalogEntry, JobEntry, read_catalog};
pub use commander::{Commander, NoAnswer};
pub use connect::Connection;
use cronjet_events::Subjects;
use error::Doing;
pub use error::{Error, Result};
pub use follower::Follower;
pub use journal::{Append, Appended, read_journal};
pub use layout::Stream;
pub use provision::{Installation, Provision};
pub use snapshots::{Snapshot, SnapshotRef};
pub use streams::{MessageId, Stored, StreamState};
pub use triggers::QueueGroup;

/// A connection to one installation. Clones share it.
#[derive(Clone)]
pub struct Bus {
    client: Client,
    jetstream: jetstream::Context,
    subjects: Subjects,
}

impl Bus {
    /// The connection, for core NATS.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// Subscribes on core NATS.
    pub async fn subscribe(&self, subject: String) -> Result<Subscriber> {
        self.client.subscribe(subject).await.doing("subscribe")
    }

    /// Publishes a message that may be lost.
    pub async fn tell(&self, subject: String, payload: Vec<u8>) {
        if let Err(error) = self.client.publish(subject, payload.into()).await {
            tracing::warn!(%error, "could not publish");
        }
    }

    /// Sends a request on core NATS, and gives the body of its answer.
    pub async fn ask(&self, subject: String, payload: Bytes) -> Result<Bytes> {
        Ok(self.client.request(subject, payload).await.doing("get an answer")?.payload)
    }

    /// The installation's subjects.
    pub fn subjects(&self) -> &Subjects {
        &self.subjects
    }
}
