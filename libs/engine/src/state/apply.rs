//! How each event changes the state. Nothing here decides, so no upgrade changes the past.

use std::collections::BTreeSet;
use std::sync::Arc;

use cronjet_events::journal::{Attempt, AttemptEnded, Batch, Event, JobChanged, RunCreated, RunFinished, Skipped};
use cronjet_events::snapshot::{Cursor, JobState, OpenRun};
use cronjet_events::{JobId, RunId, RunStatus, Timestamp};

use super::memory::KEY_MEMORY;
use super::{Job, Run, State};
use crate::definition::Definition;

impl State {
    /// Takes in the events of one journal message.
    pub fn fold(&mut self, mut message: Vec<Event>) {
        // The `batch` line comes first, but is known and takes effect only when the rest has been decided.
        if !message.is_empty() {
            message.rotate_left(1);
        }
        message.into_iter().for_each(|event| self.apply(event));
    }

    pub(crate) fn apply(&mut self, event: Event) {
        match event {
            Event::Batch(batch) => self.close_batch(&batch),
            Event::OwnerChanged(_) => {}
            Event::JobChanged(JobChanged { job, after }) => {
                // A job with no schedule keeps a cursor too, or one that is added again could repeat an instant.
                let (id, cursors) =
                    (job.id, vec![Cursor { at: after, skipped: None }; job.spec.schedules.len().max(1)]);
                self.put_job(JobState { job, cursors });
                self.drop_job_if_done(id);
            }
            Event::Skipped(skipped) => self.skip(skipped),
            Event::RunCreated(created) => self.create_run(created),
            Event::RunQueued(change) => self.set_status(change.run, RunStatus::Queued, change.at),
            Event::AttemptStarted(attempt) => self.start_attempt(attempt),
            Event::AttemptEnded(ended) => self.end_attempt(ended),
            Event::RunStopping(change) => self.set_status(change.run, RunStatus::Stopping, change.at),
            Event::RunFinished(finished) => self.finish_run(&finished),
        }
    }

    fn close_batch(&mut self, batch: &Batch) {
        self.head.covers = batch.covers;
        self.head.clock = self.head.clock.max(batch.at);
        self.memory.forget_before(self.head.clock);
    }

    pub(super) fn put_job(&mut self, JobState { job, cursors }: JobState) {
        self.names.insert((job.app.clone(), job.name.clone()), job.id);
        let (id, definition) = (job.id, Arc::new(Definition::new(job)));
        if let Some(job) = self.jobs.get_mut(&id) {
            (job.definition, job.cursors) = (definition, cursors);
        } else {
            self.jobs
                .insert(id, Job { definition, cursors, unstarted: BTreeSet::new(), backlog: [].into(), started: 0 });
        }
    }

    fn drop_job_if_done(&mut self, id: JobId) {
        let Some(job) = self.jobs.get(&id) else { return };
        let record = &job.definition.record;
        if record.deleted && job.started == 0 && job.unstarted.is_empty() {
            self.names.remove(&(record.app.clone(), record.name.clone()));
            self.jobs.remove(&id);
        }
    }

    fn move_cursor(&mut self, job: JobId, schedule: u16, to: Cursor) {
        if let Some(cursor) = self.jobs.get_mut(&job).and_then(|job| job.cursors.get_mut(usize::from(schedule))) {
            *cursor = to;
        }
    }

    fn note_id(&mut self, id: RunId) {
        self.head.last_id = self.head.last_id.max(id);
    }

    fn skip(&mut self, skipped: Skipped) {
        self.note_id(skipped.id);
        self.move_cursor(
            skipped.job_id,
            skipped.schedule,
            Cursor { at: skipped.last, skipped: Some(Box::new(skipped)) },
        );
    }

    fn create_run(&mut self, RunCreated { run, status, command }: RunCreated) {
        let Some(definition) = self.jobs.get(&run.job_id).map(|job| job.definition.clone()) else { return };
        self.note_id(run.id);
        if let Some(schedule) = run.schedule {
            self.move_cursor(run.job_id, schedule, Cursor { at: run.scheduled_at, skipped: None });
        }
        if let Some(command) = command {
            self.memory.remember_command(command, run.id);
        }
        let queued_at = run.id.time();
        let open = OpenRun { run, status, queued_at, started_at: None, attempts: 0, failure: None, steps: Vec::new() };
        self.put_run(Run { open: Arc::new(open), definition });
    }

    /// Runs must come in the order of their ids.
    pub(super) fn put_run(&mut self, run: Run) {
        let head = &run.open.run;
        let Some(job) = self.jobs.get_mut(&head.job_id) else { return };
        if run.open.started_at.is_some() {
            job.started += 1;
        } else {
            job.unstarted.insert((head.scheduled_at, head.id));
            job.backlog.extend(head.schedule.map(|_| head.id));
        }
        if let Some(key) = &head.key {
            self.memory.remember_key((head.job_id, key.clone()), head.id, None);
        }
        self.shards += run.definition.shards();
        self.params_bytes += params_bytes(&run.open);
        list(&mut self.ahead, &mut self.queued, &run.open, BTreeSet::insert);
        self.runs.insert(head.id, run);
    }

    fn set_status(&mut self, id: RunId, status: RunStatus, at: Timestamp) {
        let Some(run) = self.runs.get_mut(&id) else { return };
        list(&mut self.ahead, &mut self.queued, &run.open, |index, entry| index.remove(&entry));
        let open = Arc::make_mut(&mut run.open);
        open.status = status;
        if status == RunStatus::Queued {
            open.queued_at = at;
        }
        list(&mut self.ahead, &mut self.queued, open, BTreeSet::insert);
    }

    fn start_attempt(&mut self, attempt: Attempt) {
        self.note_id(attempt.id.into());
        self.set_status(attempt.run, RunStatus::Running, attempt.started_at);
        let Some(run) = self.runs.get_mut(&attempt.run) else { return };
        if let (None, Some(job)) = (run.open.started_at, self.jobs.get_mut(&run.open.run.job_id)) {
            leave_line(job, &run.open);
            job.started += 1;
        }
        run.start(attempt);
    }

    fn end_attempt(&mut self, ended: AttemptEnded) {
        self.set_status(ended.run, ended.status, ended.attempt.finished_at);
        if let Some(run) = self.runs.get_mut(&ended.run) {
            run.end(ended);
        }
    }

    fn finish_run(&mut self, finished: &RunFinished) {
        let Some(Run { open, definition }) = self.runs.remove(&finished.run.id) else { return };
        let head = &open.run;
        list(&mut self.ahead, &mut self.queued, &open, |index, entry| index.remove(&entry));
        self.shards -= definition.shards();
        self.params_bytes -= params_bytes(&open);
        if let Some(key) = &head.key {
            self.memory.remember_key((head.job_id, key.clone()), head.id, Some(finished.finished_at + KEY_MEMORY));
        }
        match self.jobs.get_mut(&head.job_id) {
            Some(job) if open.started_at.is_some() => job.started -= 1,
            Some(job) => leave_line(job, &open),
            None => {}
        }
        self.drop_job_if_done(head.job_id);
    }
}

type Index = BTreeSet<(Timestamp, RunId)>;

/// Changes the index, if there is one, that lists runs with the status of `run`.
fn list(
    ahead: &mut Index,
    queued: &mut Index,
    run: &OpenRun,
    change: impl FnOnce(&mut Index, (Timestamp, RunId)) -> bool,
) {
    match run.status {
        RunStatus::Scheduled => change(ahead, (run.run.scheduled_at, run.run.id)),
        RunStatus::Queued => change(queued, (run.queued_at, run.run.id)),
        _ => false,
    };
}

fn leave_line(job: &mut Job, open: &OpenRun) {
    job.unstarted.remove(&(open.run.scheduled_at, open.run.id));
    if let Ok(place) = job.backlog.binary_search(&open.run.id) {
        job.backlog.remove(place);
    }
}

fn params_bytes(open: &OpenRun) -> usize {
    open.run.params.as_ref().map_or(0, |params| params.as_str().len())
}
