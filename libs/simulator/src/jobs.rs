//! Draws the jobs of a simulation.

use cronjet_events::Timestamp;
use cronjet_events::job::{JobSpec, Overlap};
use serde_json::{Value, json};

use crate::dice::Dice;

/// The handler that takes a random time, and sometimes fails.
pub(crate) const WORK: &str = "work";
/// The handler that succeeds at once.
pub(crate) const QUICK: &str = "quick";

pub(crate) fn spec(job: Value) -> JobSpec {
    serde_json::from_value::<JobSpec>(job).expect("a job's shape").into_stored().expect("a valid job")
}

pub(crate) fn draw(dice: &Dice, now: Timestamp, overlap: Overlap) -> JobSpec {
    let mut schedules: Vec<Value> = (0..dice.pick(&[0, 1, 1, 1, 1, 2])).map(|_| schedule(dice, now)).collect();
    schedules.dedup();
    let run = || json!({"handler": dice.pick(&[WORK, WORK, QUICK])});
    let step = |name: &str, needs: &[&str]| json!({"name": name, "needs": needs, "run": run(), "shards": dice.pick(&[1, 1, 2])});
    let mut job = match dice.index(8) {
        0 => json!({"run": run(), "shards": 3}),
        1 => json!({"steps": [step("a", &[]), step("b", &["a"]), step("c", &["a"]), step("d", &["b", "c"])]}),
        _ => json!({"run": run()}),
    };
    job["schedules"] = schedules.into();
    job["overlap"] = json!(overlap);
    job["backlog"] = dice.pick(&[1, 2, 10]).into();
    job["on_lost"] = dice.pick(&["rerun", "rerun", "fail"]).into();
    job["lease"] = dice.pick(&[Some("1s"), Some("2s"), Some("2s"), Some("3s"), Some("5s"), None]).into();
    job["timeout"] = dice.pick(&[None, None, None, Some("1s")]).into();
    spec(job)
}

fn schedule(dice: &Dice, now: Timestamp) -> Value {
    match dice.index(4) {
        0 => json!({"at": now + dice.millis(0..=8000) - dice.millis(0..=1000)}),
        1 => {
            json!({"cron": format!("*/{} * * * * *", dice.pick(&[1, 2, 3, 5])), "zone": dice.pick(&["UTC", "Asia/Kolkata"])})
        }
        _ => json!({"every": dice.pick(&["500ms", "1s", "1700ms", "3s"])}),
    }
}
