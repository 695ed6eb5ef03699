//! `job history` and `job rollback`.

use anyhow::{Context, Result};
use cronjet_client::Client;
use cronjet_events::api::{JobChange, JobRevision, MAX_LIMIT, PageQuery};
use cronjet_events::job::JobSpec;
use cronjet_events::{JobRef, Timestamp};

use super::change::announce;
use crate::commands::{describe, diff};
use crate::output::{FAINT, Format, Out, Piece, Table, plain, shortened, styled, time};

pub(super) async fn list(client: &Client, job: &JobRef, format: Format) -> Result<()> {
    let revisions = revisions(client, job).await?;
    if format.json {
        return Ok(Out::stdout().json(&revisions)?);
    }
    let now = Timestamp::now();
    let rows = revisions.iter().enumerate().map(|(index, revision)| row(revision, revisions.get(index + 1), now));
    Ok(Table::new(["VERSION", "CHANGE", "WHEN", "BY", "NOTE"], rows).print(&mut Out::stdout())?)
}

fn row(revision: &JobRevision, previous: Option<&JobRevision>, now: Timestamp) -> [Piece; 5] {
    let note = match (revision.change, previous) {
        (JobChange::Updated, Some(previous)) => diff::changed_keys(&previous.spec, &revision.spec).join(", "),
        (JobChange::Paused, _) => revision.pause.clone().and_then(|pause| pause.reason).unwrap_or_default(),
        _ => String::new(),
    };
    [
        plain(revision.version),
        styled(describe::change_style(revision.change), revision.change.as_str()),
        plain(time::relative(revision.at, now)),
        plain(&revision.by),
        styled(FAINT, shortened(&note, 60)),
    ]
}

pub(super) async fn roll_back(client: &Client, job: &JobRef, to: Option<u32>, format: Format) -> Result<()> {
    let revisions = revisions(client, job).await?;
    let latest = revisions.first().with_context(|| format!("{job} has no history"))?;
    let exists = latest.change != JobChange::Deleted;
    let version = to.unwrap_or(latest.version - u32::from(exists));
    let wanted = revisions.iter().find(|revision| revision.version == version).with_context(|| match to {
        Some(version) => format!("{job} has no version {version}: `cronjet job history {job}` lists them"),
        None => format!("{job} was never edited, so there is nothing to roll back"),
    })?;
    // A job that was paused when it was deleted must not come back firing.
    let spec = JobSpec { paused: latest.pause.is_some(), ..wanted.spec.clone() };
    let restored = client.put_job(job, &spec, exists.then_some(latest.version)).await?;
    let words = match restored.meta.version {
        same if same == latest.version => format!("{job} already has the definition of version {version}"),
        new => format!("rolled {job} back to version {version}, as version {new}"),
    };
    announce(restored, format, words)?;
    if format.json { Ok(()) } else { diff::print(&mut Out::stdout(), &latest.spec, &wanted.spec) }
}

async fn revisions(client: &Client, job: &JobRef) -> Result<Vec<JobRevision>> {
    let (mut query, mut revisions) = (PageQuery { limit: Some(MAX_LIMIT), cursor: None }, Vec::new());
    loop {
        let page = client.job_history(job, &query).await?;
        revisions.extend(page.items);
        query.cursor = page.next_cursor;
        if query.cursor.is_none() {
            return Ok(revisions);
        }
    }
}
