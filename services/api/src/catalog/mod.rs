//! Reads and changes definitions in CATALOG.

mod apply;
mod edit;
mod write;

use std::collections::HashMap;
use std::sync::RwLock;
use std::sync::atomic::{AtomicU64, Ordering};

use cronjet_bus::{Bus, CatalogEntry, Commander, Installation, JobEntry};
use cronjet_events::catalog::{AppRecord, JobRecord};
use cronjet_events::{AppName, JobRef, Partition};
pub(crate) use edit::Edit;

use crate::auth::Caller;
use crate::problem::{Answer, Refusal};

pub(crate) struct Catalog {
    bus: Bus,
    installation: Installation,
    commander: Commander,
    /// An app never moves, so what was once read stays true.
    partitions: RwLock<HashMap<AppName, Partition>>,
    /// For each partition, the newest change that this node has stored.
    written: Vec<AtomicU64>,
}

impl Catalog {
    pub(crate) fn new(bus: Bus, installation: Installation, commander: Commander) -> Self {
        let written = (0..=Partition::MAX).map(|_| AtomicU64::new(0)).collect();
        Self { bus, installation, commander, partitions: RwLock::default(), written }
    }

    pub(crate) async fn app(&self, name: &AppName) -> Answer<Option<AppRecord>> {
        let known = self.partitions.read().expect("no holder panics").get(name).copied();
        match known {
            Some(partition) => Ok(Some(AppRecord { name: name.clone(), partition })),
            None => Ok(self.bus.app(name).await?.inspect(|app| self.remember(app))),
        }
    }

    /// The app of a job that has to exist.
    pub(crate) async fn app_of(&self, job: &JobRef) -> Answer<AppRecord> {
        self.app(&job.app).await?.ok_or_else(|| Refusal::no_such_job(job))
    }

    /// A job that exists, and the sequence of its latest change.
    pub(crate) async fn job(&self, job: &JobRef) -> Answer<(JobRecord, u64)> {
        let entry = self.entry(job).await?;
        let live = record(&entry).filter(|record| !record.deleted).cloned();
        live.zip(entry.latest.map(|latest| latest.sequence)).ok_or_else(|| Refusal::no_such_job(job))
    }

    /// Every change to a job, oldest first.
    pub(crate) async fn history(&self, job: &JobRef) -> Answer<Vec<CatalogEntry>> {
        let entries = self.bus.job_history(&self.app_of(job).await?, &job.name).await?;
        if entries.is_empty() { Err(Refusal::no_such_job(job)) } else { Ok(entries) }
    }

    /// What a command must wait for, so that it sees even the changes that were only answered 202 here.
    pub(crate) fn last_written(&self, partition: Partition) -> u64 {
        self.written[usize::from(partition)].load(Ordering::Acquire)
    }

    async fn entry(&self, job: &JobRef) -> Answer<JobEntry> {
        match self.app(&job.app).await? {
            Some(app) => Ok(self.bus.job(&app, &job.name).await?),
            None => Ok(NEVER_USED),
        }
    }

    async fn ensure_app(&self, name: &AppName, caller: Caller) -> Answer<AppRecord> {
        if let Some(app) = self.app(name).await? {
            return Ok(app);
        }
        let app = self.bus.ensure_app(name, self.installation, caller.name).await?;
        tracing::info!(app = %app.name, partition = app.partition, by = caller.name, "created an app");
        self.remember(&app);
        Ok(app)
    }

    fn remember(&self, app: &AppRecord) {
        self.partitions.write().expect("no holder panics").insert(app.name.clone(), app.partition);
    }
}

const NEVER_USED: JobEntry = JobEntry { head: 0, latest: None };

/// The job under a name, perhaps a deleted one.
fn record(entry: &JobEntry) -> Option<&JobRecord> {
    entry.latest.as_ref()?.job()
}
