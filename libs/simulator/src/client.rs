//! Does what the API does for its users, and keeps what it was told.

use std::sync::Arc;
use std::time::Duration;

use cronjet_bus::{Bus, Commander};
use cronjet_events::catalog::{AppRecord, JobRecord, Pause};
use cronjet_events::command::{Action, Answer, Submit};
use cronjet_events::job::JobSpec;
use cronjet_events::{JobId, JobName, Json, RunId, Timestamp};
use serde_json::json;
use tokio::time::sleep;

use crate::evidence::Receipt;
use crate::process::Process;
use crate::sights::Sight;
use crate::world::World;

/// A job's identity.
#[derive(Clone)]
pub(crate) struct Target {
    pub(crate) id: JobId,
    pub(crate) app: AppRecord,
    pub(crate) name: JobName,
}

#[derive(Clone)]
pub(crate) enum Edit {
    Define(Box<JobSpec>),
    /// With a reason, which makes it a change even to a job that is paused.
    Pause(Option<&'static str>),
    Resume,
    Delete,
}

#[derive(Clone)]
pub(crate) struct Client {
    world: Arc<World>,
    bus: Bus,
    commander: Commander,
}

impl Client {
    pub(crate) async fn start(process: &Process) -> Self {
        let bus = process.bus(None);
        Self { world: process.world().clone(), commander: Commander::start(&bus).await.expect("a subscription"), bus }
    }

    /// Tries once, and gives `Some` if the owner confirmed the change.
    pub(crate) async fn edit(&self, target: &Target, edit: &Edit) -> Option<()> {
        let (entry, partition) = (self.bus.job(&target.app, &target.name).await.ok()?, target.app.partition);
        let old = entry.latest.as_ref().and_then(|latest| latest.job());
        let new = match (edit, old.cloned()) {
            (Edit::Define(spec), _) => JobRecord {
                id: target.id,
                app: target.app.name.clone(),
                name: target.name.clone(),
                version: old.map_or(1, |old| old.version + 1),
                spec: (**spec).clone(),
                paused: old.and_then(|old| old.paused.clone()),
                deleted: false,
            },
            (Edit::Pause(reason), Some(old)) => {
                JobRecord { paused: Some(Pause { since: Timestamp::EPOCH, reason: reason.map(Into::into) }), ..old }
            }
            (Edit::Resume, Some(old)) => JobRecord { paused: None, ..old },
            (Edit::Delete, Some(old)) => JobRecord { deleted: true, ..old },
            (_, None) => return Some(()),
        };
        let sequence = if old == Some(&new) {
            Some(entry.head)
        } else {
            self.bus.store_job(partition, new, entry.head, "client").await.ok()?
        };
        let Some(sequence) = sequence else {
            self.world.evidence().see(Sight::EditLostRace);
            return None;
        };
        (self.commander.send(partition, sequence, Action::Sync).await.ok()? == Answer::Synced).then(|| {
            let mut evidence = self.world.evidence();
            let journaled = evidence.journaled(partition);
            evidence.receipts.push(Receipt::Edited { sequence, partition, journaled });
        })
    }

    pub(crate) async fn insist(&self, target: &Target, edit: Edit) {
        while self.edit(target, &edit).await.is_none() {
            sleep(Duration::from_millis(200)).await;
        }
    }

    pub(crate) async fn submit(&self, target: &Target) {
        let dice = &self.world.dice;
        let (tag, key) = (dice.number(0..=u64::MAX), dice.percent(40).then(|| Arc::from(dice.pick(&["a", "b"]))));
        let at = dice.percent(20).then(|| self.world.wall() + dice.millis(0..=3000));
        let params = Json::encode(&json!({"tag": tag})).ok();
        let submit = Submit { app: target.app.name.clone(), job: target.name.clone(), params, at, key: key.clone() };
        if let Ok(Answer::Submitted(receipt)) =
            self.commander.send(target.app.partition, 0, Action::Submit(submit)).await
        {
            let (run, duplicate) = (receipt.run, receipt.duplicate);
            self.world.evidence().receipts.push(Receipt::Submitted { tag, job: target.id, key, run, duplicate });
        }
    }

    pub(crate) async fn cancel(&self, run: RunId) {
        self.world.evidence().cancels.insert(run);
        if let Ok(Answer::Cancelled(_)) = self.commander.send(run.partition(), 0, Action::Cancel(run)).await {
            let mut evidence = self.world.evidence();
            let journaled = evidence.journaled(run.partition());
            evidence.receipts.push(Receipt::Cancelled { run, journaled });
        }
    }
}
