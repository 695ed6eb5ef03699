use cronjet_bus::Stream;
use cronjet_events::RunStatus::{Cancelled, Queued, Running, Scheduled, Skipped, Stopping, Succeeded};
use cronjet_events::api::Trigger;
use cronjet_events::catalog::JobRecord;
use cronjet_events::journal::{Event, RunChanged, RunCreated, RunFinished, RunHead};
use cronjet_events::log::{LogChunk, LogLine};
use cronjet_events::{JobId, Json, Outcome, lines};
use cronjet_store::RunFilter;

use crate::events::{at, created, head, id, lost, skip, started, success, whole_run};
use crate::rig::{JOURNAL, Rig, eventually};

#[tokio::test]
async fn a_run_shows_each_step_of_its_life() {
    let rig = Rig::start().await;
    let projector = rig.project();
    let submitted = RunCreated { run: RunHead { schedule: None, ..head(1) }, status: Scheduled, command: None };
    let run = rig.after([Event::RunCreated(submitted)], 1).await.run;
    assert_eq!((run.status, run.trigger, run.scheduled_at, run.started_at), (Scheduled, Trigger::Submit, at(1), None));
    assert_eq!(rig.after([Event::RunQueued(RunChanged { run: id(1), at: at(1) })], 1).await.run.status, Queued);

    let run = rig.after([started(1, 1), lost(1, 1)], 1).await.run;
    assert_eq!((run.status, run.attempts, run.executor.as_deref()), (Queued, 1, Some("executor-1")));
    let run = rig.after([started(1, 2)], 1).await.run;
    assert_eq!((run.status, run.attempts, run.executor.as_deref()), (Running, 2, Some("executor-2")));
    let run = rig.after([Event::RunStopping(RunChanged { run: id(1), at: at(1) })], 1).await.run;
    assert_eq!((run.status, run.started_at, run.executor.as_deref()), (Stopping, Some(at(2)), Some("executor-2")));

    let detail = rig.after([Event::RunFinished(success(1, 2))], 1).await;
    assert_eq!(detail.run.finished_at, Some(at(10)));
    let history: Vec<_> = detail.attempt_history.iter().map(|attempt| (attempt.number, attempt.outcome)).collect();
    assert_eq!(history, [(1, Outcome::Lost), (2, Outcome::Succeeded)]);
    assert_eq!(rig.runs().await, [(1, Succeeded)]);

    let last = rig.bus.state(JOURNAL).await.unwrap().last;
    eventually("the owner may trim", async || (rig.bus.projected(0).await.ok()? == last).then_some(())).await;
    projector.stop().await;
}

#[tokio::test]
async fn one_batch_folds_to_where_its_events_lead() {
    let rig = Rig::start().await;
    let projector = rig.project();
    let cancelled = Event::RunFinished(RunFinished { status: Cancelled, last_attempt: None, ..success(3, 1) });
    rig.append(whole_run(1)).await;
    rig.append([created(2), started(2, 1), lost(2, 1), started(2, 2)]).await;
    rig.append([created(3), started(3, 1), lost(3, 1), cancelled]).await;
    rig.after([Event::Skipped(skip(4, 1)), Event::Skipped(skip(4, 2))], 4).await;

    let range = rig.after([Event::Skipped(skip(4, 5))], 4).await.run.skip.unwrap();
    assert_eq!((range.count, range.until), (5, at(8)));
    assert_eq!(rig.runs().await, [(1, Succeeded), (2, Running), (3, Cancelled), (4, Skipped)]);
    let runs = rig.store.runs(&RunFilter::default()).await.unwrap();
    assert_eq!(runs[1].executor.as_deref(), Some("executor-1"));
    assert_eq!((runs[2].attempts, runs[2].started_at), (2, Some(at(3))));
    projector.stop().await;
}

#[tokio::test]
async fn awkward_text_and_junk_hold_nothing_up() {
    let rig = Rig::start().await;
    let projector = rig.project();
    let deep = format!("{}{}", "[".repeat(500), "]".repeat(500));
    let json: Json = format!(r#"{{"z":"\u0000\ud800", "a":1e999,"a":{deep}}}"#).parse().unwrap();
    let run = RunHead { params: Some(json.clone()), key: Some("k\0".into()), job_version: u32::MAX, ..head(1) };
    let mut finished = RunFinished { run: run.clone(), error: Some("a\0\\\n错".into()), ..success(1, 1) };
    finished.last_attempt.as_mut().unwrap().result = Some(json.clone());

    rig.bus.store(rig.bus.subjects().journal(0), None, "no guard".into()).await.unwrap();
    let open = rig.after([Event::RunCreated(RunCreated { run, status: Queued, command: None })], 1).await;
    assert_eq!((open.params.as_ref(), open.key.as_deref()), (Some(&json), Some("k\u{fffd}")));
    let detail = rig.after([Event::RunFinished(finished), started(99, 1)], 1).await;
    assert_eq!((detail.run.error.as_deref(), detail.run.job_version), (Some("a\u{fffd}\\\n错"), u32::MAX));
    assert_eq!(detail.result, Some(json));

    rig.append_bytes(0, b"\xff\0".into()).await;
    rig.bus.store("cronjet.catalog.app.junk".into(), None, "{}".into()).await.unwrap();
    rig.bus.store("cronjet.log.no$app".into(), None, "junk".into()).await.unwrap();
    for stream in [JOURNAL, Stream::Catalog, Stream::Logs] {
        rig.caught_up(stream).await;
    }
    assert_eq!(rig.runs().await, [(1, Succeeded)]);
    projector.stop().await;
}

#[tokio::test]
async fn the_catalog_gives_the_latest_of_each_job() {
    let rig = Rig::start().await;
    let projector = rig.project();
    let app = rig.bus.ensure_app(&head(1).app, rig.installation, "ada").await.unwrap();
    let spec = serde_json::from_str(r#"{"description": "a\u0000", "run": {"handler": "sync"}}"#).unwrap();
    let job =
        JobRecord { id: JobId(1), app: head(1).app, name: head(1).job, version: 1, spec, paused: None, deleted: false };
    let store_job = async |job, head| rig.bus.store_job(app.partition, job, head, "ada\0").await.unwrap().unwrap();
    let edited = JobRecord { version: 2, ..job.clone() };
    let newest = store_job(edited.clone(), store_job(job, 0).await).await;
    rig.caught_up(Stream::Catalog).await;
    assert_eq!(rig.store.apps().await.unwrap(), std::slice::from_ref(&app));
    let jobs = rig.store.jobs(None, None, 9).await.unwrap();
    assert_eq!((jobs.len(), &jobs[0].record, &*jobs[0].changed_by), (1, &edited, "ada\u{fffd}"));

    store_job(JobRecord { deleted: true, ..edited }, newest).await;
    rig.caught_up(Stream::Catalog).await;
    rig.after(whole_run(1), 1).await;
    assert_eq!(rig.store.jobs(None, None, 9).await.unwrap(), []);
    let of_the_job = RunFilter { app: Some(app.name), job: Some(head(1).job), ..RunFilter::default() };
    assert_eq!(rig.store.runs(&of_the_job).await.unwrap().len(), 1);
    projector.stop().await;
}

#[tokio::test]
async fn only_a_runs_own_app_can_add_to_its_log() {
    let rig = Rig::start().await;
    let projector = rig.project();
    let log = async |app: &str, runs: &[u64]| {
        let mut payload = b"junk\n".to_vec();
        for run in runs {
            let chunk = LogChunk { run: id(*run), job: head(1).job, step: None, shard: 0, attempt: 1, lines: vec![] };
            lines::write(&mut payload, &LogLine::Chunk(chunk));
        }
        rig.bus.store(rig.bus.subjects().log(&app.parse().unwrap()), None, payload.into()).await.unwrap()
    };
    let first = log("shop", &[1, 2, 1]).await;
    log("other", &[1]).await;
    log("shop", &[2]).await;
    let second = log("shop", &[1]).await;
    rig.caught_up(Stream::Logs).await;
    rig.after([created(1)], 1).await;

    assert_eq!(rig.store.log_sequences(id(1), 0, 9).await.unwrap().unwrap(), [first, second]);
    assert_eq!(rig.store.log_sequences(id(1), 0, 1).await.unwrap().unwrap(), [first]);
    assert_eq!(rig.store.log_sequences(id(1), first, 9).await.unwrap().unwrap(), [second]);
    assert_eq!(rig.store.log_sequences(id(2), 0, 9).await.unwrap(), None);
    projector.stop().await;
}
