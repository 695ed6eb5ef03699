//! Reads the parts of a request. Each fault becomes a problem that names its place.

mod body;
mod condition;
mod path;
mod query;

pub(crate) use body::{APPLY_BYTES, BODY_BYTES, decode, parse_object, read_body, read_optional};
pub(crate) use condition::Condition;
use cronjet_events::api::suggest_nearest;
use cronjet_events::job::Invalid;
pub(crate) use path::{AppPath, JobPath, RunPath};
pub(crate) use query::{Query, page_size, parse_cursor};

fn fault<E: std::fmt::Display>(path: &serde_path_to_error::Path, cause: E) -> Invalid {
    let path = if path.iter().len() == 0 { String::new() } else { path.to_string() };
    Invalid::new(path, suggest_nearest(&cause.to_string()))
}
