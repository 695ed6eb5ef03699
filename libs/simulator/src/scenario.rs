//! One simulation: faults while users work, then calm until all has settled, then the checks.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use cronjet_events::catalog::AppRecord;
use cronjet_events::job::Overlap;
use cronjet_events::journal::Event;
use cronjet_events::{JobId, Partition};
use cronjet_timer::Journals;
use serde_json::json;
use tokio::time::{sleep, timeout};

use crate::check::{self, Violation};
use crate::client::{Client, Edit, Target};
use crate::cluster::{Cluster, Role};
use crate::process::{Process, Stroke};
use crate::sights::Sight;
use crate::world::World;
use crate::{faults, jobs};

/// How long the timers may take to do as they are asked, once the last fault has begun.
const PATIENCE: Duration = Duration::from_secs(40);
/// How long runs may take to finish. A slow job may have a minute's instants to catch up on, one after another.
const WORK_PATIENCE: Duration = Duration::from_secs(3600);
const POLL: Duration = Duration::from_millis(250);

/// What came of one seed.
#[derive(Debug, PartialEq, Eq)]
pub struct Report {
    /// Empty if every promise held.
    pub violations: Vec<Violation>,
    /// The rare situations that it reached.
    pub sights: BTreeSet<Sight>,
    /// How many handlers were called.
    pub executions: usize,
    /// How much virtual time passed.
    pub elapsed: Duration,
    /// Differs if anything happened differently.
    pub fingerprint: u64,
}

/// Runs the simulation that `seed` stands for.
pub fn simulate(seed: u64) -> Report {
    in_virtual_time(async {
        let world = World::new(seed);
        let mut cluster = draw_cluster(&world);
        let unsettled = play(&mut cluster).await.err();
        judge(&cluster, unsettled)
    })
}

pub(crate) fn in_virtual_time<T>(simulation: impl Future<Output = T>) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
    runtime.expect("a runtime").block_on(simulation)
}

pub(crate) fn judge(cluster: &Cluster, unsettled: Option<&str>) -> Report {
    let world = &cluster.world;
    let (violations, sights) = check::all(cluster, unsettled);
    // The evidence holds processes, which hold the world.
    let evidence = std::mem::take(&mut *world.evidence());
    *world.server() = Default::default();
    let mut fingerprint = DefaultHasher::new();
    evidence.journals.values().flatten().for_each(|entry| (entry.bytes, entry.decided_at).hash(&mut fingerprint));
    evidence.executions.iter().for_each(|call| (call.grant.id, call.began, call.ended).hash(&mut fingerprint));
    Report {
        violations,
        sights,
        executions: evidence.executions.len(),
        elapsed: world.elapsed(),
        fingerprint: fingerprint.finish(),
    }
}

pub(crate) fn app(partition: Partition) -> AppRecord {
    AppRecord { name: format!("app{partition}").parse().expect("a valid name"), partition }
}

pub(crate) fn target(id: u32, partition: Partition) -> Target {
    Target { id: JobId(id), app: app(partition), name: format!("job{id}").parse().expect("a valid name") }
}

fn draw_cluster(world: &Arc<World>) -> Cluster {
    let dice = &world.dice;
    let journals = Journals {
        max_age: dice.pick(&[Duration::from_secs(1), Duration::MAX]),
        max_bytes: dice.pick(&[2000, 20_000, 60_000, 1 << 30]),
        message_bytes: dice.pick(&[400, 1500, 1 << 19]),
    };
    let mut cluster = Cluster::new(world, dice.pick(&[1, 1, 2]), journals);
    (0..dice.pick(&[1, 2, 2, 3])).for_each(|_| cluster.add(Role::Timer));
    for partition in 0..cluster.partitions {
        (0..dice.pick(&[1, 2])).for_each(|_| cluster.add(Role::Executor(app(partition).name)));
    }
    cluster
}

/// Gives what never came about, if the cluster does not settle.
async fn play(cluster: &mut Cluster) -> Result<(), &'static str> {
    let world = cluster.world.clone();
    let (dice, api) = (&world.dice, Process::start(&world, "operator"));
    let client = Client::start(&api).await;
    let targets: Vec<_> = (0..dice.number(1..=3) as u32)
        .map(|id| target(id, dice.index(cluster.partitions.into()) as Partition))
        .collect();
    for target in &targets {
        let overlap = dice.pick(&[Overlap::Queue, Overlap::Allow]);
        let define = Edit::Define(jobs::draw(dice, world.wall(), overlap).into());
        timeout(PATIENCE, client.insist(target, define)).await.map_err(|_| "the first jobs are confirmed")?;
    }

    let weather = faults::draw_weather(dice);
    world.change_weather(|calm| *calm = weather);
    let (kinds, until) = (faults::draw_kinds(dice), world.elapsed() + dice.millis(3000..=12_000));
    cluster.add(Role::Api(targets.clone()));
    while world.elapsed() < until {
        sleep(faults::draw_gap(dice)).await;
        cluster.restart(|| dice.percent(60));
        if !kinds.is_empty() {
            faults::inflict(dice.pick(&kinds), cluster);
        }
    }
    // If it were only asked to stop, a frozen one could wake and resume a job that must stay paused.
    cluster.members.pop().expect("the API came last").process.strike(Stroke::Kill);
    faults::heal(cluster);
    settle(cluster, &client, targets).await
}

/// Shows that each partition fires and that every run finishes, and then deletes the jobs, which closes their books.
pub(crate) async fn settle(
    cluster: &mut Cluster,
    client: &Client,
    mut targets: Vec<Target>,
) -> Result<(), &'static str> {
    let world = cluster.world.clone();
    let probes: Vec<_> =
        (0..cluster.partitions).map(|partition| target(100 + u32::from(partition), partition)).collect();
    let probe =
        Edit::Define(jobs::spec(json!({"schedules": [{"every": "1s"}], "run": {"handler": jobs::QUICK}})).into());
    let stages = async {
        let edit_all = async |targets: &[Target], edit: Edit| {
            futures_util::future::join_all(targets.iter().map(|target| client.insist(target, edit.clone()))).await
        };
        let until = async |holds: &dyn Fn() -> bool| {
            while !holds() {
                sleep(POLL).await;
            }
        };
        let has_fired = |probe: &Target| {
            world.evidence().events().any(|event| matches!(event, Event::RunCreated(new) if new.run.job_id == probe.id))
        };
        let has_run = |probe: &Target| {
            world.evidence().executions.iter().rev().any(|execution| execution.grant.job == probe.name)
        };
        timeout(PATIENCE, edit_all(&probes, probe)).await.map_err(|_| "a new job is confirmed")?;
        timeout(PATIENCE, until(&|| probes.iter().all(has_fired))).await.map_err(|_| "a new job fires")?;
        timeout(WORK_PATIENCE, until(&|| probes.iter().all(has_run))).await.map_err(|_| "a new job runs")?;
        targets.extend(probes.iter().cloned());
        // A change, so that no edit which is still on its way can follow it.
        timeout(PATIENCE, edit_all(&targets, Edit::Pause(Some("settling"))))
            .await
            .map_err(|_| "the pauses are confirmed")?;
        timeout(WORK_PATIENCE, until(&|| world.evidence().open_runs == 0))
            .await
            .map_err(|_| "every run has finished")?;
        timeout(PATIENCE, edit_all(&targets, Edit::Delete)).await.map_err(|_| "the deletions are confirmed")?;
        // A submit may have been on its way.
        timeout(WORK_PATIENCE, until(&|| world.evidence().open_runs == 0))
            .await
            .map_err(|_| "the last runs have finished")
    };
    let supervise = async {
        loop {
            cluster.restart(|| true);
            sleep(POLL).await;
        }
    };
    tokio::select! {
        biased;
        settled = stages => settled,
        never = supervise => never,
    }
}
