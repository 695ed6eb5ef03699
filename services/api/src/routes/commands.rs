//! What is asked of a partition's owner: submit and cancel.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use cronjet_events::api::{Cancelled, ProblemCode, SubmitRequest, Submitted};
use cronjet_events::command::{self, Action, Receipt, Submit};
use cronjet_events::job::Invalid;
use cronjet_events::{JobRef, RunId};

use super::Shared;
use crate::Services;
use crate::problem::{Answer, Refusal};
use crate::request::{self, JobPath, RunPath};

/// The hot path: once the app is known, the command is its only round trip.
pub(super) async fn submit(
    State(services): Shared,
    JobPath(job): JobPath,
    body: Body,
) -> Answer<(StatusCode, Json<Submitted>)> {
    let request: SubmitRequest = request::read_optional(body).await?;
    request.check()?;
    let Receipt { run, duplicate, open } = send_submit(&services, &job, request).await?;
    let (status, scheduled_at) = open.unzip();
    let submitted = Submitted { id: run, app: job.app, job: job.name, status, scheduled_at, duplicate };
    Ok((if duplicate { StatusCode::OK } else { StatusCode::CREATED }, Json(submitted)))
}

async fn send_submit(services: &Services, job: &JobRef, request: SubmitRequest) -> Answer<Receipt> {
    let partition = services.catalog.app_of(job).await?.partition;
    let action = Action::Submit(Submit {
        app: job.app.clone(),
        job: job.name.clone(),
        params: request.params,
        at: request.at,
        key: request.key.map(Into::into),
    });
    let mut answer =
        services.commander.send(partition, services.catalog.last_written(partition), action.clone()).await?;
    if answer == command::Answer::UnknownJob {
        // Another node may have stored the job a moment ago. The look-up is rare, so its large future is boxed.
        let (_, sequence) = Box::pin(services.catalog.job(job)).await?;
        answer = services.commander.send(partition, sequence, action).await?;
    }
    match answer {
        command::Answer::Submitted(receipt) => Ok(receipt),
        command::Answer::UnknownJob => Err(Refusal::no_such_job(job)),
        other => Err(refusal(other)),
    }
}

pub(super) async fn cancel(State(services): Shared, RunPath(id): RunPath) -> Answer<Json<Cancelled>> {
    // An id that names no partition has no owner to ask.
    services.history.journal_of(id)?;
    match services.commander.send(id.partition(), 0, Action::Cancel(id)).await? {
        command::Answer::Cancelled(status) => {
            tracing::info!(run = %id, %status, "cancelled a run");
            Ok(Json(Cancelled { id, status }))
        }
        command::Answer::NotOpen => Err(why_not_open(&services, id).await),
        other => Err(refusal(other)),
    }
}

/// The owner forgets a run when it finishes, so only history tells that from a run which never was.
async fn why_not_open(services: &Services, id: RunId) -> Refusal {
    match services.history.run(id).await {
        Ok(found) => {
            let status = found.value.run.status;
            let outcome = if status.is_finished() { format!(" ({status})") } else { String::new() };
            Refusal::new(ProblemCode::RunFinished, format!("run {id} has already finished{outcome}"))
        }
        Err(refusal) if refusal.code == ProblemCode::Unavailable => {
            Refusal::unavailable(format!("run {id} has finished or never existed; {}", refusal.detail))
        }
        Err(refusal) => refusal,
    }
}

fn refusal(answer: command::Answer) -> Refusal {
    match answer {
        command::Answer::Invalid(rule) => Invalid::new("", rule).into(),
        command::Answer::Full(cap) => Refusal::new(ProblemCode::Full, cap),
        command::Answer::BadDeadline(clock) => Refusal::unavailable(format!(
            "the command came too late by the timer's clock, which reads {clock}, and an earlier copy may have been \
             carried out: check the machines' clocks"
        )),
        other => Refusal::new(ProblemCode::Internal, format!("the timer gave an answer that does not fit: {other:?}")),
    }
}
