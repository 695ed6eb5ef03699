use bytes::Bytes;
use cronjet_events::Partition;
use cronjet_events::journal::{self, Event};
use cronjet_events::lines::StoredError;

use crate::{Bus, Error, Guard, MessageId, Outgoing, Result, Stored, Stream};

/// Reads a message of a journal. Gives `None`, and says why in the log, for one that every fold passes over.
pub fn read_journal(message: &Stored) -> Result<Option<Vec<Event>>> {
    message.unless_foreign(match message.guard {
        Some(Guard::Stream(_)) => journal::decode(&message.payload),
        _ => Err(StoredError::Foreign("it has no guard header".into())),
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

/// Who filled the sequence that an [`Append`] was meant for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Appended {
    /// The message is stored.
    Ours,
    /// The message is not stored and never will be. The writer's state is stale.
    Theirs,
}

impl Bus {
    /// A message to follow the sequence `after` of a journal.
    pub fn prepare_append(&self, partition: Partition, after: u64, payload: Bytes) -> Append {
        Append { partition, after, id: self.new_message_id(), payload }
    }

    /// Tries an append. After an error the outcome is open, and the same `append` must be tried until it is known.
    pub async fn append(&self, &Append { partition, after, id, ref payload }: &Append) -> Result<Appended> {
        let (subject, stream) = (self.subjects.journal(partition), Stream::Journal(partition));
        let message = Outgoing { subject, id: Some(id), guard: Some(Guard::Stream(after)), payload: payload.clone() };
        if self.broker.store(message).await?.is_some() {
            return Ok(Appended::Ours);
        }
        // A refusal proves nothing, since an earlier try may be what filled the sequence. The stream knows.
        if self.state(stream).await?.last == after {
            return Err(Error::unavailable(
                format_args!("append to journal {partition}"),
                "another write is in flight",
            ));
        }
        let ours = self.message(stream, after + 1).await?.is_some_and(|filler| filler.id == Some(id));
        Ok(if ours { Appended::Ours } else { Appended::Theirs })
    }
}
