//! One stream.

use std::collections::BTreeMap;
use std::sync::Arc;

use cronjet_bus::{Guard, Lookup, MessageId, Outgoing, Stored, StreamState};
use cronjet_events::Timestamp;
use tokio::sync::Notify;

use super::matches;

pub(super) struct Log {
    pub(super) filter: String,
    pub(super) grown: Arc<Notify>,
    history: Option<u8>,
    created: Timestamp,
    messages: BTreeMap<u64, Stored>,
    last: u64,
    ids: BTreeMap<MessageId, u64>,
}

pub(super) enum Written {
    New(Stored),
    Repeat(u64),
    Refused,
}

impl Log {
    pub(super) fn new(filter: String, history: Option<u8>, created: Timestamp) -> Self {
        Self { filter, grown: Arc::default(), history, created, messages: [].into(), last: 0, ids: [].into() }
    }

    /// A single server looks at the guard before the id, and a cluster does the reverse.
    pub(super) fn write(
        &mut self,
        Outgoing { subject, id, guard, payload }: Outgoing,
        time: Timestamp,
        id_first: bool,
    ) -> Written {
        let holds = match guard {
            None => true,
            Some(Guard::Stream(expected)) => expected == self.last,
            Some(Guard::Subject(expected)) => {
                expected == self.get(Lookup::Last(&subject)).map_or(0, |last| last.sequence)
            }
        };
        match id.and_then(|id| self.ids.get(&id)) {
            Some(first) if holds || id_first => return Written::Repeat(*first),
            _ if !holds => return Written::Refused,
            _ => {}
        }
        if let Some(history) = self.history {
            let mut newest_first = self.messages.values().rev().filter(|message| message.subject == subject);
            let replaced = newest_first.nth(usize::from(history) - 1).map(|message| message.sequence);
            replaced.and_then(|sequence| self.messages.remove(&sequence));
        }
        self.last += 1;
        self.ids.extend(id.map(|id| (id, self.last)));
        let stored = Stored { sequence: self.last, time, subject, id, guard, payload };
        self.messages.insert(self.last, stored.clone());
        self.grown.notify_waiters();
        Written::New(stored)
    }

    pub(super) fn get(&self, lookup: Lookup<'_>) -> Option<&Stored> {
        match lookup {
            Lookup::At(sequence) => self.messages.get(&sequence),
            Lookup::Last(filter) => self.messages.values().rfind(|message| matches(filter, &message.subject)),
            Lookup::Next(after, filter) => self
                .messages
                .range(after + 1..)
                .map(|(_, message)| message)
                .find(|message| matches(filter, &message.subject)),
        }
    }

    pub(super) fn purge(&mut self, filter: Option<&str>, through: u64) {
        let doomed = |_: &u64, message: &mut Stored| filter.is_none_or(|filter| matches(filter, &message.subject));
        self.messages.extract_if(..=through, doomed).for_each(drop);
    }

    /// A restarted server remembers the ids only of the messages that it still holds.
    pub(super) fn forget_removed_ids(&mut self) {
        self.ids.retain(|_, sequence| self.messages.contains_key(sequence));
    }

    pub(super) fn state(&self) -> StreamState {
        let first = self.messages.values().next();
        StreamState {
            created: self.created,
            first: first.map_or(if self.last == 0 { 0 } else { self.last + 1 }, |first| first.sequence),
            first_time: first.map_or(Timestamp::EPOCH, |first| first.time),
            last: self.last,
            bytes: self.messages.values().map(|message| message.payload.len() as u64).sum(),
        }
    }
}
