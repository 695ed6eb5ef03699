//! Times as people say them.

use std::time::Duration;

use cronjet_events::{Span, Timestamp};

/// `3m 20s ago`, `now` or `in 2h`.
pub(crate) fn relative(time: Timestamp, now: Timestamp) -> String {
    // The future is rounded up: half a second before a fire is not yet "now".
    match (now.since(time).as_secs(), time.since(now).as_millis().div_ceil(1000) as u64) {
        (0, 0) => "now".into(),
        (0, ahead) => format!("in {}", rough(Duration::from_secs(ahead))),
        (past, _) => format!("{} ago", rough(Duration::from_secs(past))),
    }
}

/// A length of time in at most two neighbouring units.
pub(crate) fn rough(length: Duration) -> String {
    let grain = match length.as_secs() {
        0 => return Span::from(length).to_string(),
        1..10 if length.subsec_millis() > 0 => return format!("{:.1}s", length.as_secs_f32()),
        1..3600 => 1,
        3600..86_400 => 60,
        86_400..2_592_000 => 3600,
        _ => 86_400,
    };
    Span::from(Duration::from_secs(length.as_secs() / grain * grain)).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_two_units_on_either_side_of_now() {
        let now = Timestamp::from_millis(1 << 40);
        for (offset, words) in [
            (-999, "now"),
            (1, "in 1s"),
            (-200_500, "3m 20s ago"),
            (7_259_000, "in 2h"),
            (-90_061_000, "1d 1h ago"),
            (3_459_600_000, "in 40d"),
        ] {
            assert_eq!(relative(Timestamp::from_millis(now.millis() + offset), now), words);
        }
        assert_eq!([42, 1_260].map(Duration::from_millis).map(rough), ["42ms", "1.3s"]);
    }
}
