//! The line of JSON that ends a run.

use serde_json::{Value, json};

use crate::bench::SLOTS;

pub(crate) struct Measured {
    pub(crate) runs_per_s: f64,
    pub(crate) expected: u64,
    pub(crate) actual: u64,
    /// In microseconds. A run that starts early has a negative one.
    pub(crate) lateness: Vec<i64>,
}

pub(crate) fn line(scenario: &str, n: u32, mut measured: Measured, rss_mb: u64) -> Value {
    measured.lateness.sort_unstable();
    let (late, count) = (&measured.lateness, measured.lateness.len());
    let millis = |index: usize| (late[index] as f64 / 100.0).round() / 10.0;
    let lateness = (count > 0)
        .then(|| json!({"min": millis(0), "p50": millis(count / 2), "p99": millis(count * 99 / 100), "max": millis(count - 1)}));
    json!({
        "peer": "cronjet",
        "version": env!("CARGO_PKG_VERSION"),
        "scenario": scenario,
        "n": n,
        "runs_per_s": measured.runs_per_s.round() as u64,
        "lateness_ms": lateness,
        "early": late.partition_point(|lateness| *lateness < 0),
        "expected": measured.expected,
        "actual": measured.actual,
        "rss_mb": rss_mb,
        "settings": format!("SLOTS={SLOTS}"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_percentiles_by_rank_and_counts_early_starts() {
        let lateness = (-2..198).rev().map(|millis| millis * 1000).collect();
        let line = line("cron", 10, Measured { runs_per_s: 9.6, expected: 200, actual: 200, lateness }, 1);
        assert_eq!(line["lateness_ms"], json!({"min": -2.0, "p50": 98.0, "p99": 196.0, "max": 197.0}));
        assert_eq!((&line["early"], &line["runs_per_s"]), (&json!(2), &json!(10)));
    }
}
