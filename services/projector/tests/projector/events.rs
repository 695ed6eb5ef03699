//! Builds journal events about numbered runs of one job.

use cronjet_events::journal::{Attempt, AttemptEnded, AttemptRow, Event, RunCreated, RunFinished, RunHead, Skipped};
use cronjet_events::{AttemptId, JobId, Outcome, ProcessId, RunId, RunStatus, SkipReason, Timestamp};

pub(crate) fn at(second: u64) -> Timestamp {
    Timestamp::from_millis(1_800_000_000_000 + second as i64 * 1000)
}

pub(crate) fn id(run: u64) -> RunId {
    RunId::first_at(at(run))
}

pub(crate) fn head(run: u64) -> RunHead {
    RunHead {
        id: id(run),
        job_id: JobId(1),
        app: "shop".parse().unwrap(),
        job: "sync".parse().unwrap(),
        job_version: 1,
        scheduled_at: at(run),
        schedule: Some(0),
        params: None,
        key: None,
    }
}

pub(crate) fn created(run: u64) -> Event {
    Event::RunCreated(RunCreated { run: head(run), status: RunStatus::Queued, command: None })
}

pub(crate) fn attempt(run: u64, number: u32) -> Attempt {
    Attempt {
        id: AttemptId::from_bits(id(run).get() as u64 + u64::from(number)),
        run: id(run),
        step: 0,
        shard: 0,
        number,
        executor: format!("executor-{number}").parse().unwrap(),
        process: ProcessId::default(),
        claim: 1,
        started_at: at(run + u64::from(number)),
    }
}

pub(crate) fn started(run: u64, number: u32) -> Event {
    Event::AttemptStarted(attempt(run, number))
}

fn attempt_row(run: u64, number: u32, outcome: Outcome) -> AttemptRow {
    let Attempt { id, executor, started_at, .. } = attempt(run, number);
    let finished_at = started_at;
    AttemptRow {
        id,
        step: None,
        shard: 0,
        number,
        executor,
        started_at,
        finished_at,
        outcome,
        result: None,
        error: None,
    }
}

pub(crate) fn lost(run: u64, number: u32) -> Event {
    let attempt = attempt_row(run, number, Outcome::Lost);
    Event::AttemptEnded(AttemptEnded { run: id(run), status: RunStatus::Queued, attempt, again: true })
}

pub(crate) fn success(run: u64, attempts: u32) -> RunFinished {
    RunFinished {
        run: head(run),
        status: RunStatus::Succeeded,
        started_at: Some(at(run + 1)),
        finished_at: at(run + 9),
        attempts,
        error: None,
        last_attempt: Some(attempt_row(run, attempts, Outcome::Succeeded)),
    }
}

pub(crate) fn succeeded(run: u64) -> Event {
    Event::RunFinished(success(run, 1))
}

pub(crate) fn whole_run(run: u64) -> [Event; 3] {
    [created(run), started(run, 1), succeeded(run)]
}

pub(crate) fn skip(record: u64, count: u64) -> Skipped {
    let RunHead { id, job_id, app, job, job_version, .. } = head(record);
    let (first, last) = (at(record), at(record + count - 1));
    Skipped { id, job_id, app, job, job_version, schedule: 0, reason: SkipReason::Paused, first, last, count }
}
