//! The table of routes.

mod commands;
mod health;
mod jobs;
mod lists;
mod logs;
mod runs;

use std::sync::Arc;

use axum::extract::State;
use axum::http::{Method, Uri};
use axum::routing::{get, post};
use axum::{Router, middleware};
use cronjet_events::api::{Page, ProblemCode};

use crate::problem::Refusal;
use crate::status::Firing;
use crate::{Services, auth};

/// How many items a page holds unless `limit` says otherwise.
const PAGE_SIZE: u32 = 100;

type Shared = State<Arc<Services>>;

pub(crate) fn router(services: Arc<Services>) -> Router {
    health::checks(services.inspector.firing.clone())
        .route("/api/v1/status", get(health::status))
        .route("/api/v1/apply", post(jobs::apply))
        .route("/api/v1/jobs", get(lists::all_jobs))
        .route("/api/v1/apps", get(lists::apps))
        .route("/api/v1/apps/{app}/jobs", get(lists::jobs_of_app))
        .route("/api/v1/apps/{app}/jobs/{name}", get(jobs::show).put(jobs::put).delete(jobs::delete))
        .route("/api/v1/apps/{app}/jobs/{name}/history", get(jobs::history))
        .route("/api/v1/apps/{app}/jobs/{name}/pause", post(jobs::pause))
        .route("/api/v1/apps/{app}/jobs/{name}/resume", post(jobs::resume))
        .route("/api/v1/apps/{app}/jobs/{name}/runs", post(commands::submit))
        .route("/api/v1/runs", get(runs::list))
        .route("/api/v1/runs/{id}", get(runs::show))
        .route("/api/v1/runs/{id}/logs", get(logs::page))
        .route("/api/v1/runs/{id}/cancel", post(commands::cancel))
        .fallback(no_such_route)
        .method_not_allowed_fallback(method_not_allowed)
        // A layer covers only what was added before it, so this stays last.
        .layer(middleware::from_fn_with_state(services.clone(), auth::guard))
        .with_state(services)
}

/// The routes of a node without the API.
pub(crate) fn health_router(firing: Arc<Firing>) -> Router {
    let detail = "this node lacks the api role, and serves only /healthz and /readyz";
    health::checks(firing)
        .fallback(async move || Refusal::new(ProblemCode::NoSuchRoute, detail))
        .method_not_allowed_fallback(method_not_allowed)
}

async fn no_such_route(uri: Uri) -> Refusal {
    let hint = if uri.path().starts_with("/api/v1/") { "" } else { ": the API is under /api/v1" };
    Refusal::new(ProblemCode::NoSuchRoute, format!("there is no route {}{hint}", uri.path()))
}

async fn method_not_allowed(method: Method, uri: Uri) -> Refusal {
    let detail = format!("{} does not take {method}: the `Allow` header lists what it takes", uri.path());
    Refusal::new(ProblemCode::MethodNotAllowed, detail)
}

/// Makes a page of `size` from a read that asked for one item more, to learn whether another page follows.
fn paginate<T>(mut items: Vec<T>, size: u32, cursor_after: impl FnOnce(&T) -> String) -> Page<T> {
    let more = items.len() > size as usize;
    items.truncate(size as usize);
    Page { next_cursor: items.last().filter(|_| more).map(cursor_after), items }
}
