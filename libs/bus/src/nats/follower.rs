//! Follows a stream through short-lived consumers, and makes a new one whenever there is doubt.

use std::time::Duration;

use async_nats::jetstream;
use async_nats::jetstream::consumer::{AckPolicy, DeliverPolicy, pull};
use futures_util::stream::{self, BoxStream, StreamExt};
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::pull::Puller;
use super::{Nats, convert};
use crate::error::Doing;
use crate::{Error, Result, Stored, Stream};

const BATCH: usize = 1000;
const READ_AHEAD: usize = 16;
const RETRY: Duration = Duration::from_millis(100);

pub(super) fn follow(nats: Nats, stream: Stream, filter: String, after: u64) -> BoxStream<'static, Stored> {
    let (sender, mut messages) = mpsc::channel(READ_AHEAD);
    let mut reader = Reader { nats, stream, filter, after, sender };
    let reading = AbortOnDropHandle::new(tokio::spawn(async move {
        while let Err(error) = reader.read().await {
            tracing::debug!(?stream, after = reader.after, %error, "following again");
            tokio::time::sleep(RETRY).await;
        }
    }));
    let messages = stream::poll_fn(move |context| {
        let _ends_with_the_stream = &reading;
        messages.poll_recv(context)
    });
    messages.boxed()
}

struct Reader {
    nats: Nats,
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
        let name = self.nats.name(self.stream);
        let consumer = self.nats.jetstream.create_consumer_on_stream(config, name).await.doing("create a consumer")?;
        let mut puller = Puller::bind(&self.nats, self.stream, &consumer.cached_info().name).await?;
        for delivery in 1.. {
            let message =
                jetstream::Message { message: puller.next(BATCH).await?, context: self.nats.jetstream.clone() };
            let info = message.info().doing("describe a message")?;
            if info.consumer_sequence != delivery {
                return Err(Error::unavailable("deliver every message", "one went missing"));
            }
            let (sequence, time) = (info.stream_sequence, info.published.into());
            if sequence <= self.after {
                continue;
            }
            let async_nats::Message { subject, payload, headers, .. } = message.message;
            if self.sender.send(convert::stored(sequence, time, &subject, headers.as_ref(), payload)).await.is_err() {
                break;
            }
            self.after = sequence;
        }
        Ok(())
    }
}
