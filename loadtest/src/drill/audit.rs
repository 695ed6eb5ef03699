//! Gathers the evidence for a verdict.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use cronjet_client::Client;
use cronjet_client::api::{MAX_LIMIT, Run, RunQuery};
use cronjet_events::{RunStatus, Timestamp};
use cronjet_rig::eventually;
use futures_util::{StreamExt, TryStreamExt, stream};

use super::outcome::Outcome;
use super::site::Site;
use super::tell;
use super::verdict::{Evidence, Row, Verdict, judge};

/// Several times the longest lease of the load.
const SETTLING: Duration = Duration::from_secs(60);

impl Site {
    /// Judges all that has happened. The faults must be over.
    pub(super) async fn conclude(&mut self) -> Outcome {
        let (verdict, ended) = (self.audit(Timestamp::EPOCH).await, self.ended_by_themselves());
        Outcome::new(verdict)
            .figure("longest_gap_ms", self.longest_gap(Timestamp::EPOCH))
            .require(ended.is_empty(), format!("processes ended by themselves: {ended:?}"))
    }

    /// Judges the instants from `since` until now, once their runs have had the time to finish.
    pub(super) async fn audit(&mut self, since: Timestamp) -> Verdict {
        self.firing().await;
        self.healthy().await;
        tell("comparing history with the handlers' record");
        let (api, give_up) = (self.api().await, Instant::now() + SETTLING);
        let window = (since.millis(), Timestamp::now().millis());
        loop {
            let history = eventually("history can be read", async || read_history(&api).await).await;
            // Read second, so that it holds the start of every run that history calls finished.
            let starts = self.starts.all();
            let verdict = judge(&Evidence { schedules: &self.schedules, history: &history, starts, window });
            if verdict.unfinished + verdict.lost == 0 || Instant::now() > give_up {
                return verdict;
            }
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
    }
}

async fn read_history(api: &Client) -> cronjet_client::Result<Vec<Row>> {
    let (mut runs, mut query) = (Vec::new(), RunQuery { limit: Some(MAX_LIMIT), ..RunQuery::default() });
    loop {
        let page = api.runs(&query).await?.value;
        runs.extend(page.items);
        query.cursor = page.next_cursor;
        if query.cursor.is_none() {
            return stream::iter(runs).map(|run| with_outcomes(api, run)).buffer_unordered(16).try_collect().await;
        }
    }
}

async fn with_outcomes(api: &Client, run: Run) -> cronjet_client::Result<Row> {
    let went_wrong = run.status.is_finished() && !matches!(run.status, RunStatus::Succeeded | RunStatus::Skipped);
    let mut outcomes = BTreeMap::new();
    if run.attempts > 1 || went_wrong {
        outcomes.extend(api.run(run.id).await?.attempt_history.iter().map(|attempt| (attempt.number, attempt.outcome)));
    }
    Ok(Row { job: format!("{}/{}", run.app, run.job), run, outcomes })
}
