//! The words and colours for jobs and runs.

use anstyle::Style;
use cronjet_events::api::{JobChange, Outlook, Run, Status};
use cronjet_events::job::{CommandLine, JobSpec, ScheduleSpec};
use cronjet_events::{AppName, HandlerName, QueueName, RunStatus, SkipReason, Timestamp, nearest};

use crate::output::{ACTIVE, BAD, FAINT, GOOD, NOTABLE, count, time};

pub(super) fn status_style(status: RunStatus) -> Style {
    match status {
        RunStatus::Succeeded => GOOD,
        RunStatus::Failed | RunStatus::TimedOut | RunStatus::Expired => BAD,
        RunStatus::Running | RunStatus::Stopping => ACTIVE,
        RunStatus::Cancelled | RunStatus::Skipped => NOTABLE,
        RunStatus::Scheduled | RunStatus::Queued => FAINT,
    }
}

pub(super) fn change_style(change: JobChange) -> Style {
    match change {
        JobChange::Created | JobChange::Resumed => GOOD,
        JobChange::Updated | JobChange::Paused => NOTABLE,
        JobChange::Deleted => BAD,
        JobChange::Unchanged => FAINT,
    }
}

/// How long the run took, or has taken so far.
pub(super) fn duration(run: &Run, now: Timestamp) -> Option<String> {
    Some(time::rough(run.finished_at.unwrap_or(now).since(run.started_at?)))
}

/// How late a run started, if that is worth a remark.
pub(super) fn lateness(run: &Run) -> Option<String> {
    let started_at = run.started_at.filter(|_| run.late)?;
    Some(format!("started {} late", time::rough(started_at.since(run.scheduled_at))))
}

/// Why a run did not succeed, or why instants became none.
pub(super) fn cause(run: &Run) -> Option<String> {
    let Some(skip) = &run.skip else { return run.error.clone() };
    let reason = match skip.reason {
        SkipReason::Paused => "the job was paused",
        SkipReason::Backlog => "the job's backlog was full",
        SkipReason::Missed => "no timer was there in time",
    };
    Some(format!("{}: {reason}", count(skip.count, "fire")))
}

pub(super) fn schedules(spec: &JobSpec) -> String {
    let describe = |schedule: &ScheduleSpec| {
        let words = [
            schedule.cron.clone(),
            schedule.zone.as_ref().map(|zone| format!("({zone})")),
            schedule.every.map(|period| format!("every {period}")),
            schedule.at.map(|instant| format!("at {instant}")),
        ];
        words.into_iter().flatten().collect::<Vec<_>>().join(" ")
    };
    if spec.schedules.is_empty() {
        "by hand".into()
    } else {
        spec.schedules.iter().map(describe).collect::<Vec<_>>().join("; ")
    }
}

/// What the job runs.
pub(super) fn work(spec: &JobSpec) -> String {
    let Some(run) = &spec.run else { return count(spec.steps.len() as u64, "step") };
    match &run.command {
        Some(CommandLine::Arguments(words)) => words.join(" "),
        Some(CommandLine::Shell(line)) => line.clone(),
        None => run.handler().to_string(),
    }
}

/// The coming fires, in one phrase.
pub(super) fn next_fires(outlook: &Outlook, now: Timestamp) -> Option<String> {
    let (first, later) = outlook.next_fires.split_first()?;
    let later: String = later.iter().map(|fire| format!(", {fire}")).collect();
    Some(format!("next {}: {first}{later}", time::relative(*first, now)))
}

/// What to do if nothing is there to take the app's runs.
pub(super) fn missing_executor(status: &Status, app: &AppName) -> Option<String> {
    (status.nats.reachable && status.executors.iter().all(|executor| executor.app != *app)).then(|| {
        format!(
            "the app {app} has no live executor, so its runs wait: \
             start its worker, or `cronjet executor --app {app} --allow command`"
        )
    })
}

/// What to do if none of the app's executors can take what needs `handler` on `queue`.
pub(super) fn missing_handler(
    status: &Status,
    app: &AppName,
    queue: &QueueName,
    handler: &HandlerName,
) -> Option<String> {
    let serving = status.executors.iter().filter(|executor| executor.app == *app && executor.queue == *queue);
    let known: Vec<&str> = serving.flat_map(|executor| &executor.handlers).map(|name| &**name).collect();
    (status.nats.reachable && !known.contains(&&**handler)).then(|| {
        let hint = nearest(handler, known).map(|name| format!("; did you mean `{name}`?")).unwrap_or_default();
        format!("no live executor of {app} has the handler `{handler}` on the queue {queue}, so such runs wait{hint}")
    })
}
