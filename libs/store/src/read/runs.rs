use std::collections::HashMap;

use cronjet_events::api::{AttemptView, Run, RunDetail, Skip, Trigger};
use cronjet_events::{AppName, AttemptId, JobName, RunId, RunStatus};
use sqlx::Row;
use sqlx::postgres::PgRow;

use super::Columns;
use super::run_query::{RunQuery, Scope};
use crate::{Result, Store};

/// Which runs to list. The default is the newest 50 of all.
#[derive(Clone, Debug)]
pub struct RunFilter {
    /// Only those of this app.
    pub app: Option<AppName>,
    /// Only those of jobs of this name, in any app unless `app` is given.
    pub job: Option<JobName>,
    /// Only those that stand so.
    pub status: Option<RunStatus>,
    /// Only those with a lower id. Give the last id of a page to get the next.
    pub before: Option<RunId>,
    /// At most this many.
    pub limit: u32,
}

impl Default for RunFilter {
    fn default() -> Self {
        Self { app: None, job: None, status: None, before: None, limit: 50 }
    }
}

impl Store {
    /// Open runs, finished runs and skip records, highest id first.
    pub async fn runs(&self, filter: &RunFilter) -> Result<Vec<Run>> {
        let scope = match (&filter.app, &filter.job) {
            (app, Some(job)) => Scope::Jobs(self.job_ids(app.as_ref(), job).await?),
            (Some(app), None) => Scope::App(app),
            (None, None) => Scope::All,
        };
        let ids = 0..=filter.before.map_or(i64::MAX, |before| before.get() - 1);
        let query = RunQuery { scope, status: filter.status, ids, limit: filter.limit, with_details: false };
        let mut runs = query.fetch(&self.pool).await?.iter().map(read_run).collect::<Result<Vec<_>>>()?;
        self.fill_in_executors(&mut runs).await?;
        Ok(runs)
    }

    /// All that is known of a run or a skip record.
    pub async fn run(&self, id: RunId) -> Result<Option<RunDetail>> {
        let Some(row) = self.find(id, true).await? else { return Ok(None) };
        let mut run = read_run(&row)?;
        let mut history = if run.attempts > 0 { self.earlier_attempts(id).await? } else { Vec::new() };
        let closing = row.try_get::<Option<i64>, _>("attempt_id")?.map(|_| read_attempt(&row)).transpose()?;
        let has_one_shard = history.iter().chain(&closing).all(|attempt| attempt.shard == 0 && attempt.step.is_none());
        let result = closing.as_ref().filter(|_| has_one_shard).and_then(|attempt| attempt.result.clone());
        history.extend(closing);
        history.sort_by_key(|attempt| attempt.id);
        run.executor = run.executor.or_else(|| history.last().map(|attempt| attempt.executor.clone()));
        let (params, key) = (row.maybe_parsed("params")?, row.try_get("key")?);
        Ok(Some(RunDetail { run, params, key, result, attempt_history: history }))
    }

    pub(super) async fn app_of(&self, id: RunId) -> Result<Option<AppName>> {
        self.find(id, false).await?.map(|row| row.parsed("app")).transpose()
    }

    async fn find(&self, id: RunId, with_details: bool) -> Result<Option<PgRow>> {
        let query = RunQuery { scope: Scope::All, status: None, ids: id.get()..=id.get(), limit: 1, with_details };
        Ok(query.fetch(&self.pool).await?.pop())
    }

    async fn earlier_attempts(&self, run: RunId) -> Result<Vec<AttemptView>> {
        let query = sqlx::query("SELECT * FROM cronjet.attempts WHERE run_id = $1").bind(run.get());
        query.fetch_all(&self.pool).await?.iter().map(read_attempt).collect()
    }

    /// A run that ended or was restored between two attempts has no executor in its own row.
    async fn fill_in_executors(&self, runs: &mut [Run]) -> Result<()> {
        let lacking = runs.iter_mut().filter(|run| run.attempts > 0 && run.executor.is_none());
        let mut lacking: HashMap<i64, &mut Run> = lacking.map(|run| (run.id.get(), run)).collect();
        if lacking.is_empty() {
            return Ok(());
        }
        let query = sqlx::query(
            "SELECT id, executor FROM unnest($1::bigint[]) id, LATERAL (
                SELECT executor FROM cronjet.attempts WHERE run_id = id ORDER BY attempt_id DESC LIMIT 1
             ) latest",
        );
        for row in query.bind(lacking.keys().copied().collect::<Vec<_>>()).fetch_all(&self.pool).await? {
            if let Some(run) = lacking.get_mut(&row.try_get("id")?) {
                run.executor = Some(row.parsed("executor")?);
            }
        }
        Ok(())
    }
}

fn read_run(row: &PgRow) -> Result<Run> {
    let skip = match row.maybe_parsed("reason")? {
        Some(reason) => Some(Skip { reason, count: row.u64("count")?, until: row.time("last_at")? }),
        None => None,
    };
    let (scheduled_at, started_at) = (row.time("scheduled_at")?, row.maybe_time("started_at")?);
    Ok(Run {
        id: RunId::from_bits(row.u64("id")?),
        app: row.parsed("app")?,
        job: row.parsed("job")?,
        job_version: row.u32("job_version")?,
        status: row.parsed("status")?,
        trigger: row.try_get::<Option<i16>, _>("schedule")?.map_or(Trigger::Submit, |_| Trigger::Schedule),
        scheduled_at,
        started_at,
        late: Run::is_late(scheduled_at, started_at),
        finished_at: row.maybe_time("finished_at")?,
        attempts: row.u32("attempts")?,
        executor: row.maybe_parsed("executor")?,
        error: row.try_get("error")?,
        skip,
    })
}

fn read_attempt(row: &PgRow) -> Result<AttemptView> {
    Ok(AttemptView {
        id: AttemptId::from_bits(row.u64("attempt_id")?),
        step: row.maybe_parsed("attempt_step")?,
        shard: row.u32("attempt_shard")?,
        number: row.u32("attempt_number")?,
        executor: row.parsed("executor")?,
        started_at: row.time("attempt_started_at")?,
        finished_at: row.time("attempt_finished_at")?,
        outcome: row.parsed("attempt_outcome")?,
        result: row.maybe_parsed("attempt_result")?,
        error: row.try_get("attempt_error")?,
    })
}
