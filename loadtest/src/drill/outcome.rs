//! The line of JSON that ends a drill.

use std::time::Duration;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::verdict::Verdict;

const FAILURES_SHOWN: usize = 10;

/// The shared verdict, and what one drill measures and demands beyond it.
pub(super) struct Outcome {
    pub(super) verdict: Verdict,
    figures: Map<String, Value>,
}

impl Outcome {
    pub(super) fn new(verdict: Verdict) -> Self {
        Self { verdict, figures: Map::new() }
    }

    pub(super) fn figure(mut self, name: &str, value: impl Serialize) -> Self {
        self.figures.insert(name.into(), json!(value));
        self
    }

    pub(super) fn require(mut self, holds: bool, otherwise: impl Into<String>) -> Self {
        self.verdict.failures.extend((!holds).then(|| otherwise.into()));
        self
    }

    /// Demands that none of the times is over the limit. A debug build is not held to any.
    pub(super) fn within(self, what: &str, times_ms: impl IntoIterator<Item = i64>, limit_ms: i64) -> Self {
        let worst = times_ms.into_iter().max().unwrap_or(0);
        self.require(cfg!(debug_assertions) || worst <= limit_ms, format!("{what} took {worst} ms, over {limit_ms}"))
    }
}

pub(super) fn line(drill: &str, outcome: anyhow::Result<Outcome>, took: Duration) -> Value {
    let mut line = Map::from_iter([("drill".to_owned(), json!(drill))]);
    let mut failures = match outcome {
        Ok(Outcome { verdict, figures }) => {
            line.extend(json!(verdict).as_object().cloned().unwrap_or_default().into_iter().chain(figures));
            verdict.failures
        }
        Err(error) => vec![format!("{error:#}")],
    };
    failures.truncate(FAILURES_SHOWN);
    let mut line = Value::Object(line);
    line["took_s"] = took.as_secs().into();
    line["failures"] = json!(failures);
    line["pass"] = failures.is_empty().into();
    line
}
