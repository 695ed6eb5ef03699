//! `cronjet job`, and its verbs.

mod change;
mod history;
mod view;

use std::process::ExitCode;

use anyhow::Result;
use cronjet_client::Client;
use cronjet_events::AppName;

use crate::lookup::with_job;
use crate::output::Format;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(Debug, clap::Subcommand)]
enum Verb {
    /// List jobs, with their next fire times
    #[command(alias = "ls")]
    List {
        /// Only this app's
        #[arg(long)]
        app: Option<AppName>,
        #[command(flatten)]
        format: Format,
    },
    /// Print a job as a file that `apply` takes
    Show(Target),
    /// Stop a job's schedules. It can still be run by hand
    Pause {
        #[command(flatten)]
        target: Target,
        /// Why, for whoever wonders later
        #[arg(long)]
        reason: Option<String>,
    },
    /// Start a job's schedules again
    Resume(Target),
    /// Delete a job, and cancel its runs that have not started
    Delete(Target),
    /// List the changes to a job, newest first
    History(Target),
    /// Bring back an earlier definition of a job, or a deleted job, as a new version
    Rollback {
        #[command(flatten)]
        target: Target,
        /// The version to bring back. Without it, the one before the last edit or deletion
        #[arg(long, value_name = "VERSION")]
        to: Option<u32>,
    },
}

#[derive(Debug, clap::Args)]
struct Target {
    /// The job, as APP/NAME
    job: String,
    #[command(flatten)]
    format: Format,
}

pub(crate) async fn run(args: Args, client: &Client) -> Result<ExitCode> {
    match args.verb {
        Verb::List { app, format } => view::list(client, app.as_ref(), format).await,
        Verb::Show(Target { job, format }) => {
            with_job(client, &job, async |job| view::show(client, job, format).await).await
        }
        Verb::Pause { target: Target { job, format }, reason } => {
            with_job(client, &job, async |job| change::pause(client, job, reason.as_deref(), format).await).await
        }
        Verb::Resume(Target { job, format }) => {
            with_job(client, &job, async |job| change::resume(client, job, format).await).await
        }
        Verb::Delete(Target { job, format }) => {
            with_job(client, &job, async |job| change::delete(client, job, format).await).await
        }
        Verb::History(Target { job, format }) => {
            with_job(client, &job, async |job| history::list(client, job, format).await).await
        }
        Verb::Rollback { target: Target { job, format }, to } => {
            with_job(client, &job, async |job| history::roll_back(client, job, to, format).await).await
        }
    }?;
    Ok(ExitCode::SUCCESS)
}
