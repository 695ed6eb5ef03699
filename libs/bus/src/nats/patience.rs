//! Ways not to sit out a time-out for an answer that will never come.

use std::time::Duration;

use async_nats::connection::State;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::time::{Instant, sleep, timeout};

use super::Nats;
use super::connect::TIMEOUT;
use crate::{Error, Result};

const ASK_AGAIN: Duration = Duration::from_millis(300);
const CONNECTION_CHECK: Duration = Duration::from_millis(20);

impl Nats {
    pub(super) fn is_connected(&self) -> bool {
        self.client.connection_state() == State::Connected
    }

    /// Waits a while for a connection. Without one async-nats queues requests, and sends them all when NATS returns,
    /// however long ago their callers gave up.
    pub(super) async fn connected(&self) -> Result<()> {
        let give_up = Instant::now() + TIMEOUT;
        while !self.is_connected() {
            if Instant::now() >= give_up {
                return Err(broken());
            }
            sleep(CONNECTION_CHECK).await;
        }
        Ok(())
    }

    /// Makes a request once, and gives up if the connection breaks, since the answer is lost with it.
    pub(super) async fn ask_once<T>(&self, request: impl Future<Output = T>) -> Result<T> {
        self.connected().await?;
        tokio::select! {
            biased;
            outcome = request => Ok(outcome),
            () = self.disconnected.notified() => Err(broken()),
        }
    }

    /// Makes a request that is safe to repeat. A cluster silently drops what it is asked during an election.
    pub(super) async fn insist<F: Future>(&self, ask: impl Fn() -> F) -> Result<F::Output> {
        self.connected().await?;
        Ok(first_outcome(ask).await)
    }
}

fn broken() -> Error {
    Error::unavailable("be reached", "the connection is broken")
}

/// Asks again and again until one try ends, which at the latest is when the first times out.
async fn first_outcome<F: Future>(ask: impl Fn() -> F) -> F::Output {
    let mut open = FuturesUnordered::new();
    loop {
        open.push(ask());
        if let Ok(Some(outcome)) = timeout(ASK_AGAIN, open.next()).await {
            return outcome;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[tokio::test]
    async fn a_later_try_answers_for_one_that_was_dropped() {
        let tries = Cell::new(0);
        let ask = || async {
            if tries.replace(tries.get() + 1) == 0 {
                std::future::pending::<()>().await;
            }
            tries.get()
        };
        assert_eq!(first_outcome(ask).await, 2);
    }

    #[tokio::test]
    async fn a_slow_answer_is_still_taken() {
        let tries = Cell::new(0);
        let ask = || async {
            let number = tries.replace(tries.get() + 1);
            sleep(ASK_AGAIN * 2).await;
            number
        };
        assert_eq!(first_outcome(ask).await, 0);
    }
}
