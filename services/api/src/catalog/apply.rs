//! Many edits in one request. They are all checked first, and then stored side by side.

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use cronjet_bus::{JobEntry, Stream, read_catalog};
use cronjet_events::api::{Applied, AppliedJob, ApplyRequest, JobChange, Outlook, ProblemCode};
use cronjet_events::catalog::AppRecord;
use cronjet_events::{AppName, JobId, JobName, JobRef, Timestamp};
use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::task::spawn_blocking;

use super::write::{NO_ID, Position, Transition, Write};
use super::{Catalog, Edit, NEVER_USED, record};
use crate::auth::Caller;
use crate::problem::{Answer, Refusal};
use crate::request::Condition;

/// Enough to keep NATS busy, and few enough that on a slow disk the last is still answered before its time-out.
const IN_FLIGHT: usize = 64;
const SCAN_SILENCE: Duration = Duration::from_secs(5);

/// An edit, and what stood under its name when that was read.
struct Item {
    job: JobRef,
    edit: Edit,
    entry: JobEntry,
}

impl Catalog {
    /// Also says whether the owners have journaled the outcome.
    pub(crate) async fn apply(&self, request: ApplyRequest, caller: Caller) -> Answer<(Applied, bool)> {
        let (apps, dry_run, prune) = (request.apps(), request.dry_run, request.prune);
        let definitions = spawn_blocking(move || request.definitions()).await??;
        let mut edits: Vec<_> = definitions.into_iter().map(|(job, wanted)| (job, Edit::Put(wanted.into()))).collect();

        let mut new_apps = BTreeSet::new();
        for name in apps {
            match self.app(&name).await? {
                Some(app) if prune => edits.extend(self.prunings(&app, &edits).await?),
                Some(_) => {}
                None => drop(new_apps.insert(name)),
            }
        }
        let reads = stream::iter(edits).map(|(job, edit)| self.read_item(job, edit, &new_apps));
        let items: Vec<Item> = reads.buffered(IN_FLIGHT).try_collect().await?;

        let (transitions, confirmed) = if dry_run {
            (items.iter().filter_map(|item| preview(item, caller)).collect(), true)
        } else {
            let stored = self.store_all(items, &new_apps, caller).await.map_err(partly_applied)?;
            let (transitions, positions): (Vec<_>, Vec<_>) = stored.into_iter().unzip();
            let changed = transitions.iter().filter(|each| each.change() != JobChange::Unchanged).count();
            tracing::info!(jobs = transitions.len(), changed, by = caller.name, "applied jobs");
            (transitions, self.confirm(positions).await)
        };
        let jobs = spawn_blocking(|| transitions.into_iter().map(describe).collect()).await?;
        Ok((Applied { dry_run, new_apps: new_apps.into_iter().collect(), jobs }, confirmed))
    }

    async fn read_item(&self, job: JobRef, edit: Edit, new_apps: &BTreeSet<AppName>) -> Answer<Item> {
        let entry = if new_apps.contains(&job.app) { NEVER_USED } else { self.entry(&job).await? };
        Ok(Item { job, edit, entry })
    }

    async fn store_all(
        &self,
        items: Vec<Item>,
        new_apps: &BTreeSet<AppName>,
        caller: Caller,
    ) -> Answer<Vec<(Transition, Position)>> {
        for app in new_apps {
            self.ensure_app(app, caller).await?;
        }
        let needs_id = |item: &Item| record(&item.entry).is_none();
        let mut next_id = self.reserve_ids(items.iter().filter(|item| needs_id(item)).count()).await?;
        let writes = stream::iter(items).map(|item| {
            let new_id = next_id;
            next_id.0 += u32::from(needs_id(&item));
            self.store_item(item, new_id, caller)
        });
        writes.buffered(IN_FLIGHT).try_filter_map(|stored| async { Ok(stored) }).try_collect().await
    }

    /// Gives `None` for a job to prune that somebody else has deleted meanwhile.
    async fn store_item(&self, item: Item, new_id: JobId, caller: Caller) -> Answer<Option<(Transition, Position)>> {
        let write = Write { job: &item.job, edit: &item.edit, condition: &Condition::default(), caller, new_id };
        match self.store(&write, item.entry).await {
            Err(refusal) if refusal.code == ProblemCode::NoSuchJob => Ok(None),
            stored => stored.map(Some),
        }
    }

    /// A delete for each job of `app` that `edits` do not name.
    async fn prunings(&self, app: &AppRecord, edits: &[(JobRef, Edit)]) -> Answer<Vec<(JobRef, Edit)>> {
        let mut names = self.live_names(app).await?;
        let kept: HashSet<_> = edits.iter().filter(|(job, _)| job.app == app.name).map(|(job, _)| &job.name).collect();
        names.retain(|name| !kept.contains(name));
        Ok(names.into_iter().map(|name| (JobRef { app: app.name.clone(), name }, Edit::Delete)).collect())
    }

    async fn live_names(&self, app: &AppRecord) -> Answer<BTreeSet<JobName>> {
        let filter = self.bus.subjects().jobs(app.partition, &app.name);
        let last = self.bus.last_sequence(Stream::Catalog, &filter).await?;
        let mut follower = self.bus.follow(Stream::Catalog, Some(filter), 0);
        let (mut names, mut read) = (BTreeSet::new(), 0);
        while read < last {
            let message = tokio::time::timeout(SCAN_SILENCE, follower.next())
                .await
                .map_err(|_| Refusal::unavailable(format!("NATS did not list the jobs of {}: try again", app.name)))?;
            read = message.sequence;
            match read_catalog(self.bus.subjects(), &message)?.as_ref().and_then(|entry| entry.job()) {
                Some(job) if job.deleted => drop(names.remove(&job.name)),
                Some(job) => drop(names.insert(job.name.clone())),
                None => {}
            }
        }
        Ok(names)
    }
}

fn preview(item: &Item, caller: Caller) -> Option<Transition> {
    let write = Write { job: &item.job, edit: &item.edit, condition: &Condition::default(), caller, new_id: NO_ID };
    write.plan(&item.entry).ok()
}

fn partly_applied(mut refusal: Refusal) -> Refusal {
    refusal.detail.push_str(". Some jobs may have been changed: applying again is safe, and does the rest");
    refusal
}

fn describe(transition: Transition) -> AppliedJob {
    let (change, Transition { before, after }) = (transition.change(), transition);
    AppliedJob {
        change,
        outlook: if after.deleted { Outlook::default() } else { Outlook::new(&after, Timestamp::now()) },
        app: after.app,
        name: after.name,
        version: after.version,
        paused: after.paused.is_some(),
        before: before.filter(|_| matches!(change, JobChange::Updated | JobChange::Deleted)).map(|job| job.spec),
        after: matches!(change, JobChange::Created | JobChange::Updated).then_some(after.spec),
    }
}
