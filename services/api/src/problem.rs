//! Every way in which a request fails, as an RFC 9457 problem.

use axum::Json;
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use cronjet_events::api::{Problem, ProblemCode};
use cronjet_events::job::Invalid;
use cronjet_events::{AppName, JobRef, RunId};

/// What a route gives.
pub(crate) type Answer<T> = Result<T, Refusal>;

/// Why a request is not answered as it asked.
#[derive(Clone, Debug)]
pub(crate) struct Refusal {
    pub(crate) code: ProblemCode,
    pub(crate) detail: String,
    faults: Vec<Invalid>,
}

impl Refusal {
    pub(crate) fn new(code: ProblemCode, detail: impl Into<String>) -> Self {
        Self { code, detail: detail.into(), faults: Vec::new() }
    }

    pub(crate) fn unavailable(detail: impl Into<String>) -> Self {
        Self::new(ProblemCode::Unavailable, detail)
    }

    pub(crate) fn no_such_app(app: &AppName) -> Self {
        Self::new(ProblemCode::NoSuchApp, format!("there is no app {app}"))
    }

    pub(crate) fn no_such_job(job: &JobRef) -> Self {
        Self::new(ProblemCode::NoSuchJob, format!("there is no job {job}"))
    }

    pub(crate) fn no_such_run(id: RunId) -> Self {
        Self::new(ProblemCode::NoSuchRun, format!("there is no run {id}"))
    }

    fn status(&self) -> StatusCode {
        match self.code {
            ProblemCode::Invalid => StatusCode::BAD_REQUEST,
            ProblemCode::Unauthorized => StatusCode::UNAUTHORIZED,
            ProblemCode::NoSuchRoute | ProblemCode::NoSuchApp | ProblemCode::NoSuchJob | ProblemCode::NoSuchRun => {
                StatusCode::NOT_FOUND
            }
            ProblemCode::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
            ProblemCode::RunFinished => StatusCode::CONFLICT,
            ProblemCode::VersionMismatch => StatusCode::PRECONDITION_FAILED,
            ProblemCode::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            ProblemCode::Full => StatusCode::TOO_MANY_REQUESTS,
            ProblemCode::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            ProblemCode::Internal => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }
}

impl From<Vec<Invalid>> for Refusal {
    fn from(faults: Vec<Invalid>) -> Self {
        let detail = faults.iter().map(Invalid::to_string).collect::<Vec<_>>().join("; ");
        Self { code: ProblemCode::Invalid, detail, faults }
    }
}

impl From<Invalid> for Refusal {
    fn from(fault: Invalid) -> Self {
        vec![fault].into()
    }
}

impl From<cronjet_bus::Error> for Refusal {
    fn from(error: cronjet_bus::Error) -> Self {
        if matches!(error, cronjet_bus::Error::Full(_)) {
            Self::unavailable(error.to_string())
        } else if error.is_passing() {
            Self::unavailable(format!("{error}; check that NATS runs, and try again"))
        } else {
            Self::new(ProblemCode::Internal, error.to_string())
        }
    }
}

impl From<cronjet_bus::NoAnswer> for Refusal {
    fn from(error: cronjet_bus::NoAnswer) -> Self {
        Self::unavailable(format!("{error}; `cronjet status` shows why"))
    }
}

impl From<tokio::task::JoinError> for Refusal {
    fn from(error: tokio::task::JoinError) -> Self {
        Self::new(ProblemCode::Internal, format!("the request was not finished: {error}"))
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let (status, code) = (self.status(), self.code);
        match code {
            ProblemCode::Internal => tracing::error!(detail = self.detail, "a request failed"),
            _ => tracing::debug!(?code, detail = self.detail, "refused a request"),
        }
        let problem = Problem {
            r#type: "about:blank".into(),
            title: status.canonical_reason().unwrap_or_default().into(),
            status: status.as_u16(),
            code,
            detail: self.detail,
            errors: self.faults,
        };
        let mut response = (status, [(CONTENT_TYPE, "application/problem+json")], Json(problem)).into_response();
        let advice = match code {
            ProblemCode::Unauthorized => Some((WWW_AUTHENTICATE, "Bearer")),
            ProblemCode::Full | ProblemCode::Unavailable => Some((RETRY_AFTER, "1")),
            _ => None,
        };
        response.headers_mut().extend(advice.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response
    }
}
