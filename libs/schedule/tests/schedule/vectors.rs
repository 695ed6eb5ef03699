//! Answers recorded from other cron evaluators. They live beside the checkout, and may be absent.

use std::io::Write;
use std::path::Path;

use chrono::{DateTime, Utc};
use cronjet_schedule::{Cron, Dialect, Occurrences};
use serde::Deserialize;

use crate::support::{fires, schedule};

#[derive(Deserialize)]
struct Vector {
    dialect: Dialect,
    expr: String,
    #[serde(flatten)]
    expected: Expected,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Expected {
    Fires { zone: String, after: DateTime<Utc>, next: Vec<DateTime<Utc>> },
    Refusal { refuse: bool },
}

#[test]
fn every_recorded_answer_is_reproduced() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/samples/cron");
    if !folder.is_dir() {
        // The test harness would swallow `eprintln!`.
        writeln!(std::io::stderr(), "skipping the cron vectors: {} is absent", folder.display()).unwrap();
        return;
    }
    for file in ["unix.jsonl", "quartz.jsonl", "spring.jsonl"] {
        let lines = std::fs::read_to_string(folder.join(file)).unwrap();
        assert!(!lines.is_empty(), "{file} is empty");
        lines.lines().for_each(check);
    }
}

fn check(line: &str) {
    let Vector { dialect, expr, expected } = serde_json::from_str(line).unwrap();
    match expected {
        Expected::Refusal { refuse } => assert_eq!(Cron::parse(&expr, Some(dialect)).is_err(), refuse, "{line}"),
        Expected::Fires { zone, after, next } => {
            let schedule = schedule(&expr, Some(dialect), &zone);
            assert_eq!(fires(&schedule, after).take(5).collect::<Vec<_>>(), next, "{line}");
            let summary = Occurrences { first: next[0], last: next[next.len() - 1], count: next.len() as u64 };
            assert_eq!(schedule.between(after, summary.last), Some(summary), "{line}");
        }
    }
}
