//! Cronjet's wire types and subjects: all that its services say to one another.
//!
//! Every payload is [JSON Lines](lines) with a `type` on each line. The files in `schemas/` are
//! [generated](schema) from these types.

pub mod api;
pub mod catalog;
pub mod command;
pub mod job;
pub mod journal;
pub mod lease;
pub mod limits;
pub mod lines;
pub mod log;
pub mod node;
pub mod schema;
pub mod snapshot;
pub mod work;

mod id;
mod json;
mod name;
mod status;
mod subjects;
mod time;

pub use id::{AttemptId, CommandId, JobId, Partition, ProcessId, RunId};
pub use json::Json;
pub use name::{AppName, ExecutorName, HandlerName, JobName, JobRef, NameError, Prefix, QueueName, StepName, nearest};
pub use status::{LogStream, Outcome, RunStatus, SkipReason};
pub use subjects::Subjects;
pub use time::{Span, Timestamp};

/// Implements serde and the JSON Schema for a type whose JSON form is the text that it parses.
macro_rules! from_text {
    ($type:ty, $expecting:expr, $schema:tt) => {
        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                struct Text;
                impl serde::de::Visitor<'_> for Text {
                    type Value = $type;

                    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                        f.write_str($expecting)
                    }

                    fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<$type, E> {
                        text.parse().map_err(E::custom)
                    }
                }
                deserializer.deserialize_string(Text)
            }
        }

        impl schemars::JsonSchema for $type {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                let mut schema = schemars::json_schema!($schema);
                schema.insert("type".into(), "string".into());
                schema.insert("description".into(), $expecting.into());
                schema
            }
        }
    };
}
pub(crate) use from_text;

/// Whether a field may be left out of its JSON object.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
