//! All that the journal says about a partition, and the indexes that follow from it alone.

mod apply;
mod memory;
mod run;
mod snapshot;

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use cronjet_events::job::Overlap;
use cronjet_events::journal::Positions;
use cronjet_events::snapshot::{Cursor, SnapshotHead};
use cronjet_events::work::Offer;
use cronjet_events::{AppName, JobId, JobName, RunId, RunStatus, Timestamp};
pub(crate) use run::{Run, Tally, status_after};
use rustc_hash::FxHashMap;
pub use snapshot::Capture;

use self::memory::Memory;
use crate::definition::Definition;

/// What a partition's journal folds to.
#[derive(Default)]
pub struct State {
    pub(crate) head: SnapshotHead,
    pub(crate) jobs: FxHashMap<JobId, Job>,
    pub(crate) names: FxHashMap<(AppName, JobName), JobId>,
    pub(crate) runs: FxHashMap<RunId, Run>,
    pub(crate) memory: Memory,
    /// The `scheduled` runs, by their instant.
    pub(crate) ahead: BTreeSet<(Timestamp, RunId)>,
    /// The `queued` runs, by when they became so.
    pub(crate) queued: BTreeSet<(Timestamp, RunId)>,
    /// How many shards the open runs have.
    pub(crate) shards: usize,
    /// The size of the open runs' submitted parameters.
    pub(crate) params_bytes: usize,
}

/// A job. A deleted one stays until its last run has finished.
pub(crate) struct Job {
    pub(crate) definition: Arc<Definition>,
    pub(crate) cursors: Vec<Cursor>,
    /// Its open runs that have had no attempt, in the order of their instants.
    pub(crate) unstarted: BTreeSet<(Timestamp, RunId)>,
    /// Those of them that a schedule made, oldest first.
    pub(crate) backlog: VecDeque<RunId>,
    /// How many of its open runs have had an attempt.
    pub(crate) started: u32,
}

impl Job {
    /// The unstarted run that `overlap: queue` lets start now.
    pub(crate) fn next_in_line(&self) -> Option<RunId> {
        self.unstarted.first().filter(|_| self.started == 0).map(|(_, run)| *run)
    }
}

impl State {
    /// How far the journal has dealt with the partition's input.
    pub fn covers(&self) -> Positions {
        self.head.covers
    }

    /// Whether `run` may start attempts, as far as its status and its job's `overlap` go.
    pub(crate) fn admits(&self, run: &Run) -> bool {
        let in_turn = || {
            let job = &self.jobs[&run.open.run.job_id];
            job.definition.overlap() == Overlap::Allow || job.next_in_line() == Some(run.open.run.id)
        };
        matches!(run.open.status, RunStatus::Queued | RunStatus::Running)
            && (run.open.started_at.is_some() || in_turn())
    }

    /// The run, if the attempt that `offer` names may start now.
    pub(crate) fn startable(&self, offer: Offer) -> Option<&Run> {
        self.runs.get(&offer.run).filter(|run| run.awaits(offer) && self.admits(run))
    }
}
