//! Every instant of a schedule becomes one run or one counted skip.

use cronjet_engine::Input;
use cronjet_events::journal::Positions;
use cronjet_events::{Outcome, RunStatus, SkipReason};
use serde_json::json;

use crate::owner::{Owner, at, span};

fn skips(owner: &Owner) -> Vec<(SkipReason, u64)> {
    owner.skips().iter().map(|skip| (skip.reason, skip.count)).collect()
}

#[test]
fn fires_each_kind_of_schedule_on_time_and_never_for_the_past() {
    let schedules = json!([{"cron": "1 18 * * *", "zone": "Asia/Shanghai"}, {"every": "20s"}, {"at": at("10:00:45")}, {"at": at("09:00:00")}]);
    let mut owner = Owner::with(json!({"schedules": schedules}));
    owner.wait("9s 999ms");
    assert_eq!(owner.fired(), []);
    owner.wait("21s");
    assert_eq!(owner.fired(), ["10:00:40", "10:00:45", "10:01:00", "10:01:00"].map(at));
}

#[test]
fn a_takeover_and_a_clock_that_steps_back_double_nothing() {
    let mut owner = Owner::with(json!({"schedules": [{"every": "10s"}]}));
    owner.wait("20s");
    owner.now.wall = owner.now.wall - span("2m");
    owner.take_over(Positions::default());
    owner.wait("2m 10s");
    assert_eq!(owner.fired(), ["10:00:40", "10:00:50", "10:01:00"].map(at));
}

#[test]
fn after_an_outage_the_latest_runs_and_the_rest_are_one_record() {
    for (cron, outage, latest, missed) in [("* * * * *", "2h", "12:00:00", 119), ("0 * * * *", "2h 30m", "12:00:00", 1)]
    {
        let mut owner = Owner::with(json!({"schedules": [{"cron": cron}]}));
        owner.jump(outage);
        owner.settle();
        assert_eq!((owner.fired(), skips(&owner)), (vec![at(latest)], vec![(SkipReason::Missed, missed)]), "{cron}");
    }
}

#[test]
fn what_is_up_to_a_minute_late_fires_whatever_the_backlog() {
    let mut owner = Owner::with(json!({"schedules": [{"cron": "* * * * * *"}]}));
    owner.jump("365d");
    owner.settle();
    assert_eq!((owner.fired().len(), skips(&owner)), (61, vec![(SkipReason::Missed, 365 * 86_400 - 61)]));
}

#[test]
fn with_no_executor_ten_runs_wait_and_the_rest_are_one_record() {
    let mut owner = Owner::with(json!({"schedules": [{"every": "1s"}]}));
    owner.wait("100s");
    assert_eq!((owner.fired().len(), skips(&owner)), (10, vec![(SkipReason::Backlog, 90)]));
    let first = owner.start_all();
    owner.report(first[0].id, Outcome::Succeeded);
    owner.wait("1s");
    assert_eq!(owner.fired().last(), Some(&at("10:02:11")));
}

#[test]
fn the_backlog_holds_after_a_clock_that_was_far_ahead_is_put_right() {
    let mut owner = Owner::with(json!({}));
    let right = owner.now;
    owner.jump("1d");
    let run = owner.submit();
    owner.ask(cronjet_events::command::Action::Cancel(run));
    owner.now.wall = right.wall;
    owner.define(json!({"schedules": [{"every": "1s"}]}));
    owner.wait("30s");
    assert_eq!(skips(&owner), [(SkipReason::Backlog, 20)]);
}

#[test]
fn a_pause_is_recorded_as_skipped_and_a_resume_fires_nothing_past() {
    let mut owner = Owner::with(json!({"schedules": [{"every": "10s"}]}));
    owner.wait("15s");
    owner.change(Owner::pause);
    owner.wait("1h");
    owner.change(|job| job.paused = None);
    owner.wait("5s");
    assert_eq!(
        (owner.fired(), skips(&owner)),
        (["10:00:40", "11:00:50"].map(at).into(), vec![(SkipReason::Paused, 360)])
    );
}

#[test]
fn each_version_governs_the_instants_after_its_catalog_time() {
    let mut owner = Owner::with(json!({"schedules": [{"every": "10s"}]}));
    owner.jump("40s");
    owner.change_at(at("10:00:52"), |job| (job.version, job.spec.schedules[0].every) = (2, Some(span("15s").into())));
    assert_eq!(owner.fired(), ["10:00:40", "10:00:50", "10:01:00"].map(at));

    // An edit that is heard of late cannot take back or repeat what has fired.
    owner.change_at(at("10:00:55"), |job| (job.version, job.spec.schedules[0].every) = (3, Some(span("5s").into())));
    assert_eq!(owner.fired()[3..], ["10:01:05", "10:01:10"].map(at));
}

#[test]
fn a_schedule_that_is_removed_and_added_again_repeats_nothing_though_the_catalogs_clock_is_behind() {
    let mut owner = Owner::with(json!({"schedules": [{"every": "10s"}]}));
    owner.wait("10s");
    let schedules = owner.job.as_ref().unwrap().spec.schedules.clone();
    owner.change_at(at("10:00:39"), |job| (job.version, job.spec.schedules) = (2, Vec::new()));
    owner.change_at(at("10:00:39"), |job| (job.version, job.spec.schedules) = (3, schedules));
    assert_eq!(owner.fired(), [at("10:00:40")]);
}

#[test]
fn a_new_owner_fires_nothing_until_it_has_read_the_catalog() {
    let mut owner = Owner::with(json!({"schedules": [{"every": "10s"}]}));
    owner.jump("30s");
    owner.take_over(Positions { catalog: 100, reports: 0 });
    assert!(!owner.engine.is_firing());
    owner.change_at(at("10:00:35"), Owner::pause);
    owner.push(Input::CatalogRead(100));
    assert!(owner.engine.is_firing());
    assert_eq!(owner.fired(), []);
}

#[test]
fn a_burst_beyond_the_budget_goes_on_in_the_next_message() {
    let mut owner = Owner::with(json!({"schedules": [{"every": "100ms"}]}));
    owner.budget = 4096;
    owner.jump("30s");
    owner.change(|job| job.deleted = true);
    assert_eq!(owner.fired().len(), 300);
    assert_eq!(owner.finished().iter().filter(|row| row.status == RunStatus::Cancelled).count(), 300);
    assert!(owner.largest_message < 4096 + 1024, "{}", owner.largest_message);
}

#[test]
fn a_deleted_job_lets_its_running_run_finish() {
    let mut owner = Owner::with(json!({"schedules": [{"every": "10s"}]}));
    owner.wait("20s");
    let running = owner.start_all();
    owner.change(|job| job.deleted = true);
    owner.take_over(Positions::default());
    owner.report(running[0].id, Outcome::Succeeded);
    owner.wait("1m");
    let statuses: Vec<_> = owner.finished().iter().map(|row| row.status).collect();
    assert_eq!((statuses, owner.fired().len()), (vec![RunStatus::Cancelled, RunStatus::Succeeded], 2));
}
