//! Whether things work: for a supervisor, for a load balancer, and for people.

use axum::Json;
use axum::extract::State;
use cronjet_events::api::Status;
use serde_json::{Value, json};

use super::Shared;
use crate::problem::Answer;

pub(super) async fn alive() -> Json<Value> {
    Json(json!({"status": "alive"}))
}

pub(super) async fn ready(State(services): Shared) -> Answer<Json<Value>> {
    services.inspector.readiness().await?;
    Ok(Json(json!({"status": "ready"})))
}

pub(super) async fn status(State(services): Shared) -> Json<Status> {
    Json(services.inspector.status().await)
}
