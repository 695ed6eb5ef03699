//! Reads and writes that suit any stream. Reads go to its leader, so they are never stale.

use std::error::Error as _;
use std::time::SystemTime;

use async_nats::header::{HeaderName, NATS_EXPECTED_LAST_SUBJECT_SEQUENCE, NATS_MESSAGE_ID};
use async_nats::jetstream::context::PublishError;
use async_nats::jetstream::message::StreamMessage;
use async_nats::jetstream::stream::{RawMessageError, RawMessageErrorKind};
use async_nats::jetstream::{self, ErrorCode, stream};
use async_nats::{HeaderMap, HeaderValue, Subject};
use bytes::Bytes;
use cronjet_events::Timestamp;
use cronjet_events::lines::StoredError;

use crate::error::Doing;
use crate::{Bus, Error, Result, Stream};

/// A message in a stream.
#[derive(Clone, Debug)]
pub struct Stored {
    /// Its place there.
    pub sequence: u64,
    /// When it was stored, by NATS's clock.
    pub time: Timestamp,
    /// Its subject.
    pub subject: Subject,
    /// Its body.
    pub payload: Bytes,
    pub(crate) headers: Option<HeaderMap>,
}

impl Stored {
    pub(crate) fn header(&self, name: HeaderName) -> Option<&str> {
        Some(self.headers.as_ref()?.get(name)?.as_str())
    }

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

/// Tells a repeat of a message from a new one.
#[derive(Clone, Debug)]
pub struct MessageId(pub(crate) HeaderValue);

impl MessageId {
    /// An id that no other message has.
    pub fn random() -> Self {
        Self(format!("{:032x}", rand::random::<u128>()).parse().expect("digits suit a header"))
    }
}

/// What a stream holds at one moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StreamState {
    /// When it was created. Another value means that it was deleted and made again.
    pub created: Timestamp,
    /// The oldest sequence that it still holds. If it holds none, this is 0 or one past `last`.
    pub first: u64,
    /// When that was stored.
    pub first_time: Timestamp,
    /// The newest sequence that it has given out.
    pub last: u64,
    /// Its size.
    pub bytes: u64,
}

impl Bus {
    /// Describes the stream.
    pub async fn state(&self, stream: Stream) -> Result<StreamState> {
        let info =
            self.handle(stream).await?.get_info().await.doing(format_args!("describe {}", self.stream_name(stream)))?;
        Ok(StreamState {
            created: SystemTime::from(info.created).into(),
            first: info.state.first_sequence,
            first_time: SystemTime::from(info.state.first_timestamp).into(),
            last: info.state.last_sequence,
            bytes: info.state.bytes,
        })
    }

    /// The message at `sequence`, if the stream holds it.
    pub async fn message(&self, stream: Stream, sequence: u64) -> Result<Option<Stored>> {
        self.found(stream, self.handle(stream).await?.get_raw_message(sequence).await)
    }

    /// The newest message whose subject matches `filter`.
    pub async fn last_message(&self, stream: Stream, filter: &str) -> Result<Option<Stored>> {
        self.found(stream, self.handle(stream).await?.get_last_raw_message_by_subject(filter).await)
    }

    /// The sequence of the newest message whose subject matches `filter`, or 0.
    pub async fn last_sequence(&self, stream: Stream, filter: &str) -> Result<u64> {
        Ok(self.last_message(stream, filter).await?.map_or(0, |message| message.sequence))
    }

    /// The first message after the sequence `after` whose subject matches `filter`.
    pub async fn next_message(&self, stream: Stream, filter: &str, after: u64) -> Result<Option<Stored>> {
        let handle = self.handle(stream).await?;
        self.found(stream, handle.raw_message_builder().sequence(after + 1).next_by_subject(filter).send().await)
    }

    /// Removes the messages up to the sequence `through`: all of them, or those whose subject matches `filter`.
    pub async fn purge(&self, stream: Stream, filter: Option<&str>, through: u64) -> Result<()> {
        // NATS takes a limit of 1 to mean nothing, and no limit to mean everything.
        if through == 0 {
            return Ok(());
        }
        let mut purge = self.handle(stream).await?.purge().sequence(through + 1);
        if let Some(filter) = filter {
            purge = purge.filter(filter);
        }
        purge.await.map(drop).doing(format_args!("trim {}", self.stream_name(stream)))
    }

    /// Stores a message, and gives its sequence. With an `id`, a repeat within two minutes is not stored again.
    pub async fn store(&self, subject: String, id: Option<&MessageId>, payload: Bytes) -> Result<u64> {
        let headers = id.into_iter().map(|id| (NATS_MESSAGE_ID, id.0.clone())).collect();
        self.publish(&subject, headers, payload).await.doing(format_args!("store a message on {subject}"))
    }

    /// Stores a message once, trying for as long as that takes.
    pub async fn store_surely(&self, subject: String, payload: Bytes) {
        let (id, mut warned) = (MessageId::random(), false);
        while let Err(error) = self.store(subject.clone(), Some(&id), payload.clone()).await {
            if !std::mem::replace(&mut warned, true) {
                tracing::warn!(%error, "trying again until it is stored");
            }
            tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        }
    }

    /// Stores a message if the newest on its subject has the sequence `expected`, or with 0 if there is none.
    /// Gives its sequence, or `None` if another writer came first.
    pub(crate) async fn store_after(&self, subject: &str, expected: u64, payload: Bytes) -> Result<Option<u64>> {
        let headers = [(NATS_EXPECTED_LAST_SUBJECT_SEQUENCE, expected.into())].into_iter().collect();
        match self.publish(subject, headers, payload).await {
            Ok(sequence) => Ok(Some(sequence)),
            Err(error) if is_conflict(&error) => Ok(None),
            Err(error) => Err(Error::unavailable(format_args!("store a message on {subject}"), error)),
        }
    }

    pub(crate) async fn publish(&self, subject: &str, headers: HeaderMap, payload: Bytes) -> Result<u64, PublishError> {
        Ok(self.jetstream.publish_with_headers(subject.to_owned(), headers, payload).await?.await?.sequence)
    }

    async fn handle(&self, stream: Stream) -> Result<stream::Stream<()>> {
        self.jetstream.get_stream_no_info(self.stream_name(stream)).await.doing("name a stream")
    }

    fn found(&self, stream: Stream, result: Result<StreamMessage, RawMessageError>) -> Result<Option<Stored>> {
        match result {
            Ok(StreamMessage { subject, sequence, headers, payload, time }) => Ok(Some(Stored {
                sequence,
                time: SystemTime::from(time).into(),
                subject,
                payload,
                headers: Some(headers),
            })),
            Err(error) if error.kind() == RawMessageErrorKind::NoMessageFound => Ok(None),
            Err(error) => Err(Error::unavailable(format_args!("read from {}", self.stream_name(stream)), error)),
        }
    }
}

/// The second code is what a replicated stream answers while another write to the subject is in flight.
fn is_conflict(error: &PublishError) -> bool {
    let code =
        error.source().and_then(|cause| cause.downcast_ref::<jetstream::Error>()).map(jetstream::Error::error_code);
    matches!(code, Some(ErrorCode::STREAM_WRONG_LAST_SEQUENCE | ErrorCode::STREAM_WRONG_LAST_SEQUENCE_CONSTANT))
}
