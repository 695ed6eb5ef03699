use std::process::ExitCode;

use anyhow::Result;
use cronjet_events::Timestamp;
use cronjet_schedule::{Cron, Dialect, Schedule, Tz, parse_zone};

use crate::output::{self, FAINT, Format, Out, Table, plain, styled, time};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A cron expression, in quotes: '30 2 * * *'
    #[arg(value_name = "EXPR")]
    expression: String,
    /// unix, quartz or spring. Without it, the text decides
    #[arg(long)]
    dialect: Option<Dialect>,
    /// An IANA time zone, such as Europe/Berlin
    #[arg(long, default_value = "UTC", value_parser = parse_zone)]
    zone: Tz,
    /// Start after this instant, such as 2027-03-01T09:00:00Z, instead of now
    #[arg(long, value_name = "TIME")]
    after: Option<Timestamp>,
    /// How many times to show
    #[arg(long, short = 'n', default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    count: u32,
    #[command(flatten)]
    format: Format,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let now = Timestamp::now();
    let schedule = Schedule::cron(Cron::parse(&args.expression, args.dialect)?, args.zone);
    let first = schedule.next_after(args.after.unwrap_or(now).into());
    let fires = std::iter::successors(first, |fire| schedule.next_after(*fire)).take(args.count as usize);
    if first.is_none() {
        output::warn("the schedule's times are all past, so it will not fire");
    }
    if args.format.json {
        Out::stdout().json(&fires.map(Timestamp::from).collect::<Vec<_>>())?;
    } else if first.is_some() {
        let rows = fires.map(|fire| {
            let local = fire.with_timezone(&args.zone).format("%a %Y-%m-%d %H:%M:%S %Z");
            let instant = Timestamp::from(fire);
            [plain(local), plain(instant), styled(FAINT, time::relative(instant, now))]
        });
        Table::new(["LOCAL TIME", "INSTANT", "FROM NOW"], rows).print(&mut Out::stdout())?;
    }
    Ok(ExitCode::SUCCESS)
}
