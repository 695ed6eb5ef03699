//! What is remembered of submits, so that a repeat makes no second run.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use cronjet_events::journal::CommandRef;
use cronjet_events::snapshot::{RememberedCommand, RememberedKey, SnapshotLine};
use cronjet_events::{CommandId, JobId, RunId, Timestamp};

/// How long a key outlives its run.
pub(super) const KEY_MEMORY: Duration = Duration::from_secs(24 * 3600);

type Key = (JobId, Arc<str>);

#[derive(Default)]
pub(crate) struct Memory {
    commands: BTreeMap<(Timestamp, CommandId), RunId>,
    keys: BTreeMap<Key, RunId>,
    /// The keys of finished runs, by when they are forgotten.
    expiry: BTreeSet<(Timestamp, Key)>,
}

impl Memory {
    pub(crate) fn run_of_command(&self, command: CommandRef) -> Option<RunId> {
        self.commands.get(&(command.deadline, command.id)).copied()
    }

    pub(crate) fn run_of_key(&self, job: JobId, key: &Arc<str>) -> Option<RunId> {
        self.keys.get(&(job, key.clone())).copied()
    }

    pub(crate) fn key_count(&self) -> usize {
        self.keys.len()
    }

    pub(super) fn remember_command(&mut self, command: CommandRef, run: RunId) {
        self.commands.insert((command.deadline, command.id), run);
    }

    /// Remembers a key until the given time, or without one for as long as its run is open.
    pub(super) fn remember_key(&mut self, key: Key, run: RunId, until: Option<Timestamp>) {
        self.expiry.extend(until.map(|until| (until, key.clone())));
        self.keys.insert(key, run);
    }

    pub(super) fn forget_before(&mut self, clock: Timestamp) {
        while let Some(command) = self.commands.first_entry().filter(|command| command.key().0 < clock) {
            command.remove();
        }
        while self.expiry.first().is_some_and(|(until, _)| *until < clock) {
            self.expiry.pop_first().and_then(|(_, key)| self.keys.remove(&key));
        }
    }

    /// The keys of open runs are left out: they are in the runs.
    pub(super) fn lines(&self) -> impl Iterator<Item = SnapshotLine> {
        let commands = self.commands.iter().map(|(&(deadline, id), &run)| {
            SnapshotLine::Command(RememberedCommand { command: CommandRef { id, deadline }, run })
        });
        commands.chain(self.expiry.iter().filter_map(|(until, key)| {
            let run = *self.keys.get(key)?;
            Some(SnapshotLine::Key(RememberedKey { job_id: key.0, key: key.1.clone(), run, until: *until }))
        }))
    }
}
