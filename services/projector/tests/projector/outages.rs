use std::ops::Range;

use cronjet_events::RunStatus::Succeeded;

use crate::events::{created, started, succeeded};
use crate::rig::{JOURNAL, Rig};

/// Spreads each run over two messages, with a plea to commit in between.
async fn run_all(rig: &Rig, runs: Range<u64>) {
    rig.append(runs.clone().map(created)).await;
    rig.bus.tell(rig.bus.subjects().flush(), Vec::new()).await;
    rig.append(runs.flat_map(|run| [started(run, 1), succeeded(run)])).await;
}

async fn assert_each_once(rig: &Rig, runs: Range<u64>) {
    rig.caught_up(JOURNAL).await;
    assert_eq!(rig.runs().await, runs.map(|run| (run, Succeeded)).collect::<Vec<_>>());
}

#[tokio::test]
async fn history_catches_up_after_each_server_is_killed() {
    let mut rig = Rig::start().await;
    rig.postgres.stop().await.unwrap();
    let projector = rig.project();
    run_all(&rig, 0..100).await;
    rig.postgres.restart().await.unwrap();
    assert_each_once(&rig, 0..100).await;

    run_all(&rig, 100..200).await;
    rig.postgres.kill().await.unwrap();
    run_all(&rig, 200..300).await;
    rig.postgres.restart().await.unwrap();
    assert_each_once(&rig, 0..300).await;

    run_all(&rig, 300..400).await;
    rig.nats.kill().await.unwrap();
    rig.nats.restart().await.unwrap();
    run_all(&rig, 400..500).await;
    assert_each_once(&rig, 0..500).await;
    projector.stop().await;
}

#[tokio::test]
async fn a_dropped_database_is_filled_again() {
    let rig = Rig::start().await;
    let projector = rig.project();
    run_all(&rig, 0..10).await;
    assert_each_once(&rig, 0..10).await;
    rig.administer("DROP DATABASE history WITH (FORCE)").await;
    rig.administer("CREATE DATABASE history").await;
    assert_each_once(&rig, 0..10).await;
    projector.stop().await;
}

#[tokio::test]
async fn projectors_take_over_from_one_another_and_double_nothing() {
    let rig = Rig::start().await;
    let mut projectors = vec![rig.project(), rig.project(), rig.project()];
    for round in 0..3 {
        let runs = round * 400..(round + 1) * 400;
        run_all(&rig, runs.start..runs.start + 200).await;
        assert_each_once(&rig, 0..runs.start + 200).await;
        run_all(&rig, runs.start + 200..runs.end).await;
        projectors.push(rig.project());
        projectors.remove(0).stop().await;
    }
    assert_each_once(&rig, 0..1200).await;
    for projector in projectors {
        projector.stop().await;
    }
}
