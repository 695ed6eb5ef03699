//! Turns what was seen into problems and warnings.

use std::time::Duration;

use cronjet_events::Span;
use cronjet_events::api::{Durability, PartitionState, PartitionStatus, Status};

/// A working projector commits many times in this.
const STALLED_AFTER: Duration = Duration::from_secs(10);

/// Adds to the problems that `status` already has, and settles whether it is healthy.
pub(super) fn judge(mut status: Status) -> Status {
    status.problems.extend(projector_problem(&status));
    status.warnings = warnings(&status);
    Status { healthy: status.problems.is_empty(), ..status }
}

/// Why each partition that is not firing is not. Those with one cause are named together.
pub(super) fn idle_partitions(partitions: &[PartitionStatus]) -> Vec<String> {
    let mut alike: Vec<(&PartitionStatus, Vec<String>)> = Vec::new();
    for each in partitions {
        let number = each.partition.to_string();
        match alike.iter_mut().find(|(first, _)| (first.state, &first.cause) == (each.state, &each.cause)) {
            Some((_, numbers)) => numbers.push(number),
            None => alike.push((each, vec![number])),
        }
    }
    let describe = |(first, numbers): (&PartitionStatus, Vec<String>)| {
        let names = format!("partition{} {}", if numbers.len() == 1 { "" } else { "s" }, numbers.join(", "));
        let cause = first.cause.as_deref().unwrap_or_default();
        match first.state {
            PartitionState::Firing => None,
            PartitionState::Loading => Some(format!("the timer is still loading {names}")),
            PartitionState::Halted => Some(format!("firing is held up in {names}: {cause}")),
            PartitionState::Unowned => Some(format!("no timer owns {names}: {cause}")),
        }
    };
    alike.into_iter().filter_map(describe).collect()
}

fn projector_problem(status: &Status) -> Option<String> {
    if let Some(rewound) = status.projection.iter().find(|stream| stream.projected > stream.last) {
        return Some(format!(
            "Postgres is ahead of the stream {}: check that they belong together, and run `cronjet rebuild`",
            rewound.stream
        ));
    }
    let lag = Duration::from_secs(status.projection.iter().map(|stream| stream.lag_ms).max()? / 1000);
    (lag >= STALLED_AFTER).then(|| {
        format!("history is {} behind: check that a node runs the projector role, and read its log", Span::from(lag))
    })
}

fn warnings(status: &Status) -> Vec<String> {
    let durability = match status.nats.durability {
        Durability::Always => None,
        Durability::Lazy => Some(
            "NATS does not fsync every write, so a power cut can lose what was acknowledged: \
             set `jetstream { sync_interval: always }` in its configuration",
        ),
        Durability::Unknown => Some(
            "Cronjet cannot see whether NATS fsyncs every write, without which a power cut can lose what was \
             acknowledged: set NATS_MONITOR_URL to its monitoring address to let it see",
        ),
    };
    let no_executor = (status.nats.reachable && status.executors.is_empty())
        .then_some("no executor is alive, so runs wait: start one with `cronjet executor --app APP --allow command`");
    let unfit = status.nodes.iter().filter_map(|node| {
        Some(format!("the timer node {} on {} takes no partition: {}", node.node, node.host, node.unfit.as_ref()?))
    });
    let gaps = status.gaps.iter().map(|gap| {
        let since = gap.since.map(|since| format!(" from {since}")).unwrap_or_default();
        format!(
            "history of partition {} is missing{since} until {}: its journal was trimmed before the projector read it",
            gap.partition, gap.until
        )
    });
    durability.into_iter().chain(no_executor).map(String::from).chain(unfit).chain(gaps).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn judged(durability: &str, lag_ms: u64) -> Status {
        let status = json!({
            "healthy": false, "problems": [], "warnings": [], "version": "", "nodes": [], "executors": [], "gaps": [],
            "nats": {"reachable": true, "version": "", "durability": durability, "replicas": 1},
            "postgres": {"reachable": true},
            "partitions": [],
            "projection": [{"stream": "s", "last": 9, "projected": 1, "lag_ms": lag_ms}],
        });
        judge(serde_json::from_value(status).unwrap())
    }

    #[test]
    fn doubtful_durability_is_said_plainly_but_is_healthy() {
        for (durability, advice) in [("lazy", "does not fsync"), ("unknown", "NATS_MONITOR_URL")] {
            let status = judged(durability, 9_999);
            assert!(status.healthy && status.warnings[0].contains(advice), "{status:?}");
        }
    }

    #[test]
    fn a_stalled_projector_is_a_problem() {
        let status = judged("always", 61_500);
        assert!(!status.healthy && status.problems[0].starts_with("history is 1m 1s behind"), "{status:?}");
    }

    #[test]
    fn idle_partitions_are_named_by_cause() {
        let partitions = json!([
            {"partition": 0, "state": "unowned", "cause": "silent"},
            {"partition": 1, "state": "halted", "cause": "far behind"},
            {"partition": 2, "state": "unowned", "cause": "silent"},
            {"partition": 3, "state": "firing"},
        ]);
        assert_eq!(
            idle_partitions(&serde_json::from_value::<Vec<_>>(partitions).unwrap()),
            ["no timer owns partitions 0, 2: silent", "firing is held up in partition 1: far behind"]
        );
    }
}
