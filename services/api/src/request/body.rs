//! JSON bodies. `Content-Type` is not looked at, so that `curl -d` works.

use std::time::Duration;

use axum::body::{Body, Bytes};
use cronjet_events::api::ProblemCode;
use cronjet_events::job::Invalid;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use serde::de::DeserializeOwned;
use serde_json::error::Category;

use super::fault;
use crate::problem::{Answer, Refusal};

/// Room for the largest job with generous white space, so that the job's own limits are met first, and named.
pub(crate) const BODY_BYTES: usize = 1 << 20;
pub(crate) const APPLY_BYTES: usize = 64 << 20;
const PATIENCE: Duration = Duration::from_secs(120);

pub(crate) async fn read_body(body: Body, limit: usize) -> Answer<Bytes> {
    match tokio::time::timeout(PATIENCE, Limited::new(body, limit).collect()).await {
        Ok(Ok(body)) => Ok(body.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => {
            Err(Refusal::new(ProblemCode::TooLarge, format!("the body is over the limit of {} MiB", limit >> 20)))
        }
        Ok(Err(error)) => Err(Invalid::new("", format!("the body could not be read: {error}")).into()),
        Err(_) => Err(Invalid::new("", format!("the body did not arrive within {} s", PATIENCE.as_secs())).into()),
    }
}

/// Reads a small body that may be left out.
pub(crate) async fn read_optional<T: DeserializeOwned + Default>(body: Body) -> Answer<T> {
    let body = read_body(body, BODY_BYTES).await?;
    if body.trim_ascii().is_empty() { Ok(T::default()) } else { Ok(parse_object(&body)?) }
}

pub(crate) fn parse_object<T: DeserializeOwned>(body: &[u8]) -> Result<T, Invalid> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    // Serde would also fill a struct from an array, by position.
    if !body.trim_ascii_start().starts_with(b"{") {
        return Err(Invalid::new("", "the body must be a JSON object"));
    }
    let mut deserializer = serde_json::Deserializer::from_slice(body);
    let value = decode(&mut deserializer)?;
    deserializer.end().map_err(not_json)?;
    Ok(value)
}

pub(crate) fn decode<'de, T: DeserializeOwned>(
    json: impl serde::Deserializer<'de, Error = serde_json::Error>,
) -> Result<T, Invalid> {
    serde_path_to_error::deserialize(json).map_err(|error| {
        let cause = error.inner();
        if cause.classify() != Category::Data {
            return not_json(error.into_inner());
        }
        // The path says where, and better than a column in one long line.
        let (message, position) = (cause.to_string(), format!(" at line {} column {}", cause.line(), cause.column()));
        fault(error.path(), message.strip_suffix(&position).unwrap_or(&message))
    })
}

fn not_json(cause: serde_json::Error) -> Invalid {
    Invalid::new("", format!("the body is not JSON: {cause}"))
}

#[cfg(test)]
mod tests {
    use cronjet_events::api::SubmitRequest;

    use super::*;

    #[test]
    fn each_fault_names_its_place() {
        for (body, expected) in [
            (r#"{"parms": {}}"#, "parms: unknown key `parms`; did you mean `params`?"),
            (r#"{"key": 5}"#, "key: invalid type: integer `5`, expected a string"),
            (r#"{"key": "a", "key": "b"}"#, "duplicate field `key`"),
            ("{\n\"key\" 5}", "the body is not JSON: expected `:` at line 2 column 7"),
            ("{} {}", "the body is not JSON: trailing characters at line 1 column 4"),
            ("[null, null, null]", "the body must be a JSON object"),
        ] {
            assert_eq!(parse_object::<SubmitRequest>(body.as_bytes()).unwrap_err().to_string(), expected);
        }
        assert_eq!(parse_object("\u{feff} {}\r\n".as_bytes()), Ok(SubmitRequest::default()));
    }
}
