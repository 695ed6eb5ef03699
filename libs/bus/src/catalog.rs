use cronjet_events::catalog::{self, AppRecord, Entity, JobRecord};
use cronjet_events::lines::StoredError;
use cronjet_events::{AppName, JobName, Partition, Subjects, Timestamp};

use crate::{Bus, Counter, Guard, Installation, Result, Stored, Stream};

/// One change to an app or a job.
#[derive(Clone, Debug)]
pub struct CatalogEntry {
    /// Its place in CATALOG.
    pub sequence: u64,
    /// When it was stored.
    pub time: Timestamp,
    /// Who made it.
    pub by: String,
    /// The app or job, as the change left it.
    pub entity: Entity,
}

/// What the catalog holds under a job's name.
#[derive(Clone, Debug)]
pub struct JobEntry {
    /// The sequence to give [`Bus::store_job`]: that of the newest message on the subject, or 0.
    pub head: u64,
    /// The newest change, whose entity is a job, perhaps a deleted one.
    pub latest: Option<CatalogEntry>,
}

impl CatalogEntry {
    /// The job, if the entry is about one.
    pub fn job(&self) -> Option<&JobRecord> {
        match &self.entity {
            Entity::Job(job) => Some(job),
            Entity::App(_) => None,
        }
    }
}

/// Reads a message of CATALOG. Gives `None`, and says why in the log, for one that every reader passes over.
pub fn read_catalog(subjects: &Subjects, message: &Stored) -> Result<Option<CatalogEntry>> {
    let foreign = |cause: &str| StoredError::Foreign(cause.into());
    let guarded = message
        .guard
        .filter(|guard| matches!(guard, Guard::Subject(_)))
        .ok_or_else(|| foreign("it has no guard header"));
    let entry = guarded.and_then(|_| catalog::decode(&message.payload)).and_then(|(entity, change)| {
        let subject = match &entity {
            Entity::App(app) => Some(subjects.app(&app.name)),
            Entity::Job(job) => {
                Subjects::partition_of_job(&message.subject).map(|p| subjects.job(p, &job.app, &job.name))
            }
        };
        if subject.as_deref() != Some(&message.subject) {
            return Err(foreign("its subject names something else"));
        }
        Ok(CatalogEntry { sequence: message.sequence, time: message.time, by: change.by, entity })
    });
    message.unless_foreign(entry)
}

impl Bus {
    /// The app of that name.
    pub async fn app(&self, name: &AppName) -> Result<Option<AppRecord>> {
        Ok(self.app_and_head(name).await?.0)
    }

    /// The app of that name, which is created if there is none. New apps take the partitions in turn.
    pub async fn ensure_app(&self, name: &AppName, installation: Installation, by: &str) -> Result<AppRecord> {
        loop {
            let head = match self.app_and_head(name).await? {
                (Some(app), _) => return Ok(app),
                (None, head) => head,
            };
            let turn = self.reserve(Counter::Apps, 1).await?;
            let app =
                AppRecord { name: name.clone(), partition: (turn % u64::from(installation.partitions)) as Partition };
            self.store_after(self.subjects.app(name), head, catalog::encode(Entity::App(app), by).into()).await?;
        }
    }

    /// What stands under a job's name.
    pub async fn job(&self, app: &AppRecord, name: &JobName) -> Result<JobEntry> {
        let (latest, head) = self.latest(&self.subjects.job(app.partition, &app.name, name)).await?;
        Ok(JobEntry { head, latest })
    }

    /// Every change to a job, oldest first.
    pub async fn job_history(&self, app: &AppRecord, name: &JobName) -> Result<Vec<CatalogEntry>> {
        self.history(&self.subjects.job(app.partition, &app.name, name)).await
    }

    /// Stores a change to a job, and gives its sequence; or `None` if another change came after `head`.
    pub async fn store_job(&self, partition: Partition, job: JobRecord, head: u64, by: &str) -> Result<Option<u64>> {
        let subject = self.subjects.job(partition, &job.app, &job.name);
        self.store_after(subject, head, catalog::encode(Entity::Job(Box::new(job)), by).into()).await
    }

    async fn app_and_head(&self, name: &AppName) -> Result<(Option<AppRecord>, u64)> {
        Ok(match self.latest(&self.subjects.app(name)).await? {
            (Some(CatalogEntry { entity: Entity::App(app), .. }), head) => (Some(app), head),
            (_, head) => (None, head),
        })
    }

    async fn latest(&self, subject: &str) -> Result<(Option<CatalogEntry>, u64)> {
        let Some(newest) = self.last_message(Stream::Catalog, subject).await? else { return Ok((None, 0)) };
        match read_catalog(&self.subjects, &newest)? {
            Some(entry) => Ok((Some(entry), newest.sequence)),
            None => Ok((self.history(subject).await?.pop(), newest.sequence)),
        }
    }

    async fn history(&self, subject: &str) -> Result<Vec<CatalogEntry>> {
        let (mut entries, mut after) = (Vec::new(), 0);
        while let Some(message) = self.next_message(Stream::Catalog, subject, after).await? {
            entries.extend(read_catalog(&self.subjects, &message)?);
            after = message.sequence;
        }
        Ok(entries)
    }
}
