//! Whether things work: for a supervisor, for a load balancer, and for people.

use std::sync::Arc;

use axum::extract::State;
use axum::routing::get;
use axum::{Json, Router};
use cronjet_events::api::Status;
use serde_json::{Value, json};

use super::Shared;
use crate::problem::Answer;
use crate::status::Firing;

/// The routes that a node of any role can serve.
pub(super) fn checks<S>(firing: Arc<Firing>) -> Router<S> {
    Router::new().route("/healthz", get(alive)).route("/readyz", get(ready)).with_state(firing)
}

async fn alive() -> Json<Value> {
    Json(json!({"status": "alive"}))
}

async fn ready(State(firing): State<Arc<Firing>>) -> Answer<Json<Value>> {
    firing.readiness().await?;
    Ok(Json(json!({"status": "ready"})))
}

pub(super) async fn status(State(services): Shared) -> Json<Status> {
    Json(services.inspector.status().await)
}
