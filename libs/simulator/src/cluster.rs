//! The processes of a simulation.

use std::sync::Arc;

use cronjet_bus::{Installation, Stream};
use cronjet_events::{AppName, Partition};
use cronjet_timer::Journals;
use tokio_util::sync::CancellationToken;

use crate::client::Target;
use crate::process::Process;
use crate::world::World;
use crate::{executor, users};

pub(crate) struct Cluster {
    pub(crate) world: Arc<World>,
    pub(crate) members: Vec<Member>,
    pub(crate) partitions: Partition,
    pub(crate) journals: Journals,
    starts: u32,
}

#[derive(Clone)]
pub(crate) enum Role {
    Timer,
    Executor(AppName),
    /// With the jobs that its users work on.
    Api(Vec<Target>),
}

pub(crate) struct Member {
    pub(crate) role: Role,
    pub(crate) process: Process,
    /// Its SIGTERM.
    pub(crate) shutdown: CancellationToken,
}

impl Cluster {
    pub(crate) fn new(world: &Arc<World>, partitions: Partition, journals: Journals) -> Self {
        let shared = [Stream::Catalog, Stream::Reports, Stream::Leases, Stream::Heartbeats, Stream::Meta];
        for stream in shared.into_iter().chain((0..partitions).map(Stream::Journal)) {
            world.server().ensure_stream(world, stream);
        }
        Self { world: world.clone(), members: Vec::new(), partitions, journals, starts: 0 }
    }

    pub(crate) fn add(&mut self, role: Role) {
        let member = self.start(role);
        self.members.push(member);
    }

    /// Starts a new process in place of each that has ended and is `due`.
    pub(crate) fn restart(&mut self, due: impl Fn() -> bool) {
        for index in 0..self.members.len() {
            if self.members[index].process.died().is_some() && due() {
                self.members[index] = self.start(self.members[index].role.clone());
            }
        }
    }

    fn start(&mut self, role: Role) -> Member {
        self.starts += 1;
        let kind = match role {
            Role::Timer => "timer",
            Role::Executor(_) => "executor",
            Role::Api(_) => "api",
        };
        let (process, shutdown) =
            (Process::start(&self.world, &format!("{kind}-{}", self.starts)), CancellationToken::new());
        match &role {
            Role::Timer => {
                let installation = Installation { partitions: self.partitions, replicas: 1 };
                process.run(cronjet_timer::run(process.bus(None), installation, self.journals, shutdown.clone()));
            }
            Role::Api(targets) => users::start(&process, targets.clone(), self.partitions, shutdown.clone()),
            Role::Executor(app) => executor::start(&process, app, shutdown.clone()),
        }
        Member { role, process, shutdown }
    }
}
