//! The installation of a drill, with each role in a process of its own.

use std::collections::HashMap;

use async_nats::{ConnectOptions, ServerAddr, jetstream};
use cronjet_bus::{Bus, Connection};
use cronjet_client::Client;
use cronjet_local::{Nats, NatsOptions, Postgres, PostgresOptions};
use cronjet_rig::{Process, Proxy, TOKEN, eventually};
use tempfile::TempDir;
use tokio::process::Command;

use super::member::{Member, Role};
use super::starts::Starts;
use super::verdict::Schedule;

#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub(super) nats_servers: usize,
    pub(super) timers: usize,
    pub(super) executors: usize,
    /// They take the partitions in turn, from 0.
    pub(super) apps: usize,
    /// Whether each process reaches the servers through proxies of its own.
    pub(super) proxied: bool,
}

impl Layout {
    pub(super) const ONE_SERVER: Self = Self { nats_servers: 1, timers: 2, executors: 2, apps: 4, proxied: false };
    pub(super) const CLUSTER: Self = Self { nats_servers: 3, timers: 3, executors: 3, ..Self::ONE_SERVER };
}

pub(super) struct Site {
    pub(super) members: Vec<Member>,
    /// Further arguments for the timers that start from now on.
    pub(super) timer_arguments: &'static [&'static str],
    pub(super) schedules: HashMap<String, Schedule>,
    pub(super) starts: Starts,
    /// The drill's own connection, which no proxy breaks.
    pub(super) bus: Bus,
    pub(super) nats: Vec<Nats>,
    pub(super) postgres: Postgres,
    layout: Layout,
    dir: TempDir,
}

impl Site {
    /// Starts everything, and waits until the load fires.
    pub(super) async fn start(layout: Layout) -> anyhow::Result<Self> {
        let dir = TempDir::with_prefix("cronjet-drill-")?;
        let nats = async {
            match layout.nats_servers {
                1 => Ok(vec![Nats::start(dir.path(), NatsOptions::default()).await?]),
                size => Nats::start_cluster(dir.path(), size, NatsOptions::default()).await,
            }
        };
        let (nats, postgres) = tokio::try_join!(nats, Postgres::start(dir.path(), PostgresOptions::default()))?;
        let mut site = Self {
            members: Vec::new(),
            timer_arguments: &[],
            schedules: HashMap::new(),
            starts: Starts::create(dir.path().join("starts"))?,
            bus: Bus::connect(&Connection { url: url_of(&nats), prefix: Default::default() }).await?,
            nats,
            postgres,
            layout,
            dir,
        };
        let roles = [(Role::Timer, layout.timers), (Role::Projector, 1), (Role::Api, 1)];
        for (role, count) in roles.into_iter().chain([(Role::Executor, layout.executors)]) {
            for _ in 0..count {
                let member = site.spawn(role).await?;
                site.members.push(member);
            }
        }
        site.healthy().await;
        site.start_load().await?;
        Ok(site)
    }

    pub(super) fn apps(&self) -> Vec<String> {
        (0..self.layout.apps).map(|index| format!("app-{index}")).collect()
    }

    /// The places in `members` of those with this role.
    pub(super) fn with_role(&self, role: Role) -> Vec<usize> {
        (0..self.members.len()).filter(|index| self.members[*index].role == role).collect()
    }

    /// Starts a new process in the place of a member, and does not wait for it.
    pub(super) async fn respawn(&mut self, index: usize) -> anyhow::Result<()> {
        self.members[index] = self.spawn(self.members[index].role).await?;
        Ok(())
    }

    async fn spawn(&self, role: Role) -> anyhow::Result<Member> {
        let mut links = Vec::new();
        if self.layout.proxied {
            for url in self.nats.iter().map(Nats::url).chain([self.postgres.url()]) {
                links.push(Proxy::before(url).await);
            }
        }
        let mut command = self.program(if role == Role::Executor { "cronjet-loadtest" } else { "cronjet" }, &links)?;
        match role {
            Role::Timer => command.args(["serve", "--roles", "timer"]).args(self.timer_arguments),
            Role::Projector => command.args(["serve", "--roles", "projector"]),
            Role::Api => command.args(["serve", "--roles", "api", "--listen", "127.0.0.1:0"]),
            Role::Executor => command.arg("executor").arg(self.starts.dir()).args(self.apps()),
        };
        Ok(Member { role, process: Process::spawn(&mut command), links })
    }

    /// A program that was built beside this one, pointed at the servers by way of `links`.
    pub(super) fn program(&self, name: &str, links: &[Proxy]) -> anyhow::Result<Command> {
        let reroute = |url: String| links.iter().fold(url, |url, link| link.reroute(&url));
        let mut command = cronjet_rig::command(&std::env::current_exe()?.with_file_name(name));
        command.current_dir(self.dir.path()).envs([
            ("NATS_URL", reroute(url_of(&self.nats))),
            ("DATABASE_URL", reroute(self.postgres.url().into())),
            ("CRONJET_ADMIN_TOKEN", TOKEN.into()),
        ]);
        Ok(command)
    }

    /// Puts an empty Postgres, at another address, in the place of the present one.
    pub(super) async fn replace_postgres(&mut self) -> anyhow::Result<()> {
        self.postgres.kill().await?;
        let dir = self.dir.path().join(format!("after-{}", self.postgres.pid()));
        self.postgres = Postgres::start(&dir, PostgresOptions::default()).await?;
        Ok(())
    }

    pub(super) async fn api(&mut self) -> Client {
        let index = self.with_role(Role::Api)[0];
        Client::new(format!("http://{}", self.members[index].started().await), TOKEN).expect("a client")
    }

    /// A connection for what only an operator does to NATS.
    pub(super) async fn jetstream(&self) -> anyhow::Result<jetstream::Context> {
        let servers = self.nats.iter().map(|nats| nats.url().parse()).collect::<Result<Vec<ServerAddr>, _>>()?;
        let [user, password] = [servers[0].username(), servers[0].password()].map(|word| word.unwrap_or("").into());
        Ok(jetstream::new(ConnectOptions::with_user_and_password(user, password).connect(&servers).await?))
    }

    /// Waits until the status has no problem, and shows every timer and executor.
    pub(super) async fn healthy(&mut self) {
        let (api, Layout { timers, executors, apps, .. }) = (self.api().await, self.layout);
        eventually("the installation is whole and healthy", async || {
            let status = api.status().await.map_err(|error| error.to_string())?;
            let nodes = status.nodes.iter().filter(|node| !node.leaving).count();
            let workers = status.executors.iter().filter(|executor| executor.slots > 0).count();
            let whole = status.healthy && nodes == timers && workers >= executors * apps;
            whole.then_some(()).ok_or_else(|| format!("{nodes} timers, {workers} workers, {:?}", status.problems))
        })
        .await;
    }

    /// The role and the last words of each member that is not running.
    pub(super) fn ended_by_themselves(&mut self) -> Vec<String> {
        let last_words = |member: &mut Member| {
            let ended = !member.process.is_running();
            ended.then(|| format!("{:?}: {}", member.role, member.process.output().lines().last().unwrap_or("")))
        };
        self.members.iter_mut().filter_map(last_words).collect()
    }
}

fn url_of(servers: &[Nats]) -> String {
    servers.iter().map(Nats::url).collect::<Vec<_>>().join(",")
}
