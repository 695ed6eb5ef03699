//! The handlers' own record of what ran: a file to which each command adds a line.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use cronjet_client::{Client, RunStatus, Timestamp};
use cronjet_rig::{Rig, eventually};

use crate::support::{all_runs, apply};

const SECOND: Duration = Duration::from_secs(1);

/// Once-a-second jobs, and what they have written.
pub(crate) struct Record {
    path: PathBuf,
    jobs: Vec<String>,
}

impl Record {
    /// Creates `count` jobs in each app.
    pub(crate) async fn start(rig: &Rig, client: &Client, apps: &[&str], count: usize) -> Self {
        let job = r#"schedules: [{ cron: "* * * * * *" }], run: { command: "echo $CRONJET_JOB $CRONJET_SCHEDULED_AT >> record" }"#;
        let jobs: String = (0..count).map(|index| format!("- {{ name: job-{index}, {job} }}\n")).collect();
        for app in apps {
            apply(client, &format!("app: {app}\njobs:\n{jobs}")).await;
        }
        let names = apps.iter().flat_map(|app| (0..count).map(move |index| format!("{app}/job-{index}")));
        Self { path: rig.dir().join("record"), jobs: names.collect() }
    }

    fn read(&self) -> BTreeMap<String, Vec<Timestamp>> {
        let mut instants: BTreeMap<_, _> = self.jobs.iter().map(|job| (job.clone(), Vec::new())).collect();
        for line in std::fs::read_to_string(&self.path).unwrap_or_default().split_inclusive('\n') {
            if let Some((job, instant)) = line.strip_suffix('\n').and_then(|line| line.split_once(' ')) {
                instants.get_mut(job).unwrap().push(instant.parse().unwrap());
            }
        }
        instants
    }

    /// Waits until every job has run for an instant at least `seconds` from now.
    pub(crate) async fn goes_on_for(&self, seconds: u32) {
        let target = Timestamp::now() + SECOND * seconds;
        eventually("every job goes on running", async || {
            self.read().into_iter().find(|(_, instants)| instants.last() < Some(&target)).map_or(Ok(()), Err)
        })
        .await;
    }

    /// Checks that each job ran once for every second from its first to its last, in order, and that history agrees.
    pub(crate) async fn assert_exactly_once(&self, client: &Client) {
        let record = self.read();
        for (job, instants) in &record {
            assert!(instants.windows(2).all(|pair| pair[0] + SECOND == pair[1]), "{job} ran for {instants:?}");
        }
        let ran: BTreeSet<_> =
            record.iter().flat_map(|(job, instants)| instants.iter().map(|at| (job.clone(), *at))).collect();
        eventually("history has each run that the handlers saw, once", async || {
            let (mut seen, mut succeeded) = (BTreeSet::new(), BTreeSet::new());
            for run in all_runs(client).await {
                let occurrence = (format!("{}/{}", run.app, run.job), run.scheduled_at);
                assert!(seen.insert(occurrence.clone()), "history has {occurrence:?} twice");
                succeeded.extend((run.status == RunStatus::Succeeded && run.attempts == 1).then_some(occurrence));
            }
            ran.difference(&succeeded).next().cloned().map_or(Ok(()), Err)
        })
        .await;
    }
}
