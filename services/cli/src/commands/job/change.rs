//! `job pause`, `job resume` and `job delete`.

use anyhow::Result;
use cronjet_client::{Client, Written};
use cronjet_events::api::Job;
use cronjet_events::{JobRef, Timestamp};

use crate::commands::describe;
use crate::output::{self, Format, Out};

pub(super) async fn pause(client: &Client, job: &JobRef, reason: Option<&str>, format: Format) -> Result<()> {
    announce(
        client.pause(job, reason).await?,
        format,
        format!("paused {job}; runs that already wait still start, unless you cancel them"),
    )
}

pub(super) async fn resume(client: &Client, job: &JobRef, format: Format) -> Result<()> {
    let resumed = client.resume(job).await?;
    let next = describe::next_fires(&resumed.meta.outlook, Timestamp::now());
    announce(resumed, format, format!("resumed {job}{}", next.map(|next| format!("; {next}")).unwrap_or_default()))
}

pub(super) async fn delete(client: &Client, job: &JobRef, format: Format) -> Result<()> {
    let words = format!("deleted {job}; `cronjet job rollback {job}` brings it back");
    announce(client.delete_job(job, None).await?, format, words)
}

/// Prints `words`, or with `--json` the job.
pub(super) fn announce(job: Written<Job>, format: Format, words: String) -> Result<()> {
    let job = output::written(job);
    Ok(if format.json { Out::stdout().json(&job) } else { Out::stdout().say(words) }?)
}
