//! What each message means for the read models.

use cronjet_bus::{CatalogEntry, Stored};
use cronjet_events::catalog::Entity;
use cronjet_events::journal::Event;
use cronjet_events::log::LogLine;
use cronjet_events::{JobRef, Partition, RunId, RunStatus, Subjects, lines};
use cronjet_store::{Changes, JobRow, LogMention, OpenedRun, Progress};

pub(crate) fn catalog(changes: &mut Changes, entry: CatalogEntry) {
    match entry.entity {
        Entity::App(app) => _ = changes.apps.insert(app.name.clone(), app),
        Entity::Job(job) => {
            let name = JobRef { app: job.app.clone(), name: job.name.clone() };
            changes.jobs.insert(name, JobRow { record: *job, changed_at: entry.time, changed_by: entry.by });
        }
    }
}

pub(crate) fn logs(changes: &mut Changes, message: &Stored) {
    let Some(app) = Subjects::app_of(&message.subject) else {
        return tracing::warn!(subject = %message.subject, message.sequence, "passing over logs of no app");
    };
    let (mut runs, mut fault) = (Vec::new(), None);
    for line in lines::read(&message.payload) {
        match line {
            Ok(LogLine::Chunk(chunk)) => runs.push(chunk.run),
            Err(cause) => fault = fault.or(Some(cause)),
        }
    }
    if let Some(cause) = fault {
        tracing::warn!(subject = %message.subject, message.sequence, %cause, "passing over lines of logs");
    }
    runs.sort_unstable();
    runs.dedup();
    changes.logs.extend(runs.into_iter().map(|run| LogMention { run, sequence: message.sequence, app: app.clone() }));
}

/// Folds the events of one journal message into `batch`.
///
/// A message that is `covered_by_snapshot` adds only to history, because the snapshot has already given the open runs.
pub fn fold_journal(batch: &mut Changes, partition: Partition, events: Vec<Event>, covered_by_snapshot: bool) {
    for next in events {
        if covered_by_snapshot { history(batch, next) } else { event(batch, partition, next) }
    }
}

fn event(changes: &mut Changes, partition: Partition, event: Event) {
    match event {
        Event::RunCreated(created) => {
            let run = OpenedRun { partition, head: created.run, progress: Progress::to(created.status) };
            changes.opened.insert(run.head.id, run);
            return;
        }
        Event::RunQueued(queued) => _ = set_status(changes, queued.run, RunStatus::Queued),
        Event::RunStopping(stopping) => _ = set_status(changes, stopping.run, RunStatus::Stopping),
        Event::AttemptStarted(attempt) => {
            let progress = set_status(changes, attempt.run, RunStatus::Running);
            progress.attempts += 1;
            progress.started_at.get_or_insert(attempt.started_at);
            progress.executor = Some(attempt.executor);
            return;
        }
        Event::AttemptEnded(ref ended) => _ = set_status(changes, ended.run, ended.status),
        Event::RunFinished(ref finished) => close(changes, finished.run.id),
        Event::Batch(_) | Event::OwnerChanged(_) | Event::JobChanged(_) | Event::Skipped(_) => {}
    }
    history(changes, event);
}

/// Takes only what an event adds to history, and leaves the open runs alone.
fn history(changes: &mut Changes, event: Event) {
    match event {
        Event::RunFinished(finished) => changes.finished.push(finished),
        Event::AttemptEnded(ended) => changes.attempts.push(ended),
        Event::Skipped(skipped) => _ = changes.skips.insert(skipped.id, skipped),
        _ => {}
    }
}

fn set_status(changes: &mut Changes, run: RunId, status: RunStatus) -> &mut Progress {
    let progress = match changes.opened.get_mut(&run) {
        Some(opened) => &mut opened.progress,
        None => changes.progressed.entry(run).or_insert(Progress::to(status)),
    };
    progress.status = status;
    progress
}

/// A run that opened in this batch leaves no trace among the open runs.
fn close(changes: &mut Changes, run: RunId) {
    if changes.opened.remove(&run).is_none() {
        changes.progressed.remove(&run);
        changes.closed.push(run);
    }
}
