//! Promise 5: the projector's own fold of what the streams still hold gives all their history and the true open runs.
//!
//! No simulation has a Postgres at all, so every one also shows that firing never waits for it.

use std::collections::BTreeMap;

use cronjet_bus::Snapshot;
use cronjet_events::journal::Event;
use cronjet_events::{RunId, RunStatus};
use cronjet_store::Changes;

use super::runs::{Runs, Story};
use super::{Remains, Verdict, ensure};
use crate::evidence::Evidence;

/// A commit after every so many messages, so that runs span batches.
const BATCH: usize = 7;

/// Postgres's tables: each open run's status and attempts, and each finished run's status.
#[derive(Debug, Default, PartialEq)]
struct Tables {
    open: BTreeMap<RunId, (RunStatus, u32)>,
    history: BTreeMap<RunId, RunStatus>,
}

pub(super) fn check(evidence: &Evidence, runs: &Runs<'_>, remains: &Remains) -> Verdict {
    let (partition, first) = (remains.partition, remains.first.max(1) as usize);
    let (mut tables, mut covered) = (Tables::default(), 0);
    if let Some((sequence, payload)) = remains.snapshots.first().filter(|_| first > 1).cloned() {
        tables.commit(
            cronjet_projector::read_snapshot(partition, &Snapshot { sequence, payload })
                .map_err(|error| error.to_string())?,
        )?;
        covered = sequence as usize;
    }
    let journal = evidence.journals.get(&partition).map_or(&[][..], Vec::as_slice);
    let mut batch = Changes::default();
    for (sequence, entry) in (1..).zip(journal).skip(first - 1) {
        cronjet_projector::fold_journal(&mut batch, partition, entry.events.clone(), sequence <= covered);
        if sequence % BATCH == 0 || sequence == journal.len() {
            tables.commit(std::mem::take(&mut batch))?;
        }
        // Once in the middle, while runs are open, and once at the end.
        let middle = covered.max(first + (journal.len() - first) / 2).next_multiple_of(BATCH);
        if sequence == middle || sequence == journal.len() {
            let own = runs.0.iter().filter(|(id, _)| id.partition() == partition);
            let truth = own.fold(Tables::default(), |truth, (id, story)| truth.with(*id, story, first, sequence));
            ensure!(tables == truth, "at message {sequence} of partition {partition} it has {tables:?}, not {truth:?}");
        }
    }
    Ok(())
}

impl Tables {
    fn commit(&mut self, changes: Changes) -> Verdict {
        self.open
            .extend(changes.opened.into_iter().map(|(id, run)| (id, (run.progress.status, run.progress.attempts))));
        for (id, progress) in changes.progressed {
            let row = self.open.get_mut(&id).ok_or_else(|| format!("it changes the run {id}, which has no row"))?;
            *row = (progress.status, row.1 + progress.attempts);
        }
        changes.closed.iter().for_each(|id| _ = self.open.remove(id));
        for row in changes.finished {
            ensure!(self.history.insert(row.run.id, row.status).is_none(), "it stores the run {} twice", row.run.id);
        }
        Ok(())
    }

    /// Adds the row that a run should have after the message `through`, in a journal that starts at `first`.
    fn with(mut self, id: RunId, story: &Story<'_>, first: usize, through: usize) -> Self {
        let mut row = None;
        for (sequence, event) in story.events.iter().take_while(|(sequence, _)| *sequence <= through) {
            let attempts = row.map_or(0, |(_, attempts)| attempts);
            row = match event {
                Event::RunCreated(created) => Some((created.status, 0)),
                Event::RunQueued(_) => Some((RunStatus::Queued, attempts)),
                Event::AttemptStarted(_) => Some((RunStatus::Running, attempts + 1)),
                Event::AttemptEnded(ended) => Some((ended.status, attempts)),
                Event::RunStopping(_) => Some((RunStatus::Stopping, attempts)),
                Event::RunFinished(finished) => {
                    self.history.extend((*sequence >= first).then_some((id, finished.status)));
                    None
                }
                _ => row,
            };
        }
        self.open.extend(row.map(|row| (id, row)));
        self
    }
}
