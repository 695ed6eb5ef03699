use cronjet_events::Timestamp;
use serde_json::json;

use super::*;

const JOB: &str = "app/job";

struct Case {
    history: Vec<Row>,
    starts: Vec<Start>,
}

fn id(number: i64) -> RunId {
    RunId::from_bits(number as u64)
}

fn run(instant: i64) -> Row {
    let run = json!({
        "id": id(instant), "app": "app", "job": "job", "job_version": 1, "status": "succeeded", "trigger": "schedule",
        "scheduled_at": Timestamp::from_millis(instant), "started_at": Timestamp::from_millis(instant), "attempts": 1,
    });
    Row { job: JOB.into(), run: serde_json::from_value(run).unwrap(), outcomes: BTreeMap::new() }
}

fn skip(first: i64, last: i64, count: u64) -> Row {
    let mut row = run(first);
    let skip = json!({"reason": "missed", "count": count, "until": Timestamp::from_millis(last)});
    (row.run.status, row.run.skip) = (RunStatus::Skipped, serde_json::from_value(skip).unwrap());
    row
}

fn start(instant: i64, attempt: u32) -> Start {
    Start { job: JOB.into(), instant, run: id(instant), attempt, at: instant }
}

/// Judges a sound record of the instants 100 to 500 after `spoil` has changed it. The run at 200 had two attempts.
fn judged(spoil: impl FnOnce(&mut Case)) -> Verdict {
    let mut rerun = run(200);
    (rerun.run.attempts, rerun.outcomes) = (2, [(1, Outcome::Lost), (2, Outcome::Succeeded)].into());
    let mut case = Case {
        history: vec![run(100), rerun, run(300), skip(400, 600, 3)],
        starts: vec![start(100, 1), start(200, 1), start(200, 2), start(300, 1), start(700, 1)],
    };
    spoil(&mut case);
    let schedules = [(JOB.to_owned(), Schedule { period: 100, phase: 0, after: 0, backlog: 1 })].into();
    judge(&Evidence { schedules: &schedules, history: &case.history, starts: &case.starts, window: (0, 550) })
}

/// The numbers of lost and of duplicated in a record that must fail.
#[track_caller]
fn failing(spoil: impl FnOnce(&mut Case)) -> (u64, u64) {
    let verdict = judged(spoil);
    assert!(!verdict.failures.is_empty(), "{verdict:?}");
    (verdict.lost, verdict.duplicated)
}

#[test]
fn passes_a_sound_record_and_judges_only_the_window() {
    let verdict = judged(|_| {});
    assert_eq!(verdict.failures, [""; 0]);
    assert_eq!((verdict.expected, verdict.run, verdict.skipped["missed"], verdict.reruns), (5, 3, 2, 1));
}

#[test]
fn an_attempt_may_be_lost_before_its_handler_starts() {
    assert!(judged(|case| drop(case.starts.remove(1))).failures.is_empty());
}

#[test]
fn fails_an_instant_that_history_lacks() {
    assert_eq!(failing(|case| drop((case.history.remove(0), case.starts.remove(0)))), (1, 0));
    assert_eq!(failing(|case| case.history[3] = skip(500, 600, 2)), (1, 0));
}

#[test]
fn fails_a_success_that_no_handler_started() {
    assert_eq!(failing(|case| drop(case.starts.remove(0))), (1, 0));
    assert_eq!(failing(|case| drop(case.starts.remove(2))), (1, 0));
}

#[test]
fn fails_an_instant_with_two_accounts() {
    assert_eq!(failing(|case| case.history.push(skip(300, 300, 1))), (0, 1));
    assert_eq!(failing(|case| case.history.push(skip(500, 500, 1))), (0, 1));
    let twin = |case: &mut Case| {
        case.history.push(Row { run: Run { id: id(1), ..run(100).run }, ..run(100) });
        case.starts.push(Start { run: id(1), ..start(100, 1) });
    };
    assert_eq!(failing(twin), (0, 1));
}

#[test]
fn fails_a_start_that_history_does_not_justify() {
    let strangers = [Start { run: id(1), ..start(100, 1) }, Start { instant: 300, ..start(100, 2) }];
    for extra in [start(100, 1), start(100, 2), start(400, 1)].into_iter().chain(strangers) {
        assert_eq!(failing(|case| case.starts.push(extra)), (0, 1));
    }
    assert_eq!(failing(|case| case.starts[0].instant = 300), (0, 1));
}

#[test]
fn fails_a_second_attempt_after_one_that_was_not_lost() {
    assert_eq!(failing(|case| case.history[1].outcomes = [(1, Outcome::Succeeded)].into()), (0, 1));
    assert_eq!(failing(|case| case.history[1].outcomes.clear()), (0, 1));
}

#[test]
fn fails_a_run_that_is_open_or_failed_for_no_reason() {
    for status in [RunStatus::Queued, RunStatus::Running, RunStatus::Failed, RunStatus::Expired] {
        assert_eq!(failing(|case| case.history[0].run.status = status), (0, 0));
    }
}

#[test]
fn fails_a_run_that_was_given_up_with_reruns_left() {
    let given_up = |case: &mut Case| {
        (case.history[0].run.status, case.history[0].outcomes) = (RunStatus::Failed, [(1, Outcome::Lost)].into());
    };
    assert_eq!(failing(given_up), (0, 0));
}

#[test]
fn a_backlog_skip_passes_only_while_a_run_waited() {
    let backlog = |case: &mut Case| case.history[3].run.skip.as_mut().unwrap().reason = SkipReason::Backlog;
    assert_eq!(failing(backlog), (0, 0));
    let behind_a_waiting_run = |case: &mut Case| {
        backlog(case);
        case.history[2].run.started_at = Some(Timestamp::from_millis(650));
    };
    assert_eq!(judged(behind_a_waiting_run).failures, [""; 0]);
}

#[test]
fn fails_instants_that_no_schedule_names() {
    for row in [skip(150, 150, 1), skip(0, 0, 1), skip(700, 900, 2), Row { job: "app/other".into(), ..run(700) }] {
        assert_eq!(failing(|case| case.history.push(row)), (0, 0));
    }
}

#[test]
fn fails_a_drill_in_which_nothing_ran() {
    assert_eq!(failing(|case| *case = Case { history: vec![skip(100, 500, 5)], starts: Vec::new() }), (0, 0));
}
