//! What the tests share.

use std::time::{Duration, Instant};

use cronjet_events::catalog::JobRecord;
use cronjet_events::job::JobSpec;
use cronjet_events::journal::{RunFinished, RunHead};
use cronjet_events::{JobId, JobRef, RunId, RunStatus, Timestamp};
use cronjet_local::{Postgres, PostgresOptions};
use cronjet_store::{Changes, JobRow, Store, Writer};
use sqlx::{Connection, Executor, PgConnection};
use tempfile::TempDir;

pub(crate) struct Database {
    pub(crate) store: Store,
    pub(crate) postgres: Postgres,
    _dir: TempDir,
}

impl Database {
    pub(crate) async fn empty() -> Self {
        let dir = TempDir::new().unwrap();
        let postgres = Postgres::start(dir.path(), PostgresOptions::default()).await.unwrap();
        Self { store: Store::connect(postgres.url()).unwrap(), postgres, _dir: dir }
    }

    pub(crate) async fn migrated() -> Self {
        let database = Self::empty().await;
        database.store.migrate().await.unwrap();
        database
    }

    pub(crate) async fn writer(&self) -> Writer {
        let deadline = Instant::now() + Duration::from_secs(60);
        loop {
            if let Some(writer) = self.store.try_writer().await.unwrap() {
                return writer;
            }
            assert!(Instant::now() < deadline, "gave up waiting for the writer");
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }

    pub(crate) async fn execute(&self, sql: &'static str) {
        PgConnection::connect(self.postgres.url()).await.unwrap().execute(sql).await.unwrap();
    }
}

pub(crate) fn add_job(changes: &mut Changes, id: u32, name: &str) -> JobRecord {
    let full_name: JobRef = name.parse().unwrap();
    let JobRef { app, name } = full_name.clone();
    let record =
        JobRecord { id: JobId(id), app, name, version: 1, spec: JobSpec::default(), paused: None, deleted: false };
    let row = JobRow { record: record.clone(), changed_at: Timestamp::now(), changed_by: "ada".into() };
    changes.jobs.insert(full_name, row);
    record
}

pub(crate) fn head(id: RunId, job: &JobRecord) -> RunHead {
    RunHead {
        id,
        job_id: job.id,
        app: job.app.clone(),
        job: job.name.clone(),
        job_version: job.version,
        scheduled_at: id.time(),
        schedule: None,
        params: None,
        key: None,
    }
}

pub(crate) fn finished(run: RunHead, status: RunStatus) -> RunFinished {
    let finished_at = run.scheduled_at;
    RunFinished { run, status, started_at: None, finished_at, attempts: 0, error: None, last_attempt: None }
}
