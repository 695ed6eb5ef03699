use std::process::ExitCode;

use anyhow::Result;
use cronjet_client::Client;
use cronjet_events::RunId;

use super::follow::{LogPrinter, LogStyle, report};
use crate::output::{self, Out};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The run's id, as `cronjet runs` shows it
    run: RunId,
    /// Keep printing until the run ends
    #[arg(long, short)]
    follow: bool,
    /// Start each line with its time
    #[arg(long, short)]
    timestamps: bool,
    /// Print a JSON array, or with --follow one JSON object a line
    #[arg(long)]
    json: bool,
}

pub(crate) async fn run(args: Args, client: &Client) -> Result<ExitCode> {
    let style = match (args.json, args.follow) {
        (false, _) => LogStyle::Text { timestamps: args.timestamps },
        (true, true) => LogStyle::JsonLines,
        (true, false) => LogStyle::JsonArray(Vec::new()),
    };
    let mut printer = LogPrinter::new(client, args.run, Out::stdout(), style);
    // The first look is not repeated, so that a wrong address or id fails at once.
    let mut run = printer.catch_up().await?;
    if args.follow && !run.run.status.is_finished() {
        run.value = printer.follow().await?;
    } else {
        printer.finish()?;
    }
    report(&output::fetched(run));
    Ok(ExitCode::SUCCESS)
}
