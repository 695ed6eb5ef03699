//! The handler of every job. It records only when it started.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use cronjet_worker::{Context, Failure, Job};
use serde::{Deserialize, Serialize};

pub(crate) const RECORD: Job<Params> = Job::new("record");

#[derive(Serialize, Deserialize)]
pub(crate) struct Params {
    /// When the client made its call. The run's own instant is later, and only to the millisecond.
    pub(crate) submitted_us: Option<i64>,
}

#[derive(Default)]
pub(crate) struct Recorder {
    starts: AtomicU64,
    window: Mutex<Option<Vec<i64>>>,
}

impl Recorder {
    pub(crate) fn starts(&self) -> u64 {
        self.starts.load(Ordering::Relaxed)
    }

    pub(crate) fn open_window(&self) {
        *self.window.lock().unwrap() = Some(Vec::new());
    }

    /// The lateness of each start since the window opened, in microseconds.
    pub(crate) fn close_window(&self) -> Vec<i64> {
        self.window.lock().unwrap().take().unwrap_or_default()
    }
}

pub(crate) fn now_us() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().expect("the clock is past 1970").as_micros() as i64
}

pub(crate) async fn record(context: Context<Arc<Recorder>>, params: Params) -> Result<(), Failure> {
    let lateness = now_us() - params.submitted_us.unwrap_or_else(|| context.scheduled_at().timestamp_micros());
    if let Some(window) = context.state().window.lock().unwrap().as_mut() {
        window.push(lateness);
    }
    context.state().starts.fetch_add(1, Ordering::Relaxed);
    Ok(())
}
