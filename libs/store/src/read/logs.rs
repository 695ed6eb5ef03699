use cronjet_events::RunId;

use crate::{Result, Store};

impl Store {
    /// The sequences of LOGS after `after` that hold chunks of the run, in order.
    ///
    /// Only messages on the subject of the run's own app count, so that no app can write into another's logs. An
    /// unknown run gives `None`. The stream may since have dropped some.
    pub async fn log_sequences(&self, run: RunId, after: u64, limit: u32) -> Result<Option<Vec<u64>>> {
        let Some(app) = self.app_of(run).await? else { return Ok(None) };
        let query = sqlx::query_scalar(
            "SELECT sequence FROM cronjet.log_chunks
             WHERE run_id = $1 AND app = $2 AND sequence > $3 ORDER BY sequence LIMIT $4",
        );
        let after = i64::try_from(after).unwrap_or(i64::MAX);
        let query = query.bind(run.get()).bind(&*app).bind(after).bind(i64::from(limit));
        Ok(Some(query.fetch_all(&self.pool).await?.into_iter().map(i64::cast_unsigned).collect()))
    }
}
