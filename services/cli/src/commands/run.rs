use std::process::ExitCode;

use anyhow::Result;
use cronjet_client::Client;
use cronjet_events::api::SubmitRequest;
use cronjet_events::{Json, RunStatus, Span, Timestamp};

use super::follow::{LogPrinter, LogStyle, report};
use crate::lookup;
use crate::output::{self, Format, Out, time};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The job, as APP/NAME
    job: String,
    /// A JSON object to lay over the job's parameters
    #[arg(long, value_name = "JSON", value_parser = parse_params)]
    params: Option<Json>,
    /// Start no sooner than this: an instant such as 2027-03-01T09:00:00Z, or a delay such as +10m
    #[arg(long, value_name = "TIME", value_parser = parse_start)]
    at: Option<Timestamp>,
    /// Makes the command safe to repeat: the same key gives the same run
    #[arg(long)]
    key: Option<String>,
    /// Print the run's log until it ends, and exit with 0 only if it succeeded
    #[arg(long, short)]
    wait: bool,
    #[command(flatten)]
    format: Format,
}

pub(crate) async fn run(args: Args, client: &Client) -> Result<ExitCode> {
    let request = SubmitRequest { params: args.params, at: args.at, key: args.key };
    let submitted = lookup::with_job(client, &args.job, async |job| Ok(client.submit(job, &request).await?)).await?;
    let id = submitted.id;
    let state = match submitted.status.zip(submitted.scheduled_at) {
        Some((RunStatus::Scheduled, at)) => format!("is scheduled for {at}, {}", time::relative(at, Timestamp::now())),
        Some((status, _)) => format!("is {status}"),
        None => "has finished".into(),
    };
    let repeat = if submitted.duplicate { "this key was used before: " } else { "" };
    let advice = if args.wait { String::new() } else { format!("; watch it with `cronjet logs -f {id}`") };
    output::remark(format_args!("{repeat}run {id} of {} {state}{advice}", args.job));

    let mut out = Out::stdout();
    if !args.wait {
        if args.format.json { out.json(&submitted) } else { out.say(id) }?;
        return Ok(ExitCode::SUCCESS);
    }
    // With --json, standard output holds the finished run and nothing else.
    let log = if args.format.json { Out::stderr() } else { Out::stdout() };
    let finished = LogPrinter::new(client, id, log, LogStyle::Text { timestamps: false }).follow().await?;
    report(&finished);
    if args.format.json {
        out.json(&finished)?;
    }
    Ok(if finished.run.status == RunStatus::Succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn parse_params(text: &str) -> Result<Json, String> {
    text.parse().map_err(|cause| format!(r#"not JSON ({cause}): write an object in quotes, as in '{{"batch": 500}}'"#))
}

fn parse_start(text: &str) -> Result<Timestamp> {
    Ok(match text.strip_prefix('+') {
        Some(delay) => Timestamp::now() + delay.parse::<Span>()?.duration(),
        None => text.parse()?,
    })
}
