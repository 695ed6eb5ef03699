use cronjet_bus::{Snapshot, Stream};
use cronjet_events::RunStatus::{Queued, Running, Succeeded};
use cronjet_events::lines;
use cronjet_events::snapshot::{OpenRun, ShardState, SnapshotHead, SnapshotLine, StepState};

use crate::events::{at, attempt, created, head, lost, started, succeeded, whole_run};
use crate::rig::{JOURNAL, Rig};

/// Saves a snapshot in which `run` is the only open one, in its second attempt.
async fn save_snapshot(rig: &Rig, sequence: u64, run: u64) {
    let step = StepState { running: 1, shards: vec![ShardState::Running(attempt(run, 2))], ..StepState::default() };
    let open = OpenRun {
        run: head(run),
        status: Running,
        queued_at: at(run),
        started_at: Some(at(run + 1)),
        attempts: 2,
        failure: None,
        steps: vec![step],
    };
    let head = SnapshotHead { format: lines::FORMAT, ..SnapshotHead::default() };
    let payload = lines::encode(&[SnapshotLine::Head(head), SnapshotLine::Run(open.into())]);
    rig.bus.save_snapshot(0, Snapshot { sequence, payload }).await.unwrap();
}

async fn gaps(rig: &Rig) -> Vec<(u64, u64)> {
    rig.store.gaps().await.unwrap().iter().map(|gap| (gap.first, gap.last)).collect()
}

#[tokio::test]
async fn a_trimmed_journal_is_bridged_by_its_snapshot_across_a_restart() {
    let rig = Rig::start().await;
    let projector = rig.project();
    rig.append_to(1, [created(50)]).await;
    rig.after([created(1)], 1).await;
    rig.caught_up(Stream::Journal(1)).await;
    projector.stop().await;

    let trimmed = rig.append([started(1, 1), succeeded(1), created(2), created(3)]).await;
    let held = rig.append([started(2, 1), succeeded(2), started(3, 1)]).await;
    rig.bus.purge(JOURNAL, None, trimmed).await.unwrap();
    // The snapshot's last message is kept back, so that the projector stops part-way to it.
    save_snapshot(&rig, held + 1, 3).await;
    let projector = rig.project();
    rig.caught_up(JOURNAL).await;
    projector.stop().await;

    rig.append([lost(3, 1), started(3, 2)].into_iter().chain(whole_run(4))).await;
    let projector = rig.project();
    let detail = rig.after([created(5)], 3).await;
    assert_eq!((detail.run.attempts, detail.run.executor.as_deref()), (2, Some("executor-2")));
    assert_eq!(detail.attempt_history.len(), 1);
    assert_eq!(rig.runs().await, [(2, Succeeded), (3, Running), (4, Succeeded), (5, Queued), (50, Queued)]);
    assert_eq!(gaps(&rig).await, [(trimmed, trimmed)]);
    projector.stop().await;
}

#[tokio::test]
async fn a_jump_with_no_snapshot_leaves_no_run_open_for_ever() {
    let rig = Rig::start().await;
    let stale = rig.append([created(1), created(2)]).await;
    let missing = rig.append([succeeded(1)]).await;
    rig.append([started(2, 1), succeeded(2), created(3)]).await;
    save_snapshot(&rig, stale, 1).await;
    let delete = format!("$JS.API.STREAM.MSG.DELETE.{}", rig.bus.stream_name(JOURNAL));
    rig.bus.ask(delete, format!(r#"{{"seq":{missing}}}"#).into()).await.unwrap();

    let projector = rig.project();
    rig.caught_up(JOURNAL).await;
    assert_eq!(rig.runs().await, [(2, Succeeded), (3, Queued)]);
    assert_eq!(gaps(&rig).await, [(missing, missing)]);
    projector.stop().await;
}

#[tokio::test]
async fn logs_that_expired_unread_are_no_gap() {
    let rig = Rig::start().await;
    let expired = rig.bus.store(rig.bus.subjects().log(&head(1).app), None, "".into()).await.unwrap();
    rig.bus.purge(Stream::Logs, None, expired).await.unwrap();
    let projector = rig.project();
    rig.caught_up(Stream::Logs).await;
    assert_eq!(gaps(&rig).await, []);
    projector.stop().await;
}
