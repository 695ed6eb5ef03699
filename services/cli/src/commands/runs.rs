use std::process::ExitCode;

use anyhow::{Result, ensure};
use cronjet_client::{Client, Fetched};
use cronjet_events::api::{MAX_LIMIT, PageQuery, ProblemCode, Run, RunQuery};
use cronjet_events::{AppName, JobRef, RunStatus, Timestamp};

use super::describe;
use crate::lookup;
use crate::output::{self, FAINT, Format, Out, Piece, Table, plain, shortened, styled, time};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Only this job's, as APP/NAME
    job: Option<String>,
    /// Only this app's
    #[arg(long)]
    app: Option<AppName>,
    /// Only those that are scheduled, queued, running, stopping, succeeded, failed, timed_out, cancelled, expired or
    /// skipped
    #[arg(long)]
    status: Option<RunStatus>,
    /// How many to show
    #[arg(long, short = 'n', default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    #[command(flatten)]
    format: Format,
}

pub(crate) async fn run(args: Args, client: &Client) -> Result<ExitCode> {
    let runs = match (&args.job, &args.app) {
        (None, _) => of_app(&args, client).await?,
        (Some(name), Some(app)) if !name.contains('/') => of_job(&args, client, &format!("{app}/{name}")).await?,
        (Some(job), _) => of_job(&args, client, job).await?,
    };
    if args.format.json {
        Out::stdout().json(&runs)?;
    } else if runs.is_empty() {
        output::remark(what_next(&args));
    } else {
        let now = Timestamp::now();
        let headings = ["RUN", "JOB", "STATUS", "SCHEDULED", "TOOK", "NOTE"];
        Table::new(headings, runs.iter().map(|run| row(run, now))).print(&mut Out::stdout())?;
    }
    Ok(ExitCode::SUCCESS)
}

async fn of_app(args: &Args, client: &Client) -> Result<Vec<Run>> {
    let runs = fetch(args, client, RunQuery { app: args.app.clone(), ..RunQuery::default() }).await?;
    if let Some(app) = args.app.as_ref().filter(|_| runs.is_empty())
        && let Err(error) = client.jobs(Some(app), &PageQuery { limit: Some(1), cursor: None }).await
        && error.code() == Some(ProblemCode::NoSuchApp)
    {
        return Err(lookup::no_such_app(client, app).await);
    }
    Ok(runs)
}

async fn of_job(args: &Args, client: &Client, typed: &str) -> Result<Vec<Run>> {
    lookup::with_job(client, typed, async |job: &JobRef| {
        ensure!(args.app.as_ref().is_none_or(|app| *app == job.app), "{job} is not in the app that --app names");
        let query = RunQuery { app: Some(job.app.clone()), job: Some(job.name.clone()), ..RunQuery::default() };
        let runs = fetch(args, client, query).await?;
        if runs.is_empty() {
            // A job that never existed is a mistyped name, not an empty list.
            client.job_history(job, &PageQuery { limit: Some(1), cursor: None }).await?;
        }
        Ok(runs)
    })
    .await
}

async fn fetch(args: &Args, client: &Client, scope: RunQuery) -> Result<Vec<Run>> {
    let (mut query, mut runs, mut stale) = (RunQuery { status: args.status, ..scope }, Vec::new(), false);
    loop {
        query.limit = Some((args.limit - runs.len() as u32).min(MAX_LIMIT));
        let page = client.runs(&query).await?;
        stale |= page.stale;
        runs.extend(page.value.items);
        query.cursor = page.value.next_cursor;
        if query.cursor.is_none() || runs.len() >= args.limit as usize {
            return Ok(output::fetched(Fetched { value: runs, stale }));
        }
    }
}

fn what_next(args: &Args) -> String {
    match (args.status, &args.job) {
        (Some(status), _) => format!("no run here has the status {status}; leave out --status to see the others"),
        (None, Some(job)) => format!("{job} has no runs yet: start one with `cronjet run`"),
        (None, None) => {
            "no runs yet: `cronjet job list` shows what is due, and `cronjet run APP/NAME` starts one".into()
        }
    }
}

fn row(run: &Run, now: Timestamp) -> [Piece; 6] {
    let notes: Vec<_> = describe::lateness(run).into_iter().chain(describe::cause(run)).collect();
    [
        plain(run.id),
        plain(format_args!("{}/{}", run.app, run.job)),
        styled(describe::status_style(run.status), run.status),
        plain(time::relative(run.scheduled_at, now)),
        plain(describe::duration(run, now).unwrap_or("-".into())),
        styled(FAINT, shortened(&notes.join("; "), 60)),
    ]
}
