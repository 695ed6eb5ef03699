use std::time::{Duration, SystemTime};

use async_nats::jetstream::consumer::{AckPolicy, DeliverPolicy, pull};
use async_nats::jetstream::{self};
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use crate::error::Doing;
use crate::pull::Puller;
use crate::{Bus, Error, Result, Stored, Stream};

const BATCH: usize = 1000;
const READ_AHEAD: usize = 16;
const RETRY: Duration = Duration::from_millis(100);

/// Reads a stream in order, with no gap and no repeat, through any number of broken connections.
pub struct Follower {
    messages: mpsc::Receiver<Stored>,
    _reader: AbortOnDropHandle<()>,
}

impl Follower {
    /// The next message. It is safe to cancel.
    pub async fn next(&mut self) -> Stored {
        match self.messages.recv().await {
            Some(message) => message,
            // The reader ends only as the runtime shuts down.
            None => std::future::pending().await,
        }
    }
}

impl Bus {
    /// Follows the messages after the sequence `after`: all of them, or those whose subject matches `filter`.
    pub fn follow(&self, stream: Stream, filter: Option<String>, after: u64) -> Follower {
        let (sender, messages) = mpsc::channel(READ_AHEAD);
        let mut reader = Reader { bus: self.clone(), stream, filter: filter.unwrap_or_default(), after, sender };
        let reader = tokio::spawn(async move {
            while let Err(error) = reader.read().await {
                tracing::debug!(?stream, after = reader.after, %error, "following again");
                tokio::time::sleep(RETRY).await;
            }
        });
        Follower { messages, _reader: AbortOnDropHandle::new(reader) }
    }
}

struct Reader {
    bus: Bus,
    stream: Stream,
    filter: String,
    after: u64,
    sender: mpsc::Sender<Stored>,
}

impl Reader {
    /// Reads through one short-lived consumer, until that fails or nobody listens.
    async fn read(&mut self) -> Result<()> {
        let config = pull::Config {
            deliver_policy: DeliverPolicy::ByStartSequence { start_sequence: self.after + 1 },
            filter_subject: self.filter.clone(),
            ack_policy: AckPolicy::None,
            max_deliver: 1,
            inactive_threshold: Duration::from_secs(10),
            memory_storage: true,
            num_replicas: 1,
            ..pull::Config::default()
        };
        let name = self.bus.stream_name(self.stream);
        let consumer = self.bus.jetstream.create_consumer_on_stream(config, name).await.doing("create a consumer")?;
        let mut puller = Puller::bind(&self.bus, self.stream, &consumer.cached_info().name).await?;
        for delivery in 1.. {
            let message =
                jetstream::Message { message: puller.next(BATCH).await?, context: self.bus.jetstream.clone() };
            let info = message.info().doing("describe a message")?;
            if info.consumer_sequence != delivery {
                return Err(Error::unavailable("deliver every message", "one went missing"));
            }
            let (sequence, time) = (info.stream_sequence, SystemTime::from(info.published).into());
            if sequence <= self.after {
                continue;
            }
            let async_nats::Message { subject, payload, headers, .. } = message.message;
            if self.sender.send(Stored { sequence, time, subject, payload, headers }).await.is_err() {
                break;
            }
            self.after = sequence;
        }
        Ok(())
    }
}
