//! Several private servers that replicate each other's streams.

use std::path::Path;
use std::sync::Arc;

use super::{Nats, NatsOptions, USER};
use crate::DataDir;
use crate::error::Result;
use crate::ports::Ports;

/// One server's place in a cluster.
pub(super) struct Membership {
    cluster: Arc<Cluster>,
    index: usize,
}

struct Cluster {
    size: usize,
    /// Every server must know all of these before the first starts.
    route_ports: Ports,
    password: String,
    _dir: DataDir,
}

impl Nats {
    /// Starts a cluster of `size` servers that keep their files in `dir/nats-cluster`, and waits until each accepts
    /// clients. They may have yet to elect a leader.
    ///
    /// They share a password, and do not tell clients of each other: a client uses only the addresses that it is given.
    pub async fn start_cluster(dir: &Path, size: usize, options: NatsOptions) -> Result<Vec<Self>> {
        let dir = dir.join("nats-cluster");
        let shared = DataDir::open(&dir)?;
        let route_ports = Ports::reserve(shared.path(), size).await?;
        let cluster = Arc::new(Cluster { size, route_ports, password: shared.secret("password")?, _dir: shared });
        let mut servers = Vec::new();
        for index in 0..size {
            let membership = Membership { cluster: cluster.clone(), index };
            servers.push(Self::launch(&dir.join(index.to_string()), options.clone(), Some(membership)).await?);
        }
        Ok(servers)
    }
}

impl Membership {
    pub(super) fn name(&self) -> String {
        format!("cronjet-local-{}", self.index)
    }

    pub(super) fn password(&self) -> String {
        self.cluster.password.clone()
    }

    pub(super) fn config(&self) -> String {
        let Cluster { size, route_ports, password, .. } = &*self.cluster;
        let route = |index| format!(r#""nats://{USER}:{password}@127.0.0.1:{}""#, route_ports.get(index));
        let (port, routes) = (route_ports.get(self.index), (0..*size).map(route).collect::<Vec<_>>().join(", "));
        format!(
            r#"cluster {{
  name: cronjet-local
  listen: "127.0.0.1:{port}"
  authorization {{ user: "{USER}", password: "{password}" }}
  routes: [{routes}]
  no_advertise: true
}}
"#
        )
    }
}
