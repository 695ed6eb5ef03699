//! `job list` and `job show`.

use anyhow::Result;
use cronjet_client::Client;
use cronjet_events::api::{Job, ProblemCode};
use cronjet_events::job::{Defaults, JobFile};
use cronjet_events::{AppName, JobRef, Timestamp};

use crate::commands::describe;
use crate::lookup;
use crate::output::{self, FAINT, Format, NOTABLE, Out, Piece, Table, plain, shortened, styled, time};

pub(super) async fn list(client: &Client, app: Option<&AppName>, format: Format) -> Result<()> {
    let jobs = match (lookup::jobs(client, app, usize::MAX).await, app) {
        (Err(error), Some(app)) if lookup::has_code(&error, ProblemCode::NoSuchApp) => {
            return Err(lookup::no_such_app(client, app).await);
        }
        (jobs, _) => output::fetched(jobs?),
    };
    if format.json {
        Out::stdout().json(&jobs)?;
    } else if jobs.is_empty() {
        output::remark("no jobs yet: write a job file, and load it with `cronjet apply -f FILE`");
    } else {
        let now = Timestamp::now();
        let rows = jobs.iter().map(|job| row(job, now));
        Table::new(["JOB", "SCHEDULE", "NEXT", "DOES"], rows).print(&mut Out::stdout())?;
    }
    Ok(())
}

fn row(job: &Job, now: Timestamp) -> [Piece; 4] {
    let next = match job.meta.outlook.next_fires.first() {
        Some(fire) => plain(time::relative(*fire, now)),
        None if job.spec.paused => styled(NOTABLE, "paused"),
        None if job.spec.schedules.is_empty() => styled(FAINT, "-"),
        None => styled(FAINT, "ended"),
    };
    [
        plain(format_args!("{}/{}", job.app, job.spec.name.as_deref().unwrap_or_default())),
        plain(shortened(&describe::schedules(&job.spec), 45)),
        next,
        styled(FAINT, shortened(&describe::work(&job.spec), 40)),
    ]
}

pub(super) async fn show(client: &Client, name: &JobRef, format: Format) -> Result<()> {
    let (job, mut out, now) = (client.job(name).await?, Out::stdout(), Timestamp::now());
    if format.json {
        return Ok(out.json(&job)?);
    }
    let pause = job.meta.pause.map(|pause| {
        let reason = pause.reason.map(|reason| format!(": {reason}")).unwrap_or_default();
        format!("paused since {} ({}){reason}", pause.since, time::relative(pause.since, now))
    });
    let facts =
        [Some(format!("{name}, version {}", job.meta.version)), pause, describe::next_fires(&job.meta.outlook, now)];
    for fact in facts.into_iter().flatten().chain(job.meta.outlook.warnings) {
        out.line([styled(FAINT, format_args!("# {fact}"))])?;
    }
    let file = JobFile { app: job.app, defaults: Defaults::default(), jobs: vec![job.spec] };
    for line in serde_saphyr::to_string(&file)?.lines() {
        let line = out.quoted(output::PLAIN, line);
        out.line([line])?;
    }
    Ok(())
}
