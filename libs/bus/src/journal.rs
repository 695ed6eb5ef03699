use async_nats::header::{NATS_EXPECTED_LAST_SEQUENCE, NATS_MESSAGE_ID};
use bytes::Bytes;
use cronjet_events::Partition;
use cronjet_events::journal::{self, Event};
use cronjet_events::lines::StoredError;

use crate::{Bus, Error, MessageId, Result, Stored, Stream};

/// Reads a message of a journal. Gives `None`, and says why in the log, for one that every fold passes over.
pub fn read_journal(message: &Stored) -> Result<Option<Vec<Event>>> {
    message.unless_foreign(match message.header(NATS_EXPECTED_LAST_SEQUENCE) {
        Some(_) => journal::decode(&message.payload),
        None => Err(StoredError::Foreign("it has no guard header".into())),
    })
}

/// A message that is meant for one sequence of a journal, and can be stored at no other.
#[derive(Clone, Debug)]
pub struct Append {
    partition: Partition,
    after: u64,
    id: MessageId,
    payload: Bytes,
}

impl Append {
    /// A message to follow the sequence `after`.
    pub fn new(partition: Partition, after: u64, payload: Bytes) -> Self {
        Self { partition, after, id: MessageId::random(), payload }
    }
}

/// Who filled the sequence that an [`Append`] was meant for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Appended {
    /// The message is stored.
    Ours,
    /// The message is not stored and never will be. The writer's state is stale.
    Theirs,
}

impl Bus {
    /// Tries an append. After an error the outcome is open, and the same `append` must be tried until it is known.
    pub async fn append(&self, append: &Append) -> Result<Appended> {
        let headers = [(NATS_EXPECTED_LAST_SEQUENCE, append.after.into()), (NATS_MESSAGE_ID, append.id.0.clone())];
        let subject = self.subjects.journal(append.partition);
        let cause = match self.publish(&subject, headers.into_iter().collect(), append.payload.clone()).await {
            Ok(_) => return Ok(Appended::Ours),
            Err(cause) => cause,
        };
        // A refusal proves nothing, since an earlier try may be what filled the sequence. The stream knows.
        let stream = Stream::Journal(append.partition);
        if self.state(stream).await?.last == append.after {
            return Err(Error::unavailable(format_args!("append to {subject}"), cause));
        }
        let filler = self.message(stream, append.after + 1).await?;
        let ours = filler.is_some_and(|filler| filler.header(NATS_MESSAGE_ID) == Some(append.id.0.as_str()));
        Ok(if ours { Appended::Ours } else { Appended::Theirs })
    }
}
