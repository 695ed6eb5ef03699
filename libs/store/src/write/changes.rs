use std::collections::HashMap;

use cronjet_events::catalog::AppRecord;
use cronjet_events::journal::{AttemptEnded, RunFinished, RunHead, Skipped};
use cronjet_events::{AppName, ExecutorName, JobRef, Partition, RunId, RunStatus, Timestamp};
use rustc_hash::FxHashMap;

use crate::{Gap, JobRow, Position};

/// What one transaction writes. A run is in at most one of `opened`, `progressed` and `closed`.
#[derive(Debug, Default)]
pub struct Changes {
    /// Where these changes leave each stream that they come from, by its name.
    pub positions: HashMap<String, Position>,
    /// Gaps to record, unless they are empty. Either way, the stored open runs of their partitions are removed first.
    pub gaps: Vec<Gap>,
    /// New apps.
    pub apps: HashMap<AppName, AppRecord>,
    /// New, changed and deleted jobs.
    pub jobs: HashMap<JobRef, JobRow>,
    /// Open runs that are not stored yet.
    pub opened: FxHashMap<RunId, OpenedRun>,
    /// What has happened to stored open runs.
    pub progressed: FxHashMap<RunId, Progress>,
    /// Stored open runs to remove.
    pub closed: Vec<RunId>,
    /// New history.
    pub finished: Vec<RunFinished>,
    /// Attempts that ended without ending their run.
    pub attempts: Vec<AttemptEnded>,
    /// New and extended skip records. A stored range never shrinks.
    pub skips: FxHashMap<RunId, Skipped>,
    /// New entries of the log index.
    pub logs: Vec<LogMention>,
}

/// An open run's whole row.
#[derive(Clone, Debug, PartialEq)]
pub struct OpenedRun {
    /// Whose journal it is in.
    pub partition: Partition,
    /// What was frozen at its creation.
    pub head: RunHead,
    /// All that has happened to it.
    pub progress: Progress,
}

/// What has happened to an open run since its row was last written.
#[derive(Clone, Debug, PartialEq)]
pub struct Progress {
    /// Where it stands now.
    pub status: RunStatus,
    /// How many further attempts were started.
    pub attempts: u32,
    /// When the first of those was granted.
    pub started_at: Option<Timestamp>,
    /// The executor of the last of those.
    pub executor: Option<ExecutorName>,
}

impl Progress {
    /// A change of status, and nothing else.
    pub fn to(status: RunStatus) -> Self {
        Self { status, attempts: 0, started_at: None, executor: None }
    }
}

/// Says that a message of LOGS holds chunks of a run.
#[derive(Clone, Debug, PartialEq)]
pub struct LogMention {
    /// The run that the chunks name.
    pub run: RunId,
    /// The message.
    pub sequence: u64,
    /// The app that its subject names.
    pub app: AppName,
}
