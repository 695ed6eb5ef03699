//! Follows a stream through short-lived consumers, and makes a new one whenever there is doubt.

use std::convert::Infallible;
use std::time::Duration;

use async_nats::jetstream;
use async_nats::jetstream::consumer::{AckPolicy, DeliverPolicy, pull};
use futures_util::stream::{self, BoxStream, StreamExt};
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::pull::Puller;
use super::{Nats, convert};
use crate::error::Doing;
use crate::{Broker, Error, Lookup, Result, Stored, Stream};

const BATCH: usize = 1000;
const READ_AHEAD: usize = 16;
const RETRY: Duration = Duration::from_millis(100);
const POLL: Duration = Duration::from_millis(50);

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
        let making = make_consumer(self.nats.clone(), self.stream, self.filter.clone(), self.after);
        let consumer = tokio::select! {
            name = making => name,
            never = self.poll_leader() => match never {},
        };
        let mut puller = Puller::bind(&self.nats, self.stream, &consumer).await?;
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

    /// Reads a message at a time while there is no consumer. A cluster makes none until it has elected a leader of its
    /// own, and the stream may have one long before that. It is safe to cancel.
    async fn poll_leader(&mut self) -> Infallible {
        let filter = if self.filter.is_empty() { ">" } else { &self.filter };
        loop {
            tokio::time::sleep(POLL).await;
            while let Ok(Some(message)) = self.nats.get(self.stream, Lookup::Next(self.after, filter)).await {
                let sequence = message.sequence;
                if self.sender.send(message).await.is_err() {
                    break;
                }
                self.after = sequence;
            }
        }
    }
}

/// Tries until there is a consumer of what follows `after`, and gives its name.
async fn make_consumer(nats: Nats, stream: Stream, filter: String, after: u64) -> String {
    let config = pull::Config {
        deliver_policy: DeliverPolicy::ByStartSequence { start_sequence: after + 1 },
        filter_subject: filter,
        ack_policy: AckPolicy::None,
        max_deliver: 1,
        inactive_threshold: Duration::from_secs(10),
        memory_storage: true,
        num_replicas: 1,
        ..pull::Config::default()
    };
    loop {
        // A try also goes unanswered if the cluster puts the consumer on a server that is dead or frozen.
        let made = nats.insist(|| nats.jetstream.create_consumer_on_stream(config.clone(), nats.name(stream))).await;
        match made.and_then(|made| made.doing("create a consumer")) {
            Ok(consumer) => return consumer.cached_info().name.clone(),
            Err(error) => tracing::debug!(?stream, after, %error, "no consumer yet"),
        }
        tokio::time::sleep(RETRY).await;
    }
}
