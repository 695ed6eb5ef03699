//! Reads and writes that suit any stream or subject.

use std::time::Duration;

use bytes::Bytes;
use cronjet_events::lines::StoredError;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;

use crate::{Bus, Error, Guard, Lookup, Message, MessageId, Outgoing, Result, Stored, Stream, StreamState};

const RETRY: Duration = Duration::from_millis(100);

/// Reads a stream in order, with no gap and no repeat, through any number of broken connections.
pub struct Follower(BoxStream<'static, Stored>);

impl Follower {
    /// The next message. It is safe to cancel.
    pub async fn next(&mut self) -> Stored {
        match self.0.next().await {
            Some(message) => message,
            // It ends only as the runtime shuts down.
            None => std::future::pending().await,
        }
    }
}

impl Stored {
    /// What was read from this message, or `None` if somebody else wrote it.
    pub(crate) fn unless_foreign<T>(&self, read: Result<T, StoredError>) -> Result<Option<T>> {
        match read {
            Ok(value) => Ok(Some(value)),
            Err(cause @ StoredError::Foreign(_)) => {
                tracing::warn!(subject = %self.subject, sequence = self.sequence, %cause, "passing over a message");
                Ok(None)
            }
            Err(cause) => {
                Err(Error::Unreadable { what: format!("message {} on {}", self.sequence, self.subject), cause })
            }
        }
    }
}

impl Bus {
    /// Describes the stream.
    pub async fn state(&self, stream: Stream) -> Result<StreamState> {
        self.broker.state(stream).await
    }

    /// The message at `sequence`, if the stream holds it.
    pub async fn message(&self, stream: Stream, sequence: u64) -> Result<Option<Stored>> {
        self.broker.get(stream, Lookup::At(sequence)).await
    }

    /// The newest message whose subject matches `filter`.
    pub async fn last_message(&self, stream: Stream, filter: &str) -> Result<Option<Stored>> {
        self.broker.get(stream, Lookup::Last(filter)).await
    }

    /// The sequence of the newest message whose subject matches `filter`, or 0.
    pub async fn last_sequence(&self, stream: Stream, filter: &str) -> Result<u64> {
        Ok(self.last_message(stream, filter).await?.map_or(0, |message| message.sequence))
    }

    /// The first message after the sequence `after` whose subject matches `filter`.
    pub async fn next_message(&self, stream: Stream, filter: &str, after: u64) -> Result<Option<Stored>> {
        self.broker.get(stream, Lookup::Next(after, filter)).await
    }

    /// Follows the messages after the sequence `after`: all of them, or those whose subject matches `filter`.
    pub fn follow(&self, stream: Stream, filter: Option<String>, after: u64) -> Follower {
        Follower(self.broker.follow(stream, filter, after))
    }

    /// Removes the messages up to the sequence `through`: all of them, or those whose subject matches `filter`.
    pub async fn purge(&self, stream: Stream, filter: Option<&str>, through: u64) -> Result<()> {
        if through == 0 { Ok(()) } else { self.broker.purge(stream, filter, through).await }
    }

    /// Stores a message, and gives its sequence. With an `id`, a repeat within two minutes is not stored again.
    pub async fn store(&self, subject: String, id: Option<MessageId>, payload: Bytes) -> Result<u64> {
        let stored = self.broker.store(Outgoing { subject, id, guard: None, payload }).await?;
        stored.ok_or_else(|| Error::unavailable("store a message", "another write was in flight"))
    }

    /// Stores a message once, trying for as long as that takes.
    pub async fn store_surely(&self, subject: String, payload: Bytes) {
        let (id, mut warned) = (self.new_message_id(), false);
        while let Err(error) = self.store(subject.clone(), Some(id), payload.clone()).await {
            if !std::mem::replace(&mut warned, true) {
                tracing::warn!(%error, "trying again until it is stored");
            }
            tokio::time::sleep(RETRY).await;
        }
    }

    /// Stores a message if the newest on its subject has the sequence `expected`, or with 0 if there is none.
    /// Gives its sequence, or `None` if another writer came first.
    pub(crate) async fn store_after(&self, subject: String, expected: u64, payload: Bytes) -> Result<Option<u64>> {
        self.broker.store(Outgoing { subject, id: None, guard: Some(Guard::Subject(expected)), payload }).await
    }

    pub(crate) fn new_message_id(&self) -> MessageId {
        MessageId(u128::from(self.machine.random()) << 64 | u128::from(self.machine.random()))
    }

    /// Subscribes on core NATS.
    pub async fn subscribe(&self, subject: String) -> Result<BoxStream<'static, Message>> {
        self.broker.subscribe(subject).await
    }

    /// Publishes a message that may be lost.
    pub async fn tell(&self, subject: String, payload: Vec<u8>) {
        self.send(Message { subject, reply: None, payload: payload.into() }).await;
    }

    pub(crate) async fn send(&self, message: Message) {
        if let Err(error) = self.broker.publish(message).await {
            tracing::warn!(%error, "a message was not sent");
        }
    }

    /// Sends a request on core NATS, and gives the body of its answer.
    pub async fn ask(&self, subject: String, payload: Bytes) -> Result<Bytes> {
        self.broker.request(subject, payload).await
    }
}
