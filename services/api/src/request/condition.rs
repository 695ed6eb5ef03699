use axum::extract::FromRequestParts;
use axum::http::header::{IF_MATCH, IF_NONE_MATCH};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName};
use cronjet_events::JobRef;
use cronjet_events::api::ProblemCode;
use cronjet_events::job::Invalid;

use crate::problem::{Answer, Refusal};

/// What `If-Match` and `If-None-Match` demand of a job before it is changed. The default demands nothing.
#[derive(Debug, Default)]
pub(crate) struct Condition {
    required: Option<Versions>,
    forbidden: Option<Versions>,
}

#[derive(Debug)]
enum Versions {
    Any,
    Listed(Vec<u32>),
}

impl Versions {
    fn read(headers: &HeaderMap, name: HeaderName) -> Result<Option<Self>, Invalid> {
        let tags = headers.get_all(&name).iter().flat_map(|value| value.to_str().unwrap_or_default().split(','));
        let tags: Vec<&str> = tags.map(str::trim).collect();
        match tags[..] {
            [] => return Ok(None),
            ["*"] => return Ok(Some(Self::Any)),
            _ if tags.contains(&"") => {
                return Err(Invalid::new(name.as_str(), "must hold the job's ETag, such as \"3\", or *"));
            }
            _ => {}
        }
        // A proxy that compresses marks an ETag as weak, and a shell eats its quotes. It still names one version.
        let versions = tags.iter().filter_map(|tag| tag.trim_start_matches("W/").trim_matches('"').parse().ok());
        Ok(Some(Self::Listed(versions.collect())))
    }

    fn include(&self, version: Option<u32>) -> bool {
        version.is_some_and(|version| match self {
            Self::Any => true,
            Self::Listed(versions) => versions.contains(&version),
        })
    }
}

impl Condition {
    fn read(headers: &HeaderMap) -> Result<Self, Invalid> {
        Ok(Self { required: Versions::read(headers, IF_MATCH)?, forbidden: Versions::read(headers, IF_NONE_MATCH)? })
    }

    /// Checks the job's present version, which is `None` if there is no such job.
    pub(crate) fn check(&self, job: &JobRef, version: Option<u32>) -> Answer<()> {
        let holds = self.required.as_ref().is_none_or(|required| required.include(version))
            && !self.forbidden.as_ref().is_some_and(|forbidden| forbidden.include(version));
        if holds {
            return Ok(());
        }
        let state = version.map_or("does not exist".into(), |version| format!("is at version {version}"));
        let detail = format!("{job} {state}, which the request did not expect: read it again, then redo the change");
        Err(Refusal::new(ProblemCode::VersionMismatch, detail))
    }
}

impl<S: Sync> FromRequestParts<S> for Condition {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Answer<Self> {
        Ok(Self::read(&parts.headers)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn holds_only_for_the_versions_named() {
        for (name, value, version, holds) in [
            (IF_MATCH, "\"3\"", Some(3), true),
            (IF_MATCH, "\"2\", W/\"3\"", Some(3), true),
            (IF_MATCH, "3", Some(4), false),
            (IF_MATCH, "\"other\"", Some(3), false),
            (IF_MATCH, "*", Some(3), true),
            (IF_MATCH, "*", None, false),
            (IF_NONE_MATCH, "*", None, true),
            (IF_NONE_MATCH, "*", Some(1), false),
        ] {
            let condition = Condition::read(&HeaderMap::from_iter([(name, value.parse().unwrap())])).unwrap();
            assert_eq!(condition.check(&"a/b".parse().unwrap(), version).is_ok(), holds, "{value} on {version:?}");
        }
    }
}
