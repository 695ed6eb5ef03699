//! Chooses what goes wrong.

use std::time::Duration;

use crate::cluster::Cluster;
use crate::dice::Dice;
use crate::process::{Process, Stroke};
use crate::world::{Weather, World};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Fault {
    Kill,
    Freeze,
    CutLink,
    Shutdown,
    OneClock,
    AllClocks,
    BrokerAway,
    TriggersWiped,
    StorageFull,
}

/// Each seed leaves some kinds of fault out, since a world in which everything fails at once reaches few states.
pub(crate) fn draw_kinds(dice: &Dice) -> Vec<Fault> {
    use Fault::*;
    let kinds = [
        Kill,
        Kill,
        Freeze,
        Freeze,
        CutLink,
        CutLink,
        Shutdown,
        OneClock,
        AllClocks,
        BrokerAway,
        TriggersWiped,
        StorageFull,
    ];
    kinds.into_iter().filter(|_| dice.percent(50)).collect()
}

pub(crate) fn draw_weather(dice: &Dice) -> Weather {
    let rare = || dice.pick(&[0, 0, 1, 3, 8]);
    Weather {
        slow: dice.pick(&[0, 10, 50]),
        failed_calls: rare(),
        failed_messages: rare() * 2,
        lagging: rare(),
        ..Weather::default()
    }
}

pub(crate) fn inflict(fault: Fault, cluster: &Cluster) {
    let (world, dice) = (&cluster.world, &cluster.world.dice);
    let member = &cluster.members[dice.index(cluster.members.len())];
    let length = dice.millis(dice.pick(&[1..=500, 500..=3000, 2000..=7000]));
    // At one of its next steps, so that the stroke falls in the middle of something.
    let strike = |process: &Process, stroke| match dice.percent(70) {
        true => process.set_fuse(Some((dice.number(1..=12), stroke))),
        false => process.strike(stroke),
    };
    match fault {
        Fault::Kill => strike(&member.process, Stroke::Kill),
        Fault::Freeze => strike(&member.process, Stroke::Freeze(length)),
        Fault::CutLink => strike(&member.process, Stroke::CutLink(length)),
        Fault::Shutdown => member.shutdown.cancel(),
        Fault::OneClock => {
            member.process.set_clock(dice.pick(&[0, 900, 1900, 6000, 120_000, 86_400_000]) * dice.pick(&[1, -1]))
        }
        Fault::AllClocks => set_all_clocks(world, dice.pick(&[-4000, -1000, 1500, 5000, 64_000])),
        Fault::TriggersWiped => world.server().wipe_triggers(),
        Fault::StorageFull => world.change_weather(|weather| weather.full_until = world.elapsed() + length),
        Fault::BrokerAway => {
            world.change_weather(|weather| weather.away_until = weather.away_until.max(world.elapsed() + length));
            world.server().restart();
        }
    }
    tracing::info!(?fault, ?length, member = member.process.name(), "fault");
}

pub(crate) fn set_all_clocks(world: &World, by_millis: i64) {
    world.change_weather(|weather| {
        weather.clock_millis += by_millis;
        weather.furthest_millis = weather.furthest_millis.max(weather.clock_millis);
    });
}

/// No new fault begins after this, and those that last run out by themselves.
pub(crate) fn heal(cluster: &Cluster) {
    tracing::info!("the faults stop");
    let calm = |weather: &mut Weather| (weather.failed_calls, weather.failed_messages, weather.lagging) = (0, 0, 0);
    cluster.world.change_weather(calm);
    for process in cluster.members.iter().map(|member| &member.process) {
        process.set_fuse(None);
        process.set_clock(0);
    }
}

/// The time between two faults.
pub(crate) fn draw_gap(dice: &Dice) -> Duration {
    dice.millis(dice.pick(&[1..=100, 100..=1500, 500..=2500]))
}
