//! Failures that are played from a script, because real processes cannot be given a wrong clock.

use std::time::Duration;

use cronjet_events::Timestamp;
use cronjet_events::node::OwnerState;
use cronjet_timer::Journals;
use serde_json::json;
use tokio::time::sleep;

use crate::client::{Client, Edit};
use crate::cluster::{Cluster, Role};
use crate::process::Process;
use crate::scenario::{app, in_virtual_time, judge, settle, target};
use crate::world::World;
use crate::{faults, jobs};

fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

/// Each instant that a handler was called for, and by how much time that call came after the start.
fn calls(world: &World) -> Vec<(Timestamp, Duration)> {
    world.evidence().executions.iter().map(|execution| (execution.grant.scheduled_at, execution.began)).collect()
}

#[test]
fn a_timer_a_day_ahead_fires_nothing_early_and_clocks_that_step_back_repeat_nothing() {
    for wrong in 0..2 {
        in_virtual_time(async {
            let world = World::new(0);
            let (start, mut cluster) = (world.wall(), Cluster::new(&world, 1, Journals::default()));
            [Role::Timer, Role::Timer, Role::Executor(app(0).name)].into_iter().for_each(|role| cluster.add(role));
            let (client, job) = (Client::start(&Process::start(&world, "api")).await, target(0, 0));
            let spec = jobs::spec(json!({"schedules": [{"cron": "*/10 * * * * ?"}], "run": {"handler": jobs::QUICK}}));
            client.insist(&job, Edit::Define(spec.into())).await;

            sleep(seconds(5)).await;
            cluster.members[wrong].process.set_clock(86_400_000);
            sleep(seconds(60)).await;
            cluster.members[wrong].process.set_clock(0);
            assert_eq!(calls(&world).len(), 6);
            assert!(calls(&world).into_iter().all(|(instant, began)| instant.since(start) <= began));

            faults::set_all_clocks(&world, -120_000);
            sleep(seconds(5)).await;
            let leases = Process::start(&world, "status").bus(None).nodes().await.unwrap();
            let states: Vec<_> = leases.iter().flat_map(|node| node.lease.partitions.values()).collect();
            assert!(matches!(states[..], [OwnerState::Halted(cause)] if cause.contains("set back")), "{states:?}");
            sleep(seconds(135)).await;
            let instants: Vec<_> =
                calls(&world).into_iter().map(|(instant, _)| instant.since(start).as_secs()).collect();
            assert_eq!(instants, [10, 20, 30, 40, 50, 60, 70, 80]);

            let unsettled = settle(&mut cluster, &client, vec![job]).await.err();
            assert_eq!(judge(&cluster, unsettled).violations, []);
        });
    }
}
