use std::time::Duration;

use cronjet_events::RunStatus::{self, *};
use cronjet_events::catalog::JobRecord;
use cronjet_events::journal::Skipped as SkipRecord;
use cronjet_events::{AppName, JobRef, RunId, SkipReason, Timestamp};
use cronjet_store::{Changes, OpenedRun, Progress, RunFilter, Store};

use crate::support::{Database, add_job, finished, head};

const STATUSES: [RunStatus; 10] =
    [Scheduled, Queued, Running, Stopping, Succeeded, Failed, TimedOut, Cancelled, Expired, Skipped];

fn add_run(changes: &mut Changes, id: RunId, job: &JobRecord, status: RunStatus) {
    let head = head(id, job);
    match status {
        Skipped => {
            let skip = SkipRecord {
                id,
                job_id: head.job_id,
                app: head.app,
                job: head.job,
                job_version: 1,
                schedule: 0,
                reason: SkipReason::Missed,
                first: id.time(),
                last: id.time(),
                count: 1,
            };
            changes.skips.insert(id, skip);
        }
        _ if status.is_finished() => changes.finished.push(finished(head, status)),
        _ => _ = changes.opened.insert(id, OpenedRun { partition: 0, head, progress: Progress::to(status) }),
    }
}

async fn every_page(store: &Store, mut filter: RunFilter) -> Vec<(RunId, RunStatus)> {
    let mut listed = Vec::new();
    loop {
        let page = store.runs(&filter).await.unwrap();
        assert!(page.len() <= filter.limit as usize);
        listed.extend(page.iter().map(|run| (run.id, run.status)));
        if page.len() < filter.limit as usize {
            return listed;
        }
        filter.before = page.last().map(|run| run.id);
    }
}

#[tokio::test]
async fn every_filter_pages_through_its_runs_newest_first() {
    let database = Database::migrated().await;
    let at = |hours: u64| RunId::first_at(Timestamp::from_millis(1_800_000_000_000) + Duration::from_hours(hours));
    let mut changes = Changes::default();
    let jobs = [(1, "a/x"), (2, "a/y"), (3, "b/x")].map(|(id, name)| add_job(&mut changes, id, name));
    let runs: Vec<_> = (0..120).rev().map(|n| (at(n as u64), &jobs[n % 3], STATUSES[n % 10])).collect();
    runs.iter().for_each(|(id, job, status)| add_run(&mut changes, *id, job, *status));
    database.writer().await.commit(&changes).await.unwrap();

    for app in [None, Some("a"), Some("nobody")] {
        for job in [None, Some("x"), Some("nothing")] {
            for status in STATUSES.map(Some).into_iter().chain([None]) {
                let wanted = runs.iter().filter(|(_, of, stands)| {
                    app.is_none_or(|app| *of.app == *app)
                        && job.is_none_or(|job| *of.name == *job)
                        && status.is_none_or(|status| status == *stands)
                });
                let wanted: Vec<_> = wanted.map(|(id, _, status)| (*id, *status)).collect();
                let (app, job) = (app.map(|app| app.parse().unwrap()), job.map(|job| job.parse().unwrap()));
                let filter = RunFilter { app, job, status, before: None, limit: 7 };
                assert_eq!(every_page(&database.store, filter.clone()).await, wanted, "{filter:?}");
            }
        }
    }
    for (id, _, status) in &runs[..10] {
        assert_eq!(database.store.run(*id).await.unwrap().unwrap().run.status, *status);
    }
    assert_eq!(database.store.run(at(500)).await.unwrap(), None);
}

#[tokio::test]
async fn a_jobs_list_spans_slices_and_takes_late_finishers() {
    let database = Database::migrated().await;
    let mut writer = database.writer().await;
    let mut changes = Changes::default();
    let (rare, busy) = (add_job(&mut changes, 1, "a/rare"), add_job(&mut changes, 2, "a/busy"));
    add_run(&mut changes, RunId::from_bits(5), &rare, Failed);
    (10..500_010).for_each(|id| add_run(&mut changes, RunId::from_bits(id), &busy, Succeeded));
    writer.commit(&changes).await.unwrap();

    let ids = [i64::MAX as u64, 500_010, 7, 5, 0].map(RunId::from_bits);
    let mut changes = Changes::default();
    ids.iter().filter(|id| id.get() != 5).for_each(|id| add_run(&mut changes, *id, &rare, Failed));
    writer.commit(&changes).await.unwrap();

    database.execute("DO $$ BEGIN ASSERT (SELECT count(*) FROM cronjet.slices) = 2; END $$").await;
    let filter = RunFilter { job: Some(rare.name), limit: 3, ..RunFilter::default() };
    assert_eq!(every_page(&database.store, filter).await, ids.map(|id| (id, Failed)));
}

#[tokio::test]
async fn jobs_are_paged_by_name_without_the_deleted() {
    let database = Database::migrated().await;
    let mut changes = Changes::default();
    for (id, name) in (1..).zip(["b/对账", "b/a", "a/z", "a/gone", "a/B"]) {
        add_job(&mut changes, id, name);
    }
    changes.jobs.get_mut(&"a/gone".parse().unwrap()).unwrap().record.deleted = true;
    database.writer().await.commit(&changes).await.unwrap();

    let list = async |app: Option<&str>, after: Option<&str>, limit| {
        let app: Option<AppName> = app.map(|app| app.parse().unwrap());
        let after: Option<JobRef> = after.map(|after| after.parse().unwrap());
        let jobs = database.store.jobs(app.as_ref(), after.as_ref(), limit).await.unwrap();
        jobs.iter().map(|job| format!("{}/{}", job.record.app, job.record.name)).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(list(None, None, 3).await, "a/B a/z b/a");
    assert_eq!(list(None, Some("a/z"), 9).await, "b/a b/对账");
    assert_eq!(list(Some("a"), Some("a/B"), 9).await, "a/z");
    assert_eq!(list(Some("b"), Some("a/z"), 9).await, "b/a b/对账");
    assert_eq!(list(Some("a"), Some("b/a"), 9).await, "");
}
