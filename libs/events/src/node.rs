//! The leases bucket, where each timer node says again and again what it owns.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::lines::line_enum;
use crate::{Partition, is_default};

/// The longest time between two leases of a healthy node.
pub const RENEWAL_INTERVAL: Duration = Duration::from_millis(400);

/// A node that has been silent this long loses its partitions.
pub const NODE_SILENCE: Duration = Duration::from_millis(1500);

line_enum! {
    /// The value that a timer node keeps in the leases bucket.
    LeaseLine {
        /// A lease.
        "lease" => Lease(NodeLease),
    }
}

/// What a timer node owns. It only settles who tries: the guard on each journal append is the fence.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NodeLease {
    /// The machine that it runs on.
    pub host: String,
    /// Its partitions.
    pub partitions: BTreeMap<Partition, OwnerState>,
    /// For each, the sequence of the lease after which it took it. Of two nodes that list one, the later keeps it.
    #[serde(default)]
    pub taken: BTreeMap<Partition, u64>,
    /// The partitions of others that it has loaded and keeps up with, so that they can be handed to it with no gap.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub ready_for: BTreeSet<Partition>,
    /// Why it takes no partition, if it takes none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unfit: Option<String>,
    /// Whether it is shutting down.
    #[serde(default, skip_serializing_if = "is_default")]
    pub leaving: bool,
}

/// How the work on an owned partition stands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OwnerState {
    /// It reads the snapshot and the streams.
    Loading,
    /// It fires jobs.
    Firing,
    /// It does not fire, or not in time, for this reason. It keeps trying.
    Halted(String),
}
