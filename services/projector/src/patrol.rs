//! Looks at the streams every few seconds, and tells the journals' owners how far they may trim.

use std::convert::Infallible;
use std::time::Duration;

use cronjet_bus::{Bus, Stream};

use crate::committer::Committed;
use crate::error::{Error, Result};
use crate::source::Source;

const PERIOD: Duration = Duration::from_secs(2);

/// Runs until a stream is no longer the one that is being followed, or NATS does not answer.
pub(crate) async fn patrol(bus: &Bus, mut sources: Vec<Source>, committed: Committed) -> Result<Infallible> {
    let mut last_round = vec![None; sources.len()];
    let mut told = last_round.clone();
    loop {
        for ((source, last_round), told) in sources.iter_mut().zip(&mut last_round).zip(&mut told) {
            source.position = committed.borrow().get(&source.name).copied().unwrap_or(source.position);
            let state = bus.state(source.stream).await?;
            source.check(&state)?;
            let has_moved = last_round.replace(source.position.sequence) != Some(source.position.sequence);
            if let Stream::Journal(partition) = source.stream
                && *told != Some(source.position.sequence)
            {
                // A NATS that takes no write can still be read, so history goes on.
                match bus.set_projected(partition, source.position.sequence).await {
                    Ok(()) => *told = Some(source.position.sequence),
                    Err(error) => tracing::debug!(%error, partition, "could not tell the owner how far history is"),
                }
            }
            // No message will come whose sequence shows the jump.
            if !has_moved && source.trimmed_through(&state) == Some(state.last) {
                return Err(Error::Interrupted("a stream was emptied before it was read"));
            }
        }
        tokio::time::sleep(PERIOD).await;
    }
}
