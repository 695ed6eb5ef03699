//! All that the checkers go by: every message that was ever stored, and what handlers and clients saw for themselves.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use cronjet_bus::{Stored, Stream};
use cronjet_events::catalog::{self, Entity, JobRecord};
use cronjet_events::journal::{self, Event};
use cronjet_events::lines::StoredError;
use cronjet_events::work::{Grant, Report, ReportLine};
use cronjet_events::{AttemptId, JobId, Partition, RunId, Timestamp, lines};

use crate::process::Process;
use crate::sights::Sight;
use crate::world::World;

#[derive(Default)]
pub(crate) struct Evidence {
    /// Whole, whatever was trimmed. The first entry has the sequence 1.
    pub(crate) journals: BTreeMap<Partition, Vec<Entry>>,
    pub(crate) changes: Vec<Change>,
    /// The first report of each attempt, and when it was stored.
    pub(crate) reports: BTreeMap<AttemptId, (Duration, Report)>,
    /// Every snapshot that was stored, with its name.
    pub(crate) snapshots: Vec<(String, Vec<u8>)>,
    pub(crate) executions: Vec<Execution>,
    pub(crate) receipts: Vec<Receipt>,
    /// The runs that a user tried to cancel, whatever came of it.
    pub(crate) cancels: BTreeSet<RunId>,
    pub(crate) crashes: Vec<String>,
    pub(crate) sights: BTreeSet<Sight>,
    pub(crate) open_runs: i64,
}

/// A message of a journal.
pub(crate) struct Entry {
    pub(crate) bytes: usize,
    /// See [`World::furthest_wall`], when it was stored.
    pub(crate) furthest_wall: Timestamp,
    /// When its owner decided it, by that owner's clock.
    pub(crate) decided_at: Timestamp,
    pub(crate) events: Vec<Event>,
}

/// A message of the catalog.
pub(crate) struct Change {
    pub(crate) sequence: u64,
    pub(crate) at: Timestamp,
    pub(crate) job: JobRecord,
}

/// A handler's own record of one call.
pub(crate) struct Execution {
    pub(crate) grant: Grant,
    pub(crate) process: Process,
    pub(crate) began: Duration,
    /// How many messages its journal had by then.
    pub(crate) journaled: usize,
    pub(crate) ended: Option<Duration>,
    /// Whether it succeeded, if it returned before anybody asked it to stop.
    pub(crate) undisturbed: Option<bool>,
}

/// What a client was told had been done.
pub(crate) enum Receipt {
    /// `tag` is in the parameters of the run that it asked for.
    Submitted {
        tag: u64,
        job: JobId,
        key: Option<Arc<str>>,
        run: RunId,
        duplicate: bool,
    },
    /// The journal had `journaled` messages when the client heard.
    Edited {
        sequence: u64,
        partition: Partition,
        journaled: usize,
    },
    Cancelled {
        run: RunId,
        journaled: usize,
    },
}

impl Execution {
    pub(crate) fn end(&self) -> Duration {
        self.ended.into_iter().chain(self.process.died()).min().unwrap_or(Duration::MAX)
    }

    /// A frozen process cannot keep time, and nothing is promised of what it does at the moment that it wakes.
    pub(crate) fn was_frozen(&self) -> bool {
        self.process.was_frozen(self.began, self.end())
    }
}

impl Evidence {
    pub(crate) fn see(&mut self, sight: Sight) {
        self.sights.insert(sight);
    }

    pub(crate) fn journaled(&self, partition: Partition) -> usize {
        self.journals.get(&partition).map_or(0, Vec::len)
    }

    pub(crate) fn events(&self) -> impl Iterator<Item = &Event> {
        self.journals.values().flatten().flat_map(|entry| &entry.events)
    }

    pub(crate) fn note_refused(&mut self, stream: Stream) {
        if matches!(stream, Stream::Journal(_)) {
            self.see(Sight::AppendRefused);
        }
    }

    pub(crate) fn note_stored(&mut self, stream: Stream, message: Stored, world: &World) {
        if stream != Stream::Leases {
            tracing::debug!(
                "{} #{}\n{}",
                message.subject,
                message.sequence,
                String::from_utf8_lossy(&message.payload).trim_end()
            );
        }
        if let Err(cause) = self.read(stream, &message, world) {
            self.crashes.push(format!("message {} on {} cannot be read: {cause}", message.sequence, message.subject));
        }
    }

    fn read(&mut self, stream: Stream, message: &Stored, world: &World) -> Result<(), StoredError> {
        match stream {
            Stream::Journal(partition) => self.note_journal(partition, message, world.furthest_wall())?,
            Stream::Catalog => {
                if let (Entity::Job(job), _) = catalog::decode(&message.payload)? {
                    self.changes.push(Change { sequence: message.sequence, at: message.time, job: *job });
                }
            }
            Stream::Reports => {
                for line in lines::read(&message.payload) {
                    let ReportLine::Result(report) = line?;
                    self.reports.entry(report.attempt).or_insert((world.elapsed(), report));
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn note_journal(
        &mut self,
        partition: Partition,
        message: &Stored,
        furthest_wall: Timestamp,
    ) -> Result<(), StoredError> {
        let events = journal::decode(&message.payload)?;
        let Some(Event::Batch(batch)) = events.first() else { unreachable!("it would not have been decoded") };
        for event in &events {
            self.open_runs +=
                i64::from(matches!(event, Event::RunCreated(_))) - i64::from(matches!(event, Event::RunFinished(_)));
        }
        let entry = Entry { bytes: message.payload.len(), furthest_wall, decided_at: batch.at, events };
        self.journals.entry(partition).or_default().push(entry);
        Ok(())
    }
}
