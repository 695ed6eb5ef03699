//! A run's log. Postgres knows which messages of LOGS hold it, and the lines come from the stream itself.

use std::fmt;
use std::num::ParseIntError;
use std::str::FromStr;

use axum::extract::State;
use cronjet_bus::Stream;
use cronjet_events::api::{LogItem, LogPage, MAX_LIMIT, PageQuery};
use cronjet_events::log::{LogChunk, LogLine};
use cronjet_events::{RunId, lines};
use futures_util::{StreamExt, stream};

use super::Shared;
use crate::history::Read;
use crate::problem::Answer;
use crate::request::{self, Query, RunPath};

/// A page takes no further line once it has this much text.
const PAGE_BYTES: usize = 1 << 20;
/// Bounds the work for one page, since a message may hold just one of the run's lines.
const PAGE_MESSAGES: u32 = 256;
const READ_AHEAD: usize = 8;

pub(super) async fn page(
    State(services): Shared,
    RunPath(id): RunPath,
    Query(query): Query<PageQuery>,
) -> Answer<Read<LogPage>> {
    let size = request::page_size(query.limit, MAX_LIMIT)?;
    let start: Cursor = request::parse_cursor(query.cursor.as_deref())?.unwrap_or_default();
    let index = services.history.store().log_sequences(id, start.sequence.saturating_sub(1), PAGE_MESSAGES + 1);
    let Read { value: sequences, stale } = services.history.of_run(id, &[Stream::Logs], index).await?;

    let mut page = PageBuilder::new(id, start, size);
    page.more = sequences.len() > PAGE_MESSAGES as usize;
    let bus = &services.bus;
    let mut messages = stream::iter(sequences.into_iter().take(PAGE_MESSAGES as usize))
        .map(|sequence| async move { (sequence, bus.message(Stream::Logs, sequence).await) })
        .buffered(READ_AHEAD);
    while let Some((sequence, message)) = messages.next().await {
        if !page.add(sequence, message?.as_ref().map(|message| &*message.payload)) {
            break;
        }
    }
    Ok(Read { value: page.finish(), stale })
}

/// The place before a line: a message of LOGS, and how many of the run's lines in it come first.
#[derive(Clone, Copy, Debug, Default)]
struct Cursor {
    sequence: u64,
    line: usize,
}

impl FromStr for Cursor {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, ParseIntError> {
        let (sequence, line) = text.split_once('-').unwrap_or((text, ""));
        Ok(Self { sequence: sequence.parse()?, line: line.parse()? })
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.sequence, self.line)
    }
}

struct PageBuilder {
    run: RunId,
    size: usize,
    items: Vec<LogItem>,
    bytes: usize,
    cursor: Cursor,
    more: bool,
    aged_out: bool,
}

impl PageBuilder {
    fn new(run: RunId, cursor: Cursor, size: u32) -> Self {
        Self { run, size: size as usize, items: Vec::new(), bytes: 0, cursor, more: false, aged_out: false }
    }

    /// Takes the run's lines from a message, which is `None` if the stream has dropped it. Says whether they all fit.
    fn add(&mut self, sequence: u64, payload: Option<&[u8]>) -> bool {
        if sequence != self.cursor.sequence {
            self.cursor = Cursor { sequence, line: 0 };
        }
        self.aged_out |= payload.is_none();
        for item in items_of(self.run, payload.unwrap_or_default()).skip(self.cursor.line) {
            if self.items.len() == self.size || self.bytes >= PAGE_BYTES {
                self.more = true;
                return false;
            }
            self.bytes += item.text.len();
            self.items.push(item);
            self.cursor.line += 1;
        }
        self.cursor = Cursor { sequence: sequence + 1, line: 0 };
        true
    }

    fn finish(self) -> LogPage {
        let resume_cursor = self.cursor.to_string();
        let next_cursor = self.more.then(|| resume_cursor.clone());
        LogPage { items: self.items, next_cursor, resume_cursor, aged_out: self.aged_out }
    }
}

fn items_of(run: RunId, payload: &[u8]) -> impl Iterator<Item = LogItem> {
    let chunks = lines::read(payload).flatten().map(|LogLine::Chunk(chunk)| chunk);
    chunks.filter(move |chunk| chunk.run == run).flat_map(|LogChunk { step, shard, attempt, lines, .. }| {
        lines.into_iter().map(move |line| LogItem {
            time: line.at,
            stream: line.stream,
            text: line.text,
            attempt,
            step: step.clone(),
            shard,
        })
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn chunk(run: u64, texts: &[&str]) -> String {
        let line = |text| json!({"at": "2027-01-01T00:00:00Z", "stream": "stdout", "text": text});
        let lines: Vec<_> = texts.iter().map(line).collect();
        format!("{}\n", json!({"type": "log", "run": run.to_string(), "job": "j", "attempt": 1, "lines": lines}))
    }

    fn read(messages: &[(u64, Option<String>)], cursor: &str, size: u32) -> LogPage {
        let start: Cursor = cursor.parse().unwrap();
        let mut page = PageBuilder::new(RunId::from_bits(1), start, size);
        for (sequence, payload) in messages.iter().filter(|(sequence, _)| *sequence >= start.sequence) {
            if !page.add(*sequence, payload.as_deref().map(str::as_bytes)) {
                break;
            }
        }
        page.finish()
    }

    #[test]
    fn pages_of_any_size_give_each_of_the_runs_lines_once() {
        let shared = chunk(1, &["a", "b"]) + &chunk(2, &["other"]) + "junk\n" + &chunk(1, &["c"]);
        let messages = [(4, Some(shared)), (9, Some(chunk(1, &["d", "e"])))];
        for size in 1..=6 {
            let (mut texts, mut next, mut end) = (Vec::new(), Some("0-0".to_owned()), String::new());
            while let Some(cursor) = next {
                let page = read(&messages, &cursor, size);
                texts.extend(page.items.into_iter().map(|item| item.text));
                (next, end) = (page.next_cursor, page.resume_cursor);
            }
            assert_eq!(texts, ["a", "b", "c", "d", "e"]);
            assert_eq!(read(&messages, &end, size).items, []);
        }
    }

    #[test]
    fn says_when_lines_are_gone_and_stops_at_the_size_limit() {
        let long = "x".repeat(PAGE_BYTES);
        let page = read(&[(1, None), (2, Some(chunk(1, &[&long, "next"])))], "0-0", 10);
        assert_eq!((page.aged_out, page.items.len(), page.next_cursor.as_deref()), (true, 1, Some("2-1")));
    }
}
