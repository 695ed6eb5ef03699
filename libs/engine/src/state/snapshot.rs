use std::collections::BTreeMap;
use std::sync::Arc;

use cronjet_events::lines::{self, FORMAT, StoredError};
use cronjet_events::snapshot::{self, JobState, SnapshotHead, SnapshotLine};

use super::{Run, State};
use crate::definition::Definition;

/// The state at one moment. Taking it shares rather than copies, so that the slow part can go to another thread.
pub struct Capture {
    head: SnapshotHead,
    jobs: Vec<JobState>,
    runs: Vec<Run>,
    memory: Vec<SnapshotLine>,
}

impl Capture {
    /// The snapshot. Equal states give equal bytes.
    pub fn encode(mut self) -> Vec<u8> {
        self.jobs.sort_unstable_by_key(|state| state.job.id);
        self.runs.sort_unstable_by_key(|run| run.open.run.id);
        let mut earlier_versions = BTreeMap::new();
        for record in self.runs.iter().map(|run| &run.definition.record) {
            let current = self.jobs.binary_search_by_key(&record.id, |state| state.job.id);
            if !current.is_ok_and(|index| self.jobs[index].job.version == record.version) {
                // Runs of one version may have seen it paused or not, which is nothing to them.
                let bare = || {
                    Arc::new(cronjet_events::catalog::JobRecord { paused: None, deleted: false, ..(**record).clone() })
                };
                earlier_versions.entry((record.id, record.version)).or_insert_with(bare);
            }
        }
        let lines = [SnapshotLine::Head(SnapshotHead { format: FORMAT, ..self.head })]
            .into_iter()
            .chain(self.jobs.into_iter().map(SnapshotLine::Job))
            .chain(earlier_versions.into_values().map(SnapshotLine::Version))
            .chain(self.runs.into_iter().map(|run| SnapshotLine::Run(run.open)))
            .chain(self.memory);
        let mut payload = Vec::new();
        lines.for_each(|line| lines::write(&mut payload, &line));
        payload
    }
}

impl State {
    /// Begins a snapshot.
    pub fn capture(&self) -> Capture {
        let jobs =
            self.jobs.values().map(|job| JobState { job: job.definition.record.clone(), cursors: job.cursors.clone() });
        Capture {
            head: self.head.clone(),
            jobs: jobs.collect(),
            runs: self.runs.values().cloned().collect(),
            memory: self.memory.lines().collect(),
        }
    }

    /// The state that a snapshot holds.
    pub fn restore(payload: &[u8]) -> Result<Self, StoredError> {
        let mut state = Self::default();
        let mut earlier_versions = BTreeMap::new();
        for line in snapshot::decode(payload)? {
            match line? {
                SnapshotLine::Head(head) => state.head = head,
                SnapshotLine::Job(job) => state.put_job(job),
                SnapshotLine::Version(job) => {
                    drop(earlier_versions.insert((job.id, job.version), Arc::new(Definition::new(job))))
                }
                SnapshotLine::Run(open) => {
                    let earlier = earlier_versions.get(&(open.run.job_id, open.run.job_version));
                    let definition = earlier.or_else(|| Some(&state.jobs.get(&open.run.job_id)?.definition)).cloned();
                    let orphan = || StoredError::Foreign(format!("its run {} has no job", open.run.id));
                    state.put_run(Run { definition: definition.ok_or_else(orphan)?, open });
                }
                SnapshotLine::Command(line) => state.memory.remember_command(line.command, line.run),
                SnapshotLine::Key(line) => {
                    state.memory.remember_key((line.job_id, line.key), line.run, Some(line.until))
                }
            }
        }
        Ok(state)
    }
}
