//! Finds jobs, and says which one a mistyped name probably meant.

use anyhow::{Result, anyhow, bail};
use cronjet_client::{Client, Fetched};
use cronjet_events::api::{Job, MAX_LIMIT, PageQuery, ProblemCode};
use cronjet_events::{AppName, JobRef, nearest};

/// A suggestion is not worth reading more jobs than this.
const SEARCHED: usize = 5000;

/// The first `most` jobs or a few more, of one app or of all.
pub(crate) async fn jobs(client: &Client, app: Option<&AppName>, most: usize) -> Result<Fetched<Vec<Job>>> {
    let mut all = Fetched { value: Vec::new(), stale: false };
    let mut query = PageQuery { limit: Some(MAX_LIMIT), cursor: None };
    loop {
        let Fetched { value: page, stale } = client.jobs(app, &query).await?;
        all.value.extend(page.items);
        all.stale |= stale;
        query.cursor = page.next_cursor;
        if query.cursor.is_none() || all.len() >= most {
            return Ok(all);
        }
    }
}

/// Does `action` to the job that `typed` names. If there is none, the error suggests one.
pub(crate) async fn with_job<T>(
    client: &Client,
    typed: &str,
    action: impl AsyncFnOnce(&JobRef) -> Result<T>,
) -> Result<T> {
    if !typed.contains('/') {
        bail!("a job is named APP/NAME, and `{typed}` has no app{}", job_advice(client, None, typed).await);
    }
    let job: JobRef = typed.parse()?;
    match action(&job).await {
        Err(error) if has_code(&error, ProblemCode::NoSuchJob) => {
            bail!("{error}{}", job_advice(client, Some(&job.app), &job.name).await)
        }
        done => done,
    }
}

/// The error for an app that does not exist.
pub(crate) async fn no_such_app(client: &Client, typed: &AppName) -> anyhow::Error {
    let apps = client.apps(&PageQuery { limit: Some(MAX_LIMIT), cursor: None }).await;
    let apps = apps.map(|page| page.value.items).unwrap_or_default();
    anyhow!("there is no app {typed}{}", advice(nearest(typed, apps.iter().map(|app| &*app.name))))
}

pub(crate) fn has_code(error: &anyhow::Error, code: ProblemCode) -> bool {
    error.downcast_ref().and_then(cronjet_client::Error::code) == Some(code)
}

/// Looks in the job's own app first, and then in all.
async fn job_advice(client: &Client, app: Option<&AppName>, name: &str) -> String {
    for scope in app.into_iter().map(Some).chain([None]) {
        let jobs = jobs(client, scope, SEARCHED).await.map(|jobs| jobs.value).unwrap_or_default();
        let known: Vec<JobRef> = jobs.iter().filter_map(Job::reference).collect();
        if let Some(meant) = likeliest(&known, app, name) {
            return advice(Some(meant));
        }
    }
    advice(None::<JobRef>)
}

/// Names and apps are compared apart, because a shared `APP/` would make any two short names look alike.
fn likeliest<'a>(known: &'a [JobRef], app: Option<&AppName>, name: &str) -> Option<&'a JobRef> {
    let name = nearest(name, known.iter().map(|job| &*job.name))?;
    let namesakes = || known.iter().filter(|job| &*job.name == name);
    let app = app.and_then(|app| nearest(app, namesakes().map(|job| &*job.app)));
    namesakes().find(|job| app.is_none_or(|app| &*job.app == app))
}

fn advice(meant: Option<impl std::fmt::Display>) -> String {
    meant.map_or("; `cronjet job list` shows what there is".into(), |meant| format!("; did you mean {meant}?"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggests_by_name_and_then_by_app() {
        let known = ["accounts/invoices", "billing/invoices", "billing/abc"].map(|job| job.parse().unwrap());
        let meant = |app: &str, name| likeliest(&known, app.parse().ok().as_ref(), name).map(JobRef::to_string);
        assert_eq!(meant("biling", "invoice").as_deref(), Some("billing/invoices"));
        assert_eq!(meant("", "abc").as_deref(), Some("billing/abc"));
        assert_eq!(meant("billing", "xyz"), None);
    }
}
