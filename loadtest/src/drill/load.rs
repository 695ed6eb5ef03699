//! The jobs that fire all through a drill.

use std::collections::HashMap;
use std::time::Duration;

use cronjet_bus::{Stream, read_catalog};
use cronjet_client::api::ApplyRequest;
use cronjet_events::Timestamp;
use cronjet_rig::until;
use serde_json::{Value, json};

use super::executor::WORK;
use super::site::Site;
use super::starts::longest_gap;
use super::tell;
use super::verdict::Schedule;

/// The shortest period that a schedule may have.
pub(super) const PROBE_PERIOD_MS: i64 = 100;
/// A probe that starts no later than this has caught up.
const ON_TIME_MS: i64 = 500;
const CROWD_PERIOD_S: i64 = 30;

struct Job {
    name: String,
    period: i64,
    phase: i64,
    keys: Value,
}

impl Job {
    fn every(name: impl Into<String>, period: i64, mut keys: Value) -> Self {
        keys["schedules"] = json!([{"every": format!("{period}ms")}]);
        // Short, so that a drill need not wait long for what a dead executor held.
        keys["lease"] = json!("5s");
        Self { name: name.into(), period, phase: 0, keys }
    }
}

impl Site {
    /// Gives each app a probe that times the gaps, jobs that are always in mid-attempt, and one that soon has to skip.
    pub(super) async fn start_load(&mut self) -> anyhow::Result<()> {
        for app in self.apps() {
            let probe = Job::every("probe", PROBE_PERIOD_MS, json!({"overlap": "allow", "backlog": 1000}));
            let serial = Job::every("serial", 500, json!({"backlog": 2, "params": {"work_ms": 100}}));
            let slow = (0..10).map(|index| {
                Job::every(format!("slow-{index}"), 1000, json!({"overlap": "allow", "params": {"work_ms": 1100}}))
            });
            self.create(&app, slow.chain([serial, probe]).collect()).await?;
        }
        self.firing().await;
        Ok(())
    }

    /// Adds `count` jobs to the first app. Each fires twice a minute, and as many on each second.
    pub(super) async fn add_crowd(&mut self, count: u32) -> anyhow::Result<()> {
        tell(format_args!("creating {count} jobs"));
        let job = |index| {
            let second = i64::from(index) % CROWD_PERIOD_S;
            let keys = json!({"schedules": [{"cron": format!("{second}/{CROWD_PERIOD_S} * * * * *")}]});
            Job { name: format!("crowd-{index}"), period: CROWD_PERIOD_S * 1000, phase: second * 1000, keys }
        };
        self.create(&self.apps()[0], (0..count).map(job).collect()).await?;
        self.firing().await;
        Ok(())
    }

    async fn create(&mut self, app: &str, jobs: Vec<Job>) -> anyhow::Result<()> {
        let before = self.bus.state(Stream::Catalog).await?.last;
        for jobs in jobs.chunks(10_000) {
            let spec = |job: &Job| {
                let mut spec = job.keys.clone();
                (spec["name"], spec["run"]) = (json!(job.name), json!({"handler": WORK.name()}));
                spec
            };
            let document = serde_json::from_value(json!({"app": app, "jobs": Vec::from_iter(jobs.iter().map(spec))}))?;
            self.api().await.apply(&ApplyRequest { documents: vec![document], ..ApplyRequest::default() }).await?;
        }
        // A job governs the instants after its time in the catalog.
        let mut unread: HashMap<&str, &Job> = jobs.iter().map(|job| (job.name.as_str(), job)).collect();
        let mut catalog = self.bus.follow(Stream::Catalog, None, before);
        while !unread.is_empty() {
            let message = tokio::time::timeout(Duration::from_secs(60), catalog.next()).await?;
            let entry = read_catalog(self.bus.subjects(), &message)?;
            if let Some(job) = entry.and_then(|entry| unread.remove(&*entry.job()?.name)) {
                let backlog = job.keys["backlog"].as_u64().unwrap_or(10) as usize;
                let schedule = Schedule { backlog, period: job.period, phase: job.phase, after: message.time.millis() };
                self.schedules.insert(format!("{app}/{}", job.name), schedule);
            }
        }
        Ok(())
    }

    fn probes(&self) -> Vec<String> {
        self.apps().iter().map(|app| format!("{app}/probe")).collect()
    }

    /// Waits until every probe has started on time for an instant that is yet to come.
    pub(super) async fn firing(&mut self) {
        let now = Timestamp::now().millis();
        for probe in self.probes() {
            until(&format!("{probe} fires on time"), async || {
                let mut new = self.starts.all().iter().rev().filter(|start| start.instant > now);
                new.any(|start| start.job == probe && start.at - start.instant <= ON_TIME_MS)
            })
            .await;
        }
    }

    /// Waits until firing has caught up, and gives the milliseconds from `since` until every probe had started again.
    pub(super) async fn resumed_after(&mut self, since: Timestamp) -> i64 {
        self.firing().await;
        let (probes, starts) = (self.probes(), self.starts.all());
        let first = |probe: &String| {
            let times = starts.iter().filter(|start| start.job == *probe).map(|start| start.at - since.millis());
            times.filter(|after| *after >= 0).min()
        };
        probes.iter().filter_map(first).max().unwrap_or(0)
    }

    /// The longest that a probe has gone without a start since then, in milliseconds. It is never under their period.
    pub(super) fn longest_gap(&mut self, since: Timestamp) -> i64 {
        let probes = self.probes();
        longest_gap(self.starts.all(), &probes, since.millis())
    }
}
