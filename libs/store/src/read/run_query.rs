//! The one statement that finds runs. It reads all three tables at once, so a run that is finishing shows exactly once.
//!
//! Each index has the status before the id. The statement takes the newest rows of each status and merges them, so a
//! rare status costs no more than a common one, and no further index is needed for lists of every status.

use std::ops::RangeInclusive;

use cronjet_events::{AppName, RunStatus};
use sqlx::postgres::PgRow;
use sqlx::{AssertSqlSafe, PgPool};

use crate::Result;

/// Whose runs are wanted.
pub(super) enum Scope<'a> {
    All,
    App(&'a AppName),
    Jobs(Vec<i32>),
}

/// Runs and skip records, newest first.
pub(super) struct RunQuery<'a> {
    pub(super) scope: Scope<'a>,
    pub(super) status: Option<RunStatus>,
    pub(super) ids: RangeInclusive<i64>,
    pub(super) limit: u32,
    /// Whether to fetch what lists do not show, which can be large.
    pub(super) with_details: bool,
}

const SHARED: &str = "id, app, job, job_version, schedule";
const NO_SKIP: &str = "NULL::text AS reason, NULL::bigint AS count, NULL::timestamptz AS last_at";
const NO_ATTEMPT: &str = "NULL::bigint AS attempt_id, NULL::timestamptz AS attempt_started_at,
    NULL::timestamptz AS attempt_finished_at, NULL::integer AS attempt_shard, NULL::integer AS attempt_number,
    NULL::text AS attempt_step, NULL::text AS attempt_outcome, NULL::text AS attempt_result,
    NULL::text AS attempt_error";
const ATTEMPT: &str = "attempt_id, attempt_started_at, attempt_finished_at, attempt_shard, attempt_number,
    attempt_step, attempt_outcome, attempt_result, attempt_error";
const NEWEST: &str = "ORDER BY id DESC LIMIT $3";

impl RunQuery<'_> {
    pub(super) async fn fetch(&self, pool: &PgPool) -> Result<Vec<PgRow>> {
        let query = sqlx::query(AssertSqlSafe(self.sql()));
        let query = query.bind(self.ids.start()).bind(self.ids.end()).bind(i64::from(self.limit));
        let query = match &self.scope {
            Scope::All => query,
            Scope::App(app) => query.bind(&***app),
            Scope::Jobs(ids) => query.bind(ids),
        };
        Ok(query.fetch_all(pool).await?)
    }

    fn sql(&self) -> String {
        let tables = [self.open(), self.finished(), self.skipped()];
        let tables: Vec<_> = tables.into_iter().flatten().map(|select| format!("({select})")).collect();
        format!("SELECT * FROM ({}) found {NEWEST}", tables.join(" UNION ALL "))
    }

    fn open(&self) -> Option<String> {
        use RunStatus::{Queued, Running, Scheduled, Stopping};
        let statuses = self.statuses(&[Scheduled, Queued, Running, Stopping])?;
        let details = self.details("params, key", NO_ATTEMPT);
        Some(self.probe(
            &statuses,
            &format!(
                "SELECT {SHARED}, status::text, scheduled_at, started_at, NULL::timestamptz AS finished_at, attempts,
                    executor, NULL::text AS error, {NO_SKIP} {details}
                 FROM cronjet.open_runs WHERE status = wanted_status"
            ),
        ))
    }

    fn finished(&self) -> Option<String> {
        use RunStatus::{Cancelled, Expired, Failed, Succeeded, TimedOut};
        let statuses = self.statuses(&[Succeeded, Failed, TimedOut, Cancelled, Expired])?;
        let details = self.details("params, key", ATTEMPT);
        let select = format!(
            "SELECT {SHARED}, status::text, scheduled_at, started_at, finished_at, attempts, executor, error,
                {NO_SKIP} {details}
             FROM cronjet.runs WHERE status = wanted_status"
        );
        if !matches!(self.scope, Scope::Jobs(_)) {
            return Some(self.probe(&statuses, &select));
        }
        // Slices are in the order of their ids, so the older ones are not read once the page is full.
        let in_slice =
            self.probe(&statuses, &format!("{select} AND slice = number AND id BETWEEN first_id AND last_id"));
        Some(format!(
            "SELECT sliced.* FROM cronjet.slices, LATERAL ({in_slice}) sliced
             WHERE first_id <= $2 ORDER BY number DESC, id DESC LIMIT $3"
        ))
    }

    fn skipped(&self) -> Option<String> {
        let statuses = self.statuses(&[RunStatus::Skipped])?;
        let details = self.details("NULL::text AS params, NULL::text AS key", NO_ATTEMPT);
        Some(self.probe(
            &statuses,
            &format!(
                "SELECT {SHARED}, wanted_status::text AS status, first_at AS scheduled_at,
                    NULL::timestamptz AS started_at, NULL::timestamptz AS finished_at, 0 AS attempts,
                    NULL::text AS executor, NULL::text AS error, reason, count, last_at {details}
                 FROM cronjet.skips WHERE true"
            ),
        ))
    }

    /// Runs `select` within the scope once for each status, and keeps the newest rows of them all.
    fn probe(&self, statuses: &str, select: &str) -> String {
        let (jobs, in_scope) = match self.scope {
            Scope::All => ("", "id >= 0"),
            Scope::App(_) => ("", "app = $4"),
            Scope::Jobs(_) => ("unnest($4::integer[]) wanted_job,", "job_id = wanted_job"),
        };
        format!(
            "SELECT probed.* FROM {jobs} unnest('{{{statuses}}}'::cronjet.run_status[]) wanted_status,
             LATERAL ({select} AND {in_scope} AND id BETWEEN $1 AND $2 {NEWEST}) probed {NEWEST}"
        )
    }

    /// Those of a table's statuses that are wanted, with commas between.
    fn statuses(&self, held: &[RunStatus]) -> Option<String> {
        let wanted = held.iter().filter(|status| self.status.is_none_or(|wanted| wanted == **status));
        let words: Vec<_> = wanted.map(|status| status.as_str()).collect();
        (!words.is_empty()).then(|| words.join(","))
    }

    fn details(&self, submitted: &str, attempt: &str) -> String {
        if self.with_details { format!(", {submitted}, {attempt}") } else { String::new() }
    }
}
