//! A node with the API and the projector, as far as the timers can tell, and two users who keep it busy.

use cronjet_events::job::Overlap;
use cronjet_events::{JobId, Partition};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::client::{Client, Edit, Target};
use crate::jobs;
use crate::process::Process;

pub(crate) fn start(process: &Process, targets: Vec<Target>, partitions: Partition, shutdown: CancellationToken) {
    let api = process.clone();
    process.run(async move {
        let client = Client::start(&api).await;
        let user = || act_as_user(client.clone(), api.clone(), targets.clone());
        let work = futures_util::future::join3(user(), user(), claim_to_project(api.clone(), partitions));
        shutdown.run_until_cancelled(work).await;
    });
}

/// Lets the owners trim by age too, as they do behind a projector.
async fn claim_to_project(process: Process, partitions: Partition) {
    let (world, bus) = (process.world(), process.bus(None));
    for partition in (0..partitions).cycle() {
        sleep(world.dice.millis(500..=4000)).await;
        let journaled = world.evidence().journaled(partition);
        bus.set_projected(partition, journaled as u64).await.ok();
    }
}

async fn act_as_user(client: Client, api: Process, targets: Vec<Target>) {
    let (world, dice) = (api.world(), &api.world().dice);
    loop {
        sleep(dice.millis(dice.pick(&[0..=20, 0..=1500]))).await;
        let target = dice.pick(&targets);
        // The first job keeps its overlap, so that a checker can hold it to that.
        let overlap = world
            .evidence()
            .changes
            .iter()
            .find(|change| change.job.id == target.id)
            .and_then(|first| first.job.spec.overlap);
        let overlap =
            overlap.filter(|_| target.id == JobId(0)).unwrap_or_else(|| dice.pick(&[Overlap::Queue, Overlap::Allow]));
        let edit = match dice.index(14) {
            0..=2 => Edit::Define(jobs::draw(dice, world.wall(), overlap).into()),
            3 => Edit::Pause(None),
            4 | 5 => Edit::Resume,
            6 if dice.percent(40) => Edit::Delete,
            6..=8 => {
                let latest = world.evidence().executions.last().map(|execution| execution.grant.run);
                if let Some(run) = latest {
                    client.cancel(run).await;
                }
                continue;
            }
            _ => {
                client.submit(&target).await;
                continue;
            }
        };
        client.edit(&target, &edit).await;
    }
}
