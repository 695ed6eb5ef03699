use std::fmt::Display;
use std::str::FromStr;

use axum::extract::{FromRequestParts, RawPathParams};
use axum::http::request::Parts;
use cronjet_events::job::Invalid;
use cronjet_events::{AppName, JobRef, RunId};

use crate::problem::{Answer, Refusal};

/// The `{app}` of a path.
pub(crate) struct AppPath(pub(crate) AppName);

/// The `{app}` and `{name}` of a path.
pub(crate) struct JobPath(pub(crate) JobRef);

/// The `{id}` of a path.
pub(crate) struct RunPath(pub(crate) RunId);

impl<S: Sync> FromRequestParts<S> for AppPath {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Answer<Self> {
        Ok(Self(segment(&segments(parts).await?, "app")?))
    }
}

impl<S: Sync> FromRequestParts<S> for JobPath {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Answer<Self> {
        let segments = segments(parts).await?;
        Ok(Self(JobRef { app: segment(&segments, "app")?, name: segment(&segments, "name")? }))
    }
}

impl<S: Sync> FromRequestParts<S> for RunPath {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Answer<Self> {
        Ok(Self(segment(&segments(parts).await?, "id")?))
    }
}

async fn segments(parts: &mut Parts) -> Result<RawPathParams, Invalid> {
    RawPathParams::from_request_parts(parts, &()).await.map_err(|cause| Invalid::new("path", cause))
}

fn segment<T: FromStr<Err: Display>>(segments: &RawPathParams, key: &str) -> Result<T, Invalid> {
    let (_, text) = segments.iter().find(|(name, _)| *name == key).expect("the route has this segment");
    text.parse().map_err(|cause| Invalid::new(key, cause).under("path"))
}
