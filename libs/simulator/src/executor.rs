//! A real worker, whose handlers keep their own record.

use std::time::Duration;

use cronjet_events::AppName;
use cronjet_worker::{Connection, Context, Failure, Job, NoParams, Worker};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::evidence::Execution;
use crate::jobs::{QUICK, WORK};
use crate::process::Process;

pub(crate) fn start(process: &Process, app: &AppName, drain: CancellationToken) {
    let dice = &process.world().dice;
    let unused = Connection { url: String::new(), prefix: Default::default() };
    let worker = Worker::new(unused, app).expect("a valid app").name(process.name()).state(process.clone());
    let mut worker = worker.slots(dice.pick(&[2, 4, 16])).grace(dice.millis(0..=3000));
    // A third handler puts the executor in another queue group.
    for name in [WORK, QUICK].into_iter().chain(dice.percent(25).then_some("spare")) {
        worker = worker.register(Job::new(name), handle);
    }
    let bus = process.bus(Some(app));
    process.run(async { drop(worker.run_on(bus, drain).await) });
}

/// Notes the end of an execution, even one that is dropped.
struct Recording<'a> {
    process: &'a Process,
    index: usize,
}

impl Drop for Recording<'_> {
    fn drop(&mut self) {
        let world = self.process.world();
        // Once the evidence is judged it is gone.
        if let Some(execution) = world.evidence().executions.get_mut(self.index) {
            execution.ended = Some(world.elapsed());
        }
    }
}

/// Gives the id of its attempt as its result.
async fn handle(context: Context<Process>, _: NoParams) -> Result<String, Failure> {
    let (process, grant) = (context.state(), context.grant());
    let (world, dice) = (process.world(), &process.world().dice);
    tracing::debug!(attempt = %grant.id, run = %grant.run, "a handler starts");
    let index = world.evidence().executions.len();
    let journaled = world.evidence().journaled(grant.run.partition());
    let execution = Execution {
        grant: grant.clone(),
        process: process.clone(),
        began: world.elapsed(),
        journaled,
        ended: None,
        undisturbed: None,
    };
    world.evidence().executions.push(execution);
    let _recording = Recording { process, index };

    let works = &*grant.handler == WORK;
    let takes = if works { dice.millis(dice.pick(&[0..=30, 0..=30, 0..=500, 500..=5000])) } else { Duration::ZERO };
    // Some handlers never look whether they should stop.
    if dice.percent(30) {
        sleep(takes).await;
    } else {
        context.until_cancelled(sleep(takes)).await?;
    }
    let succeeds = !(works && dice.percent(10));
    world.evidence().executions[index].undisturbed = (!context.is_cancelled()).then_some(succeeds);
    if succeeds { Ok(grant.id.to_string()) } else { Err(Failure::new("on purpose")) }
}
