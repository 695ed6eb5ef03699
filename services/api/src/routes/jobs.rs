//! Definitions: one job at a time, or many in an apply.

use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::ETAG;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use cronjet_events::api::{ApplyRequest, Definition, Job, JobChange, JobRevision, Page, PageQuery, PauseRequest};
use cronjet_events::catalog::JobRecord;
use cronjet_events::job::{Invalid, JobSpec};
use cronjet_events::{JobRef, Timestamp, limits};
use serde_json::{Map, Value};

use super::{PAGE_SIZE, Shared, paginate};
use crate::Services;
use crate::auth::Caller;
use crate::catalog::Edit;
use crate::problem::Answer;
use crate::request::{self, APPLY_BYTES, BODY_BYTES, Condition, JobPath, Query};

pub(super) async fn show(State(services): Shared, JobPath(job): JobPath) -> Answer<Response> {
    let (record, _) = services.catalog.job(&job).await?;
    Ok(present(StatusCode::OK, record))
}

pub(super) async fn put(
    State(services): Shared,
    Extension(caller): Extension<Caller>,
    JobPath(job): JobPath,
    condition: Condition,
    body: Body,
) -> Answer<Response> {
    let definition = read_definition(&job, &request::read_body(body, BODY_BYTES).await?)?;
    edit(&services, &job, Edit::Put(definition.into()), condition, caller).await
}

pub(super) async fn delete(
    State(services): Shared,
    Extension(caller): Extension<Caller>,
    JobPath(job): JobPath,
    condition: Condition,
) -> Answer<Response> {
    edit(&services, &job, Edit::Delete, condition, caller).await
}

pub(super) async fn pause(
    State(services): Shared,
    Extension(caller): Extension<Caller>,
    JobPath(job): JobPath,
    condition: Condition,
    body: Body,
) -> Answer<Response> {
    let PauseRequest { reason } = request::read_optional(body).await?;
    if reason.as_ref().is_some_and(|reason| reason.len() > limits::REASON_BYTES || reason.contains('\0')) {
        let rule = format!("must be at most {} bytes, with no NUL", limits::REASON_BYTES);
        return Err(Invalid::new("reason", rule).into());
    }
    edit(&services, &job, Edit::Pause { reason }, condition, caller).await
}

pub(super) async fn resume(
    State(services): Shared,
    Extension(caller): Extension<Caller>,
    JobPath(job): JobPath,
    condition: Condition,
) -> Answer<Response> {
    edit(&services, &job, Edit::Resume, condition, caller).await
}

pub(super) async fn history(
    State(services): Shared,
    JobPath(job): JobPath,
    Query(query): Query<PageQuery>,
) -> Answer<Json<Page<JobRevision>>> {
    let size = request::page_size(query.limit, PAGE_SIZE)?;
    let before = request::parse_cursor(query.cursor.as_deref())?.unwrap_or(u64::MAX);
    let entries = services.catalog.history(&job).await?;
    let (mut revisions, mut previous) = (Vec::new(), None);
    for entry in entries.iter().take_while(|entry| entry.sequence < before) {
        let Some(record) = entry.job() else { continue };
        let revision = JobRevision {
            version: record.version,
            change: JobChange::between(previous.replace(record), record),
            at: entry.time,
            by: entry.by.clone(),
            pause: record.paused.clone(),
            spec: record.spec.clone(),
        };
        revisions.push((entry.sequence, revision));
    }
    revisions.reverse();
    Ok(Json(paginate(revisions, size, |(sequence, _)| sequence.to_string()).map(|(_, revision)| revision)))
}

pub(super) async fn apply(
    State(services): Shared,
    Extension(caller): Extension<Caller>,
    body: Body,
) -> Answer<Response> {
    let body = request::read_body(body, APPLY_BYTES).await?;
    let request: ApplyRequest = tokio::task::spawn_blocking(move || request::parse_object(&body)).await??;
    // In a task of its own, so that a client which hangs up does not leave it half done.
    let (applied, confirmed) = tokio::spawn(async move { services.catalog.apply(request, caller).await }).await??;
    Ok((write_status(confirmed), Json(applied)).into_response())
}

async fn edit(services: &Services, job: &JobRef, edit: Edit, condition: Condition, caller: Caller) -> Answer<Response> {
    let (transition, confirmed) = services.catalog.edit(job, &edit, &condition, caller).await?;
    Ok(present(write_status(confirmed), transition.after))
}

fn write_status(confirmed: bool) -> StatusCode {
    if confirmed { StatusCode::OK } else { StatusCode::ACCEPTED }
}

fn present(status: StatusCode, record: JobRecord) -> Response {
    (status, [(ETAG, format!("\"{}\"", record.version))], Json(Job::new(record, Timestamp::now()))).into_response()
}

/// Reads a job as a file has it, or as `GET` gave it.
fn read_definition(job: &JobRef, body: &[u8]) -> Result<Definition, Invalid> {
    let mut keys: Map<String, Value> = request::parse_object(body)?;
    keys.shift_remove("meta");
    for (key, in_path) in [("app", &*job.app), ("name", &*job.name)] {
        if keys.shift_remove(key).is_some_and(|given| !given.is_null() && given != in_path) {
            return Err(Invalid::new(key, format!("differs from `{in_path}` in the path: leave it out, or mend it")));
        }
    }
    Definition::new(request::decode::<JobSpec>(Value::Object(keys))?)
}
