//! Cronjet's streams and buckets on NATS JetStream.
//!
//! [`Bus`] is a role's connection. Its methods are grouped in modules by what they reach, and all rest on the few of a
//! [`Broker`]. None retries unless it says so, and a write that fails may still have been stored.

mod broker;
mod buckets;
mod catalog;
mod commander;
mod error;
mod journal;
mod layout;
mod machine;
mod messages;
mod nats;
mod provision;
mod snapshots;

use std::sync::Arc;

pub use broker::{Broker, Guard, Lookup, Message, MessageId, Outgoing, QueueGroup, Server, Stored, StreamState};
pub use buckets::{Counter, ExecutorPresence, NodePresence};
pub use catalog::{CatalogEntry, JobEntry, read_catalog};
pub use commander::{Commander, NoAnswer};
use cronjet_events::Subjects;
pub use error::{Error, Result};
pub use journal::{Append, Appended, read_journal};
pub use layout::Stream;
pub use machine::{Machine, RealMachine};
pub use messages::Follower;
pub use nats::Connection;
pub use provision::{Installation, Provision};
pub use snapshots::{Snapshot, SnapshotRef};

/// A connection to one installation. Clones share it.
#[derive(Clone)]
pub struct Bus {
    broker: Arc<dyn Broker>,
    machine: Arc<dyn Machine>,
    subjects: Subjects,
}

impl Bus {
    /// A bus over any broker. [`connect`](Self::connect) gives one over NATS.
    pub fn new(broker: Arc<dyn Broker>, machine: Arc<dyn Machine>, subjects: Subjects) -> Self {
        Self { broker, machine, subjects }
    }

    /// The connection itself.
    pub fn broker(&self) -> &dyn Broker {
        &*self.broker
    }

    /// The installation's subjects.
    pub fn subjects(&self) -> &Subjects {
        &self.subjects
    }
}
