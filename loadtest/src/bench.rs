//! The installation under test: NATS, Postgres, one `cronjet serve`, and this process as the one executor.

use std::sync::Arc;

use cronjet_client::JobRef;
use cronjet_client::api::ApplyRequest;
use cronjet_local::{NatsOptions, PostgresOptions};
use cronjet_rig::{Rig, Server, peak_memory_mb, until};
use cronjet_worker::Worker;
use serde_json::{Value, json};
use sqlx::{Connection, PgConnection};
use tokio_util::task::AbortOnDropHandle;

use crate::handler::{RECORD, Recorder, record};

pub(crate) const SLOTS: u32 = 2000;
const APP: &str = "bench";

pub(crate) struct Bench {
    executor: Option<AbortOnDropHandle<()>>,
    pub(crate) server: Server,
    pub(crate) recorder: Arc<Recorder>,
    database: PgConnection,
    pub(crate) rig: Rig,
}

impl Bench {
    pub(crate) async fn start() -> anyhow::Result<Self> {
        let postgres = PostgresOptions::default().set("shared_buffers", "1GB").set("max_wal_size", "4GB");
        let rig =
            Rig::start_with(std::env::current_exe()?.with_file_name("cronjet"), NatsOptions::default(), postgres).await;
        let server = rig.serve_all().await;
        let database = PgConnection::connect(rig.postgres.url()).await?;
        Ok(Self { executor: None, server, recorder: Arc::default(), database, rig })
    }

    /// Creates jobs that run the recording handler, from their other keys.
    pub(crate) async fn create_jobs(&self, jobs: impl Iterator<Item = Value>) -> anyhow::Result<()> {
        let jobs: Vec<Value> = jobs.collect();
        for jobs in jobs.chunks(10_000) {
            let mut document = json!({"app": APP, "jobs": jobs});
            for job in document["jobs"].as_array_mut().into_iter().flatten() {
                job["run"] = json!({"handler": RECORD.name()});
            }
            let request =
                ApplyRequest { documents: vec![serde_json::from_value(document)?], ..ApplyRequest::default() };
            self.server.client.apply(&request).await?;
        }
        Ok(())
    }

    /// Creates the job that submitted runs belong to.
    pub(crate) async fn create_one_off_job(&self) -> anyhow::Result<JobRef> {
        self.create_jobs([json!({"name": "one-off", "overlap": "allow"})].into_iter()).await?;
        Ok(format!("{APP}/one-off").parse()?)
    }

    pub(crate) fn start_executor(&mut self) -> anyhow::Result<()> {
        let worker =
            Worker::new(self.rig.connection(), APP)?.slots(SLOTS).state(self.recorder.clone()).register(RECORD, record);
        let work = async { worker.run_until(std::future::pending()).await.expect("the executor works") };
        self.executor = Some(AbortOnDropHandle::new(tokio::spawn(work)));
        Ok(())
    }

    /// How many runs Postgres shows as succeeded.
    pub(crate) async fn succeeded(&mut self) -> u64 {
        self.count("SELECT count(*) FROM cronjet.runs WHERE status = 'succeeded'").await
    }

    /// How many runs Postgres shows as unfinished.
    pub(crate) async fn unfinished(&mut self) -> u64 {
        self.count("SELECT count(*) FROM cronjet.open_runs").await
    }

    /// Waits until `runs` runs have started and Postgres shows as many succeeded.
    pub(crate) async fn complete(&mut self, runs: u64) {
        until("every run has succeeded in Postgres", async || {
            self.recorder.starts() >= runs && self.succeeded().await >= runs
        })
        .await;
    }

    /// The peaks of `cronjet serve`, NATS and this process, added up. Postgres is left out, as it is for the peers.
    pub(crate) fn peak_memory_mb(&self) -> u64 {
        let peaks = [self.server.process.pid(), self.rig.nats.pid(), std::process::id()]
            .map(|pid| peak_memory_mb(pid).unwrap_or(0));
        eprintln!("peak memory in MB: serve {}, NATS {}, executor and clients {}", peaks[0], peaks[1], peaks[2]);
        peaks.iter().sum()
    }

    async fn count(&mut self, query: &'static str) -> u64 {
        sqlx::query_scalar::<_, i64>(query).fetch_one(&mut self.database).await.expect("Postgres answers") as u64
    }
}
