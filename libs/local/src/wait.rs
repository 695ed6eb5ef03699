//! Waiting for conditions that no event announces.

use std::time::{Duration, Instant};

const POLL_INTERVAL: Duration = Duration::from_millis(4);

/// Waits for `condition`, and says whether it held within `limit`.
pub(crate) async fn until(limit: Duration, mut condition: impl FnMut() -> bool) -> bool {
    let deadline = Instant::now() + limit;
    while !condition() {
        if Instant::now() >= deadline {
            return false;
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
    true
}

/// Like [`until`], for code that cannot await.
pub(crate) fn blocking_until(limit: Duration, mut condition: impl FnMut() -> bool) -> bool {
    let deadline = Instant::now() + limit;
    while !condition() {
        if Instant::now() >= deadline {
            return false;
        }
        std::thread::sleep(POLL_INTERVAL);
    }
    true
}
