use std::process::ExitCode;

use anyhow::Result;
use cronjet_client::Client;
use cronjet_events::RunId;

use crate::output::{Format, Out};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The run's id, as `cronjet runs` shows it
    run: RunId,
    #[command(flatten)]
    format: Format,
}

pub(crate) async fn run(args: Args, client: &Client) -> Result<ExitCode> {
    let cancelled = client.cancel(args.run).await?;
    if args.format.json {
        Out::stdout().json(&cancelled)?;
    } else {
        Out::stdout().say(format_args!("run {} is {}", cancelled.id, cancelled.status))?;
    }
    Ok(ExitCode::SUCCESS)
}
