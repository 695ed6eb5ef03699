//! Carries attempts' logs to LOGS. Writing never waits, and memory is bounded: what does not fit is counted.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use cronjet_bus::Bus;
use cronjet_events::limits::MESSAGE_BYTES;
use cronjet_events::log::{LogChunk, LogEntry, LogLine};
use cronjet_events::work::Grant;
use cronjet_events::{AttemptId, LogStream, Timestamp, lines};
use tokio::sync::{Notify, watch};
use tokio::time::timeout;

/// A longer line of a log is broken into several.
pub const LINE_BYTES: usize = 16 * 1024;
/// The start and the end of a longer log are kept.
const HEAD_BYTES: usize = 8 << 20;
const TAIL_BYTES: usize = 256 * 1024;
const BUFFER_BYTES: usize = 32 << 20;
/// Small enough to fit in a message even if every character must be escaped.
const CHUNK_BYTES: usize = 48 * 1024;
const LINGER: Duration = Duration::from_millis(50);
/// How long a result waits for its attempt's log.
const FLUSH_PATIENCE: Duration = Duration::from_millis(500);

fn weight(entry: &LogEntry) -> usize {
    entry.text.len() + r#"{"at":"2027-01-01T00:00:00.000Z","stream":"stdout","text":""},"#.len()
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The lines of all of a worker's attempts, on their way to NATS.
#[derive(Default)]
pub(crate) struct Logs {
    buffer: Mutex<Buffer>,
    written: Notify,
    hurry: Notify,
    /// The mark up to which lines are stored.
    stored: watch::Sender<u64>,
}

#[derive(Default)]
struct Buffer {
    chunks: VecDeque<Waiting>,
    bytes: usize,
    /// Counts the lines.
    mark: u64,
}

struct Waiting {
    attempt: AttemptId,
    chunk: LogChunk,
    bytes: usize,
    mark: u64,
}

impl Logs {
    fn is_full(&self) -> bool {
        lock(&self.buffer).bytes >= BUFFER_BYTES
    }

    fn push(&self, grant: &Grant, entry: LogEntry) -> u64 {
        let (mut buffer, bytes) = (lock(&self.buffer), weight(&entry));
        (buffer.bytes, buffer.mark) = (buffer.bytes + bytes, buffer.mark + 1);
        let mark = buffer.mark;
        match buffer.chunks.back_mut().filter(|last| last.attempt == grant.id && last.bytes < CHUNK_BYTES) {
            Some(last) => {
                last.chunk.lines.push(entry);
                (last.bytes, last.mark) = (last.bytes + bytes, mark);
            }
            None => {
                let (job, step) = (grant.job.clone(), grant.step.clone());
                let chunk = LogChunk {
                    run: grant.run,
                    job,
                    step,
                    shard: grant.shard,
                    attempt: grant.attempt,
                    lines: vec![entry],
                };
                buffer.chunks.push_back(Waiting { attempt: grant.id, chunk, bytes, mark });
                self.written.notify_one();
            }
        }
        mark
    }

    /// Waits, though not for long, until the line with this mark is stored.
    pub(crate) async fn flush(&self, mark: u64) {
        if *self.stored.borrow() < mark {
            self.hurry.notify_one();
            timeout(FLUSH_PATIENCE, self.stored.subscribe().wait_for(|stored| *stored >= mark)).await.ok();
        }
    }

    /// Like [`flush`](Self::flush), for every line so far.
    pub(crate) async fn flush_all(&self) {
        let mark = lock(&self.buffer).mark;
        self.flush(mark).await;
    }

    /// Stores what is written, one message at a time and so in order.
    pub(crate) async fn ship(self: Arc<Self>, bus: Bus, subject: String) {
        loop {
            self.written.notified().await;
            timeout(LINGER, self.hurry.notified()).await.ok();
            while let Some((payload, mark)) = self.take_message() {
                bus.store_surely(subject.clone(), payload.into()).await;
                self.stored.send_replace(mark);
            }
        }
    }

    fn take_message(&self) -> Option<(Vec<u8>, u64)> {
        let (mut payload, mut mark) = (Vec::new(), None);
        while payload.len() < MESSAGE_BYTES {
            let mut buffer = lock(&self.buffer);
            let Some(waiting) = buffer.chunks.pop_front() else { break };
            buffer.bytes -= waiting.bytes;
            drop(buffer);
            lines::write(&mut payload, &LogLine::Chunk(waiting.chunk));
            mark = Some(waiting.mark);
        }
        Some((payload, mark?))
    }
}

/// One attempt's log.
pub(crate) struct AttemptLog {
    logs: Arc<Logs>,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    head_bytes: usize,
    tail: VecDeque<LogEntry>,
    tail_bytes: usize,
    dropped_bytes: u64,
    mark: u64,
}

impl AttemptLog {
    pub(crate) fn new(logs: Arc<Logs>) -> Self {
        Self { logs, progress: Mutex::default() }
    }

    pub(crate) fn write(&self, grant: &Grant, stream: LogStream, text: &str) {
        let (mut progress, at) = (lock(&self.progress), Timestamp::now());
        for mut rest in text.lines().chain(text.is_empty().then_some("")) {
            loop {
                let piece;
                (piece, rest) = rest.split_at(rest.floor_char_boundary(LINE_BYTES));
                self.add(&mut progress, grant, LogEntry { at, stream, text: piece.into() });
                if rest.is_empty() {
                    break;
                }
            }
        }
    }

    fn add(&self, progress: &mut Progress, grant: &Grant, entry: LogEntry) {
        progress.tail_bytes += weight(&entry);
        progress.tail.push_back(entry);
        if progress.head_bytes < HEAD_BYTES && !self.logs.is_full() {
            self.pass_on(progress, grant);
        }
        while progress.tail_bytes > TAIL_BYTES
            && let Some(oldest) = progress.tail.pop_front()
        {
            progress.tail_bytes -= weight(&oldest);
            progress.dropped_bytes += oldest.text.len() as u64 + 1;
        }
    }

    fn pass_on(&self, progress: &mut Progress, grant: &Grant) {
        if let dropped @ 1.. = std::mem::take(&mut progress.dropped_bytes) {
            let text = format!("{dropped} bytes of this log were dropped here");
            progress.mark = self.logs.push(grant, LogEntry { at: Timestamp::now(), stream: LogStream::System, text });
        }
        progress.head_bytes += std::mem::take(&mut progress.tail_bytes);
        while let Some(entry) = progress.tail.pop_front() {
            progress.mark = self.logs.push(grant, entry);
        }
    }

    /// Passes on the end of the log, and gives the mark of its last line.
    pub(crate) fn close(&self, grant: &Grant) -> u64 {
        let mut progress = lock(&self.progress);
        // The ends of logs may fill the buffer a second time over, but no more.
        if !progress.tail.is_empty() && lock(&self.logs.buffer).bytes >= 2 * BUFFER_BYTES {
            progress.dropped_bytes += progress.tail.drain(..).map(|entry| entry.text.len() as u64 + 1).sum::<u64>();
        }
        self.pass_on(&mut progress, grant);
        progress.mark
    }
}
