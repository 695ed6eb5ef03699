//! Puts the YAML reader's complaints in the words of somebody who writes job files.

use cronjet_events::api::suggest_nearest;
use cronjet_events::job::Invalid;
use serde_saphyr::{Error, MessageFormatter, UserMessageFormatter};

use super::Outline;

const QUOTE: &str = "put text in quotes if it starts with `*` or `@`, or holds `: `";

/// The line of the fault in `text`, its path and its cause.
pub(super) fn explain(text: &str, error: &Error) -> (usize, Invalid) {
    let (line, column) = error.location().map_or((1, 1), |at| (at.line() as usize, at.column() as usize));
    let cause = error.original_error();
    if cause.budget_breach().is_some() || matches!(cause, Error::AliasReplayLimitExceeded { .. }) {
        let advice = "too large or too deeply nested, once its aliases are expanded: simplify or split the file";
        return (line, Invalid::new("", advice));
    }
    let mut path = Outline::new(text).path_at(line, column);
    // A missing key is reported at the last key that its map does have, if it has any.
    if matches!(cause, Error::SerdeMissingField { .. }) && !path.ends_with(']') {
        path.truncate(path.rfind('.').unwrap_or(0));
    }
    let message = message(cause, &path);
    (line, Invalid::new(path, message))
}

fn message(cause: &Error, path: &str) -> String {
    let choice = |kind: &str, typed: &str, expected: &[&str]| {
        suggest_nearest(&format!("unknown {kind} `{typed}`, expected `{}`", expected.join("`, `")))
    };
    let original = UserMessageFormatter.format_message(cause);
    match cause {
        Error::SerdeUnknownField { field, expected, .. } => choice("field", field, expected),
        Error::SerdeUnknownVariant { variant, expected, .. } => choice("variant", variant, expected),
        Error::SerdeMissingField { field, .. } => format!("the key `{field}` is missing"),
        Error::Unexpected { expected: "mapping start", .. } => format!("expected a map{}", example(path)),
        Error::Unexpected { expected: "sequence start", .. } => format!("expected a list{}", example(path)),
        Error::Unexpected { expected: "string scalar", .. } => format!("expected text: {QUOTE}"),
        Error::InvalidScalar { ty: "u32", .. } => {
            "expected a whole number such as 8, with no quotes, minus or point".into()
        }
        Error::NullIntoString { .. } => "expected text: write \"\" for none, and put `~` or `null` in quotes".into(),
        Error::UnknownAnchor { .. } => format!("an alias names no anchor: {QUOTE}"),
        Error::ExternalMessage { .. } => format!("not valid YAML ({original}): indent with spaces, and {QUOTE}"),
        _ => original.into_owned(),
    }
}

/// The right shape, for the keys where a wrong one is most natural.
fn example(path: &str) -> &'static str {
    match path.rsplit('.').next().and_then(|step| step.split('[').next()) {
        Some("run") => ", as in `run: { command: [echo, hello] }` or `run: { handler: NAME }`",
        Some("schedules") => ", as in `schedules: [{ cron: \"30 2 * * *\" }]`",
        _ => "",
    }
}
