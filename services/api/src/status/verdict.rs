//! Turns what was seen into problems and warnings.

use std::time::Duration;

use cronjet_events::Span;
use cronjet_events::api::{Durability, PartitionState, PartitionStatus, Status};

/// A working projector commits many times in this.
const STALLED_AFTER: Duration = Duration::from_secs(10);

/// Adds to the problems that `status` already has, and settles whether it is healthy.
pub(super) fn judge(mut status: Status) -> Status {
    status.problems.extend(idle_partitions(&status.partitions));
    status.problems.extend(projector_problem(&status));
    status.warnings = warnings(&status);
    Status { healthy: status.problems.is_empty(), ..status }
}

/// Why each partition that is not firing is not.
pub(super) fn idle_partitions(partitions: &[PartitionStatus]) -> Vec<String> {
    let in_state = |state| partitions.iter().filter(move |partition| partition.state == state);
    let named = |state| {
        let numbers: Vec<_> = in_state(state).map(|each| each.partition.to_string()).collect();
        let plural = if numbers.len() == 1 { "" } else { "s" };
        (!numbers.is_empty()).then(|| format!("partition{plural} {}", numbers.join(", ")))
    };
    let unowned = named(PartitionState::Unowned)
        .map(|names| format!("no timer owns {names}: start one with `cronjet serve --roles timer`"));
    let loading = named(PartitionState::Loading).map(|names| format!("the timer is still loading {names}"));
    let halted = in_state(PartitionState::Halted)
        .map(|each| format!("partition {} is halted: {}", each.partition, each.cause.as_deref().unwrap_or_default()));
    unowned.into_iter().chain(loading).chain(halted).collect()
}

fn projector_problem(status: &Status) -> Option<String> {
    if let Some(rewound) = status.projection.iter().find(|stream| stream.projected > stream.last) {
        return Some(format!(
            "Postgres is ahead of the stream {}: the projector's log says what to do",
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
    use serde_json::{Value, json};

    use super::*;

    fn judged(durability: &str, partitions: Value, lag_ms: u64) -> Status {
        let status = json!({
            "healthy": false, "problems": [], "warnings": [], "version": "", "nodes": [], "executors": [], "gaps": [],
            "nats": {"reachable": true, "version": "", "durability": durability, "replicas": 1},
            "postgres": {"reachable": true},
            "partitions": partitions,
            "projection": [{"stream": "s", "last": 9, "projected": 1, "lag_ms": lag_ms}],
        });
        judge(serde_json::from_value(status).unwrap())
    }

    #[test]
    fn doubtful_durability_is_said_plainly_but_is_healthy() {
        for (durability, advice) in [("lazy", "does not fsync"), ("unknown", "NATS_MONITOR_URL")] {
            let status = judged(durability, json!([{"partition": 0, "state": "firing"}]), 9_999);
            assert!(status.healthy && status.warnings[0].contains(advice), "{status:?}");
        }
    }

    #[test]
    fn idle_partitions_and_a_stalled_projector_are_problems() {
        let partitions = json!([
            {"partition": 0, "state": "unowned"},
            {"partition": 1, "state": "halted", "cause": "damaged"},
            {"partition": 2, "state": "unowned"},
        ]);
        let status = judged("always", partitions, 61_500);
        let causes: Vec<_> = status.problems.iter().map(|problem| problem.split(':').next().unwrap()).collect();
        assert_eq!(causes, ["no timer owns partitions 0, 2", "partition 1 is halted", "history is 1m 1s behind"]);
        assert!(!status.healthy);
    }
}
