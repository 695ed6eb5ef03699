//! Prints a run's log, as far as it goes or until the run ends.

use std::io;
use std::time::Duration;

use anyhow::Result;
use cronjet_client::{Client, Fetched};
use cronjet_events::api::{LogItem, PageQuery, RunDetail};
use cronjet_events::{LogStream, RunId, RunStatus, Timestamp};
use tokio::time::{Instant, sleep};

use super::describe;
use crate::output::{self, FAINT, NOTABLE, Out, PLAIN, plain, styled};

const FIRST_POLL: Duration = Duration::from_millis(25);
const SLOWEST_POLL: Duration = Duration::from_millis(500);
/// Long enough for the server or Postgres to restart.
const OUTAGE_BORNE: Duration = Duration::from_secs(120);
/// A run that is still queued after this deserves an explanation.
const LONG_WAIT: Duration = Duration::from_secs(3);

pub(super) enum LogStyle {
    Text {
        timestamps: bool,
    },
    JsonLines,
    /// Holds the lines until the log is finished.
    JsonArray(Vec<LogItem>),
}

pub(super) struct LogPrinter<'a> {
    client: &'a Client,
    run: RunId,
    out: Out,
    style: LogStyle,
    next: PageQuery,
    told_of_aging: bool,
    /// A line does not say how many shards there are, so shard 0 is named only once another has been seen.
    sharded: bool,
}

impl<'a> LogPrinter<'a> {
    pub(super) fn new(client: &'a Client, run: RunId, out: Out, style: LogStyle) -> Self {
        Self { client, run, out, style, next: PageQuery::default(), told_of_aging: false, sharded: false }
    }

    /// Prints the new lines, and gives the run as it stood before them. An attempt's log is stored before its
    /// result, so if that run has finished, no line is missing.
    pub(super) async fn catch_up(&mut self) -> Result<Fetched<RunDetail>> {
        let mut run = self.client.run(self.run).await?;
        loop {
            let Fetched { value: page, stale } = self.client.logs(self.run, &self.next).await?;
            run.stale |= stale;
            if page.aged_out && !std::mem::replace(&mut self.told_of_aging, true) {
                output::warn("earlier lines of this log have aged out");
            }
            self.sharded |= page.items.iter().any(|item| item.shard > 0);
            page.items.into_iter().try_for_each(|item| self.print(item))?;
            self.next.cursor = Some(page.resume_cursor);
            if page.next_cursor.is_none() {
                return Ok(run);
            }
        }
    }

    /// Prints until the run has finished, through outages.
    pub(super) async fn follow(mut self) -> Result<RunDetail> {
        let (mut pause, mut outage, mut explained) = (FIRST_POLL, None, false);
        loop {
            let trouble = match self.catch_up().await {
                Ok(run) if run.stale => Some(anyhow::anyhow!("history is behind; `cronjet status` shows why")),
                Ok(run) if run.run.status.is_finished() => return Ok(self.finish().map(|()| run.value)?),
                Ok(run) => {
                    explained = explained || self.explain_wait(&run).await;
                    None
                }
                Err(error) if error.downcast_ref().is_some_and(cronjet_client::Error::is_passing) => Some(error),
                Err(error) => return Err(error),
            };
            outage = trouble.map(|trouble| self.bear(trouble, outage)).transpose()?;
            sleep(pause).await;
            pause = (pause * 3 / 2).min(SLOWEST_POLL);
        }
    }

    pub(super) fn finish(&mut self) -> io::Result<()> {
        match &self.style {
            LogStyle::JsonArray(items) => self.out.json(items),
            LogStyle::Text { .. } | LogStyle::JsonLines => Ok(()),
        }
    }

    /// Gives when the outage began, or gives up.
    fn bear(&self, trouble: anyhow::Error, since: Option<Instant>) -> Result<Instant> {
        match since {
            None => output::warn(format_args!("still watching, but {trouble}")),
            Some(since) if since.elapsed() > OUTAGE_BORNE => {
                anyhow::bail!("{trouble}\nthe run is not cancelled: watch it again with `cronjet logs -f {}`", self.run)
            }
            Some(_) => {}
        }
        Ok(since.unwrap_or_else(Instant::now))
    }

    /// Says why the run has not started, if that is taking long. Gives whether it did.
    async fn explain_wait(&self, RunDetail { run, .. }: &RunDetail) -> bool {
        if run.status != RunStatus::Queued || Timestamp::now().since(run.scheduled_at) < LONG_WAIT {
            return false;
        }
        match self.client.status().await.ok().and_then(|status| describe::missing_executor(&status, &run.app)) {
            Some(advice) => output::warn(advice),
            None => output::remark("the run waits for an earlier run of its job, or for an executor that can take it"),
        }
        true
    }

    fn print(&mut self, item: LogItem) -> io::Result<()> {
        match &mut self.style {
            LogStyle::JsonArray(items) => items.push(item),
            LogStyle::JsonLines => self.out.json_line(&item)?,
            LogStyle::Text { timestamps } => {
                let time = chrono::DateTime::from(item.time).format("%Y-%m-%dT%H:%M:%S%.3fZ ");
                let time = if *timestamps { time.to_string() } else { String::new() };
                let style = if item.stream == LogStream::System { NOTABLE } else { PLAIN };
                let text = self.out.quoted(style, &item.text);
                self.out.line([styled(FAINT, time + &origin(&item, self.sharded)), text])?;
            }
        }
        Ok(())
    }
}

/// Which step, shard and attempt wrote a line. Nothing for the first attempt of a plain job.
fn origin(item: &LogItem, sharded: bool) -> String {
    let parts = [
        item.step.as_ref().map(ToString::to_string),
        sharded.then(|| format!("shard {}", item.shard)),
        (item.attempt > 1).then(|| format!("attempt {}", item.attempt)),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    if parts.is_empty() { String::new() } else { format!("[{}] ", parts.join(", ")) }
}

/// Says on standard error how the run stands.
pub(super) fn report(RunDetail { run, result, .. }: &RunDetail) {
    let verb = if run.status.is_finished() { "" } else { "is " };
    let duration = describe::duration(run, Timestamp::now()).map(|length| format!(" after {length}"));
    let result = result.as_ref().filter(|result| result.as_str() != "null").map(|result| format!("result {result}"));
    let detail = describe::cause(run).or(result).unwrap_or_default();
    let mut detail = detail.lines();
    let mut out = Out::stderr();
    let headline = [
        plain(format_args!("run {} of {}/{} {verb}", run.id, run.app, run.job)),
        styled(describe::status_style(run.status), run.status),
        plain(duration.unwrap_or_default()),
        plain(detail.next().map(|first| format!(": {first}")).unwrap_or_default()),
    ];
    // The outcome is also in the exit code, so a closed standard error must not change that.
    drop(out.line(headline).and_then(|()| detail.try_for_each(|line| out.say(format_args!("  {line}")))));
}
