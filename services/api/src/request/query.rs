use std::str::FromStr;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use cronjet_events::api::MAX_LIMIT;
use cronjet_events::job::Invalid;
use serde::de::DeserializeOwned;

use super::fault;
use crate::problem::{Answer, Refusal};

/// The query string. A key with no value counts as left out, which is how a form sends an empty field.
pub(crate) struct Query<T>(pub(crate) T);

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Answer<Self> {
        Ok(Self(parse(parts.uri.query().unwrap_or_default())?))
    }
}

fn parse<T: DeserializeOwned>(query: &str) -> Result<T, Invalid> {
    let filled: Vec<_> = query.split('&').filter(|pair| !matches!(pair.split_once('='), Some((_, "")))).collect();
    let filled = filled.join("&");
    let pairs = serde_urlencoded::Deserializer::new(form_urlencoded::parse(filled.as_bytes()));
    serde_path_to_error::deserialize(pairs).map_err(|error| fault(error.path(), error.inner()).under("query"))
}

pub(crate) fn page_size(limit: Option<u32>, default: u32) -> Result<u32, Invalid> {
    match limit.unwrap_or(default) {
        size @ 1..=MAX_LIMIT => Ok(size),
        _ => Err(Invalid::new("query.limit", format!("must be from 1 to {MAX_LIMIT}"))),
    }
}

pub(crate) fn parse_cursor<T: FromStr>(cursor: Option<&str>) -> Result<Option<T>, Invalid> {
    let refuse = |_| Invalid::new("query.cursor", "is not one that this list gave out: copy it from the page before");
    cursor.map(|cursor| cursor.parse().map_err(refuse)).transpose()
}

#[cfg(test)]
mod tests {
    use cronjet_events::api::RunQuery;

    use super::*;

    #[test]
    fn empty_values_are_left_out_and_bad_ones_are_named() {
        assert_eq!(parse("app=&job=&status=&limit=&cursor="), Ok(RunQuery::default()));
        for (query, expected) in [
            ("status=faild", "query.status: unknown value `faild`; did you mean `failed`?"),
            ("limt=1", "query.limt: unknown key `limt`; did you mean `limit`?"),
            ("limit=-1", "query.limit: invalid digit found in string"),
        ] {
            assert_eq!(parse::<RunQuery>(query).unwrap_err().to_string(), expected);
        }
    }
}
