//! Stores one edit against whatever else changes the job, and waits for the partition's owner to take it in.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::time::Duration;

use cronjet_bus::{Counter, JobEntry};
use cronjet_events::api::{JobChange, ProblemCode};
use cronjet_events::catalog::JobRecord;
use cronjet_events::command::{self, Action};
use cronjet_events::{JobId, JobRef, Partition, Timestamp};
use futures_util::future::join_all;
use tokio::time::{Instant, timeout};

use super::{Catalog, Edit, record};
use crate::auth::Caller;
use crate::problem::{Answer, Refusal};
use crate::request::Condition;

/// Long enough for another timer node to take over.
const CONFIRM_WITHIN: Duration = Duration::from_secs(5);
const RACE_FOR: Duration = Duration::from_secs(10);
/// Stands in for the id of a job that is not stored yet.
pub(super) const NO_ID: JobId = JobId(0);

/// What an edit makes of a job.
pub(crate) struct Transition {
    pub(crate) before: Option<JobRecord>,
    pub(crate) after: JobRecord,
}

/// Where in CATALOG a job's present state is.
#[derive(Clone, Copy)]
pub(super) struct Position {
    partition: Partition,
    sequence: u64,
}

/// An edit, and all that is needed to try it again.
pub(super) struct Write<'a> {
    pub(super) job: &'a JobRef,
    pub(super) edit: &'a Edit,
    pub(super) condition: &'a Condition,
    pub(super) caller: Caller,
    pub(super) new_id: JobId,
}

impl Transition {
    pub(crate) fn change(&self) -> JobChange {
        JobChange::between(self.before.as_ref(), &self.after)
    }
}

impl Write<'_> {
    pub(super) fn plan(&self, entry: &JobEntry) -> Answer<Transition> {
        let before = record(entry);
        self.condition.check(self.job, before.filter(|job| !job.deleted).map(|job| job.version))?;
        let after = self.edit.apply(self.job, before, self.new_id, Timestamp::now());
        Ok(Transition { before: before.cloned(), after: after.ok_or_else(|| Refusal::no_such_job(self.job))? })
    }
}

impl Catalog {
    /// Makes one edit. Also says whether the owner has journaled the outcome.
    pub(crate) async fn edit(
        &self,
        job: &JobRef,
        edit: &Edit,
        condition: &Condition,
        caller: Caller,
    ) -> Answer<(Transition, bool)> {
        let mut write = Write { job, edit, condition, caller, new_id: NO_ID };
        let entry = self.entry(job).await?;
        // Planning first means that a refused request takes no id and creates no app.
        if write.plan(&entry)?.before.is_none() {
            write.new_id = self.reserve_ids(1).await?;
        }
        let (transition, position) = self.store(&write, entry).await?;
        if transition.change() != JobChange::Unchanged {
            let (change, version) = (transition.change().as_str(), transition.after.version);
            tracing::info!(%job, change, version, by = caller.name, "changed a job");
        }
        Ok((transition, self.confirm([position]).await))
    }

    /// Stores the edit on top of `entry`, or if another change came first, on top of that.
    pub(super) async fn store(&self, write: &Write<'_>, mut entry: JobEntry) -> Answer<(Transition, Position)> {
        let give_up = Instant::now() + RACE_FOR;
        while Instant::now() < give_up {
            let transition = write.plan(&entry)?;
            let partition = self.ensure_app(&write.job.app, write.caller).await?.partition;
            let stored = match &entry.latest {
                Some(latest) if transition.change() == JobChange::Unchanged => Some(latest.sequence),
                _ => self.bus.store_job(partition, transition.after.clone(), entry.head, write.caller.name).await?,
            };
            if let Some(sequence) = stored {
                self.written[usize::from(partition)].fetch_max(sequence, Ordering::Release);
                return Ok((transition, Position { partition, sequence }));
            }
            entry = self.entry(write.job).await?;
        }
        Err(Refusal::unavailable(format!("other requests keep changing {}: try again", write.job)))
    }

    /// Takes `count` ids in a row, and gives the first.
    pub(super) async fn reserve_ids(&self, count: usize) -> Answer<JobId> {
        if count == 0 {
            return Ok(NO_ID);
        }
        let first = self.bus.reserve(Counter::JobIds, count as u64).await?;
        if first.saturating_add(count as u64 - 1) > u64::from(JobId::MAX.0) {
            return Err(Refusal::new(ProblemCode::Internal, "this installation has used up its job ids"));
        }
        Ok(JobId(first as u32))
    }

    /// Whether the owners journal all of `positions` in time.
    pub(super) async fn confirm(&self, positions: impl IntoIterator<Item = Position>) -> bool {
        let mut newest = BTreeMap::new();
        for Position { partition, sequence } in positions {
            newest.entry(partition).and_modify(|known| *known = sequence.max(*known)).or_insert(sequence);
        }
        let syncs = newest.into_iter().map(|(partition, needs)| self.commander.send(partition, needs, Action::Sync));
        let answers = timeout(CONFIRM_WITHIN, join_all(syncs)).await;
        let confirmed = answers.is_ok_and(|all| all.iter().all(|answer| matches!(answer, Ok(command::Answer::Synced))));
        if !confirmed {
            tracing::warn!("a change is stored, but no timer has confirmed it yet");
        }
        confirmed
    }
}
