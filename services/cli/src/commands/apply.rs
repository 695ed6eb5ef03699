use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use cronjet_client::Client;
use cronjet_events::Timestamp;
use cronjet_events::api::{Applied, AppliedJob, ApplyRequest, JobChange};

use super::{describe, diff};
use crate::job_file;
use crate::output::{self, FAINT, Format, Out, STRONG, plain, styled};

/// Of missing executors.
const WARNINGS: usize = 10;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Job files, in YAML or JSON. `-` is standard input
    #[arg(short, long = "file", value_name = "FILE", required = true, num_args = 1..)]
    files: Vec<PathBuf>,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Also delete the jobs of these files' apps that the files do not have
    #[arg(long)]
    prune: bool,
    #[command(flatten)]
    format: Format,
}

pub(crate) async fn run(args: Args, client: &Client) -> Result<ExitCode> {
    let request = ApplyRequest { dry_run: args.dry_run, prune: args.prune, ..job_file::read(&args.files)? };
    let applied = output::written(client.apply(&request).await?);
    if args.format.json {
        Out::stdout().json(&applied)?;
    } else {
        print(&mut Out::stdout(), &applied)?;
    }
    for job in &applied.jobs {
        job.outlook
            .warnings
            .iter()
            .for_each(|warning| output::warn(format_args!("{}/{}: {warning}", job.app, job.name)));
    }
    warn_of_missing_executors(client, &applied).await;
    Ok(ExitCode::SUCCESS)
}

fn print(out: &mut Out, applied: &Applied) -> Result<()> {
    let now = Timestamp::now();
    for app in &applied.new_apps {
        out.line([styled(describe::change_style(JobChange::Created), "created app "), styled(STRONG, app)])?;
    }
    for job in applied.jobs.iter().filter(|job| job.change != JobChange::Unchanged) {
        out.line([
            styled(describe::change_style(job.change), job.change.as_str()),
            styled(STRONG, format_args!(" {}/{}", job.app, job.name)),
            styled(FAINT, prospects(job, now).map(|prospects| format!("  {prospects}")).unwrap_or_default()),
        ])?;
        if let (Some(before), Some(after)) = (&job.before, &job.after) {
            diff::print(out, before, after)?;
        }
    }
    let note = if applied.dry_run { " (dry run: nothing was changed)" } else { "" };
    Ok(out.line([plain(summary(applied)), styled(STRONG, note)])?)
}

fn prospects(job: &AppliedJob, now: Timestamp) -> Option<String> {
    let spec = job.after.as_ref()?;
    if job.paused {
        Some("paused".into())
    } else if spec.schedules.is_empty() {
        Some("runs only by hand".into())
    } else {
        describe::next_fires(&job.outlook, now)
    }
}

fn summary(applied: &Applied) -> String {
    let tally = |change: JobChange| {
        let jobs = applied.jobs.iter().filter(|job| job.change == change).count();
        (jobs > 0).then(|| format!("{jobs} {}", change.as_str()))
    };
    let changes = [JobChange::Created, JobChange::Updated, JobChange::Deleted, JobChange::Unchanged];
    let tallies: Vec<_> = changes.into_iter().filter_map(tally).collect();
    if tallies.is_empty() { "no jobs".into() } else { tallies.join(", ") }
}

/// A courtesy, so its own failure is not worth a word.
async fn warn_of_missing_executors(client: &Client, applied: &Applied) {
    let specs = applied.jobs.iter().filter_map(|job| Some((&job.app, job.after.as_ref()?)));
    let needs: BTreeSet<_> = specs.flat_map(|(app, spec)| spec.lanes().map(move |lane| (app, lane))).collect();
    if !needs.is_empty()
        && let Ok(status) = client.status().await
    {
        let advice = |(app, (queue, handler))| {
            describe::missing_executor(&status, app)
                .or_else(|| describe::missing_handler(&status, app, &queue, &handler))
        };
        needs.into_iter().filter_map(advice).collect::<BTreeSet<_>>().into_iter().take(WARNINGS).for_each(output::warn);
    }
}
