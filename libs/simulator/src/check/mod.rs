//! The checkers. They share no rule with the engine: each works out for itself, from the evidence, what must hold.

mod accounted;
mod at_most_once;
mod finishes;
mod kept;
mod rebuilds;
mod runs;
mod snapshots;

use std::collections::BTreeSet;
use std::fmt;

use cronjet_bus::Stream;
use cronjet_events::journal::Event;
use cronjet_events::{Outcome, Partition, SkipReason};

use self::runs::Runs;
use crate::cluster::Cluster;
use crate::evidence::{Entry, Evidence, Receipt};
use crate::sights::Sight;

/// A promise that did not hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    /// The promise.
    pub promise: &'static str,
    /// The first thing that was found to break it.
    pub detail: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.promise, self.detail)
    }
}

type Verdict = Result<(), String>;

macro_rules! ensure {
    ($holds:expr, $($detail:tt)+) => {
        if !$holds {
            return Err(format!($($detail)+));
        }
    };
}
use ensure;

/// What the broker still holds of a partition.
struct Remains {
    partition: Partition,
    /// The first message of its journal.
    first: u64,
    /// Its snapshots with their sequences, newest first.
    snapshots: Vec<(u64, Vec<u8>)>,
}

/// `unsettled` is what never came about after the faults had stopped.
pub(crate) fn all(cluster: &Cluster, unsettled: Option<&str>) -> (Vec<Violation>, BTreeSet<Sight>) {
    let (server, evidence) = (cluster.world.server(), cluster.world.evidence());
    let remains = |partition| {
        let first = server.state(Stream::Journal(partition)).expect("a journal").first;
        Remains { partition, first, snapshots: server.snapshots(partition) }
    };
    let (remains, runs): (Vec<_>, _) = ((0..cluster.partitions).map(remains).collect(), Runs::gather(&evidence));
    let verdicts = [
        (
            "no process crashes, spins or writes what cannot be read",
            evidence.crashes.first().cloned().map_or(Ok(()), Err),
        ),
        (
            "after the faults stop, everything finishes",
            unsettled.map_or(Ok(()), |what| Err(format!("waited in vain until {what}"))),
        ),
        ("every occurrence is accounted for", accounted::check(&evidence)),
        ("an attempt starts at most once", at_most_once::check(&evidence, &runs)),
        ("what was acknowledged is kept", kept::check(&evidence, &runs)),
        ("nothing stays running, and what has finished never changes", finishes::check(&evidence, &runs)),
        ("Postgres is disposable", remains.iter().try_for_each(|remains| rebuilds::check(&evidence, &runs, remains))),
        (
            "snapshot and tail fold to the whole journal's state",
            remains.iter().try_for_each(|remains| snapshots::check(&evidence, remains)),
        ),
    ];
    let violations =
        verdicts.into_iter().filter_map(|(promise, verdict)| Some(Violation { promise, detail: verdict.err()? }));
    (violations.collect(), sights(cluster, &evidence, &runs, &remains))
}

fn sights(cluster: &Cluster, evidence: &Evidence, runs: &Runs<'_>, remains: &[Remains]) -> BTreeSet<Sight> {
    let lost = || {
        runs.attempts()
            .filter(|(_, row)| row.is_some_and(|row| row.outcome == Outcome::Lost))
            .map(|(attempt, _)| attempt.id)
    };
    let skipped =
        |reason| evidence.events().any(|event| matches!(event, Event::Skipped(skip) if skip.reason == reason));
    let owners = evidence.events().filter(|event| matches!(event, Event::OwnerChanged(_))).count();
    // A full message, and then an instant that was already due when that one was decided.
    let is_split = |pair: &[Entry]| {
        let was_due = |event: &Event| matches!(event, Event::RunCreated(new) if new.run.schedule.is_some() && new.run.scheduled_at <= pair[0].decided_at);
        pair[0].bytes >= cluster.journals.message_bytes && pair[1].events.iter().any(was_due)
    };
    let seen = [
        (Sight::Takeover, owners > remains.len()),
        (Sight::BurstBeyondOneMessage, evidence.journals.values().flat_map(|journal| journal.windows(2)).any(is_split)),
        (Sight::AttemptLost, lost().next().is_some()),
        (
            Sight::LateResultRefused,
            lost().any(|id| evidence.reports.get(&id).is_some_and(|(_, report)| report.outcome != Outcome::Lost)),
        ),
        (Sight::GrantNeverStarted, runs.attempts().count() > evidence.executions.len()),
        (Sight::InstantsMissed, skipped(SkipReason::Missed)),
        (Sight::InstantsOverBacklog, skipped(SkipReason::Backlog)),
        (Sight::InstantsPaused, skipped(SkipReason::Paused)),
        (Sight::RunStopped, evidence.events().any(|event| matches!(event, Event::RunStopping(_)))),
        (
            Sight::KeyRepeated,
            evidence.receipts.iter().any(|receipt| matches!(receipt, Receipt::Submitted { duplicate: true, .. })),
        ),
        (Sight::JournalTrimmed, remains.iter().any(|remains| remains.first > 1)),
    ];
    seen.into_iter().filter_map(|(sight, seen)| seen.then_some(sight)).chain(evidence.sights.iter().copied()).collect()
}
