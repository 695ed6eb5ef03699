//! Between async-nats's types and the [`Broker`](crate::Broker)'s.

use std::error::Error;
use std::time::SystemTime;

use async_nats::HeaderMap;
use async_nats::header::{NATS_EXPECTED_LAST_SEQUENCE, NATS_EXPECTED_LAST_SUBJECT_SEQUENCE, NATS_MESSAGE_ID};
use async_nats::jetstream::context::{PublishError, PublishErrorKind};
use async_nats::jetstream::{self, ErrorCode};
use bytes::Bytes;

use crate::{Guard, Message, MessageId, Stored};

pub(super) fn headers(id: Option<MessageId>, guard: Option<Guard>) -> HeaderMap {
    let id = id.map(|id| (NATS_MESSAGE_ID, format!("{:032x}", id.0).parse().expect("digits suit a header")));
    let guard = guard.map(|guard| match guard {
        Guard::Stream(sequence) => (NATS_EXPECTED_LAST_SEQUENCE, sequence.into()),
        Guard::Subject(sequence) => (NATS_EXPECTED_LAST_SUBJECT_SEQUENCE, sequence.into()),
    });
    id.into_iter().chain(guard).collect()
}

pub(super) fn stored(
    sequence: u64,
    time: SystemTime,
    subject: &str,
    headers: Option<&HeaderMap>,
    payload: Bytes,
) -> Stored {
    let number = |name, radix| u128::from_str_radix(headers?.get(name)?.as_str(), radix).ok();
    let expected = |name| number(name, 10)?.try_into().ok();
    let guard = expected(NATS_EXPECTED_LAST_SEQUENCE).map(Guard::Stream);
    let guard = guard.or_else(|| expected(NATS_EXPECTED_LAST_SUBJECT_SEQUENCE).map(Guard::Subject));
    Stored {
        sequence,
        time: time.into(),
        subject: subject.into(),
        id: number(NATS_MESSAGE_ID, 16).map(MessageId),
        guard,
        payload,
    }
}

pub(super) fn message(message: async_nats::Message) -> Message {
    Message {
        subject: message.subject.to_string(),
        reply: message.reply.map(|reply| reply.to_string()),
        payload: message.payload,
    }
}

fn code(error: &PublishError) -> Option<ErrorCode> {
    error.source()?.downcast_ref::<jetstream::Error>().map(jetstream::Error::error_code)
}

/// The second code is what a replicated stream answers while another write to the subject is in flight.
pub(super) fn is_conflict(error: &PublishError) -> bool {
    matches!(code(error), Some(ErrorCode::STREAM_WRONG_LAST_SEQUENCE | ErrorCode::STREAM_WRONG_LAST_SEQUENCE_CONSTANT))
}

/// Why a message on `subject` was not stored.
pub(super) fn refusal(subject: &str, error: &PublishError) -> crate::Error {
    const FULL: [ErrorCode; 3] =
        [ErrorCode::INSUFFICIENT_RESOURCES, ErrorCode::ACCOUNT_RESOURCES_EXCEEDED, ErrorCode::STREAM_STORE_FAILED];
    let action = format!("store a message on {subject}");
    if code(error).is_some_and(|code| FULL.contains(&code)) {
        crate::Error::Full(error.to_string())
    } else if error.kind() == PublishErrorKind::StreamNotFound {
        crate::Error::unavailable(action, "its stream is electing a leader, or does not exist")
    } else {
        crate::Error::unavailable(action, error)
    }
}
