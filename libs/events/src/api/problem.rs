use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::job::Invalid;
use crate::nearest;

/// The body of every error: an RFC 9457 problem.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    /// `about:blank`. The kind of problem is in `code`.
    pub r#type: String,
    /// The phrase for `status`.
    pub title: String,
    /// The HTTP status.
    pub status: u16,
    /// What kind of problem it is, for programs.
    pub code: ProblemCode,
    /// The place, the cause and the mend, for people.
    pub detail: String,
    /// Each fault of an invalid request.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<Invalid>,
}

/// The kinds of problem. Their names are stable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ProblemCode {
    /// The path, query, a header or the body breaks a rule.
    Invalid,
    /// The token is missing or wrong.
    Unauthorized,
    /// No route has this path.
    NoSuchRoute,
    /// There is no such app.
    NoSuchApp,
    /// There is no such job.
    NoSuchJob,
    /// There is no such run.
    NoSuchRun,
    /// The route does not take this method.
    MethodNotAllowed,
    /// The run has already finished.
    RunFinished,
    /// The job is not at the version that the request was made for.
    VersionMismatch,
    /// The body is over its limit.
    TooLarge,
    /// The partition holds all the runs or keys that it may.
    Full,
    /// NATS, Postgres or a timer did not answer. Trying again may help.
    Unavailable,
    /// A fault that only an operator can mend, or a kind that this version does not know.
    #[serde(other)]
    Internal,
}

/// Rewrites serde's complaint about an unknown key or word so that it offers the nearest name, if one is close.
pub fn suggest_nearest(complaint: &str) -> String {
    let rewritten = || {
        let (kind, rest) = complaint.strip_prefix("unknown ")?.split_once(" `")?;
        let (typed, expected) = rest.rsplit_once("`, expected ")?;
        let typed = &typed[..typed.floor_char_boundary(140)];
        let noun = if kind == "field" { "key" } else { "value" };
        let expected = expected.trim_start_matches("one of ").replace(" or ", ", ");
        let names = expected.split(", ").map(|name| name.trim_matches('`'));
        Some(match nearest(typed, names) {
            Some(name) => format!("unknown {noun} `{typed}`; did you mean `{name}`?"),
            None => format!("unknown {noun} `{typed}`; the choices are {expected}"),
        })
    };
    rewritten().unwrap_or_else(|| complaint.into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::job::JobSpec;

    #[test]
    fn offers_the_nearest_name_or_else_all_of_them() {
        for (job, advice) in [
            (serde_json::json!({"schedule": []}), "unknown key `schedule`; did you mean `schedules`?"),
            (serde_json::json!({"overlap": "alow"}), "unknown value `alow`; did you mean `allow`?"),
            (serde_json::json!({"run": {"zzz": 1}}), "unknown key `zzz`; the choices are `handler`, `command`"),
            (serde_json::json!({"shards": "x"}), "invalid type: string \"x\", expected u32"),
        ] {
            assert_eq!(suggest_nearest(&serde_json::from_value::<JobSpec>(job).unwrap_err().to_string()), advice);
        }
    }
}
