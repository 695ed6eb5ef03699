//! What the broker holds.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use cronjet_bus::{Error, Lookup, Message, Outgoing, Result, Stored, Stream, StreamState};
use cronjet_events::Partition;
use tokio::sync::Notify;
use tokio::sync::mpsc::UnboundedSender;

use super::log::{Log, Written};
use super::matches;
use crate::process::Process;
use crate::world::World;

const OFFER_LIFE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(crate) struct Server {
    logs: BTreeMap<Stream, Log>,
    pub(super) objects: BTreeMap<String, Vec<u8>>,
    subscriptions: Vec<Subscription>,
    /// By their subject.
    groups: BTreeMap<String, Group>,
    pub(super) restarts: u64,
}

#[derive(Clone)]
pub(super) struct Subscription {
    pub(super) filter: String,
    pub(super) process: Process,
    pub(super) messages: UnboundedSender<Message>,
}

#[derive(Default)]
struct Group {
    /// Each with the time at which it expires.
    offers: VecDeque<(Duration, Bytes)>,
    grown: Arc<Notify>,
}

pub(super) fn failure(cause: &str) -> Error {
    Error::Unavailable { action: "do that".into(), cause: cause.into() }
}

/// Something now, or else what to wait on for it.
pub(super) type Awaited<T> = std::result::Result<T, Arc<Notify>>;

impl Server {
    /// Loses all that is not on disk.
    pub(crate) fn restart(&mut self) {
        self.restarts += 1;
        self.logs.values_mut().for_each(Log::forget_removed_ids);
        self.wipe_triggers();
    }

    pub(crate) fn wipe_triggers(&mut self) {
        std::mem::take(&mut self.groups).into_values().for_each(|group| group.grown.notify_waiters());
    }

    pub(crate) fn ensure_stream(&mut self, world: &World, stream: Stream) {
        let new = || Log::new(stream.subjects(&world.subjects), stream.bucket_history(), world.wall());
        self.logs.entry(stream).or_insert_with(new);
    }

    pub(crate) fn state(&self, stream: Stream) -> Result<StreamState> {
        self.logs.get(&stream).map(Log::state).ok_or_else(|| failure("no such stream"))
    }

    /// The snapshots that a partition's list names, newest first. One that is not there is empty.
    pub(crate) fn snapshots(&self, partition: Partition) -> Vec<(u64, Vec<u8>)> {
        let list = self.logs[&Stream::Meta].get(Lookup::Last(&format!("*.*.snapshots.{partition}")));
        let sequences: Vec<u64> =
            list.map_or_else(Vec::new, |list| serde_json::from_slice(&list.payload).expect("a list"));
        let object = |sequence| self.objects.get(&format!("{partition}.{sequence}")).cloned().unwrap_or_default();
        sequences.into_iter().map(|sequence| (sequence, object(sequence))).collect()
    }

    pub(super) fn store(&mut self, world: &World, message: Outgoing) -> Result<Option<u64>> {
        let log = self.logs.iter_mut().find(|(_, log)| matches(&log.filter, &message.subject));
        let (stream, log) = log.ok_or_else(|| failure("no stream takes the subject"))?;
        if world.elapsed() < world.weather().full_until {
            return Err(Error::Full("simulated".into()));
        }
        Ok(match log.write(message, world.wall(), world.dice.percent(50)) {
            Written::New(stored) => {
                let sequence = stored.sequence;
                world.evidence().note_stored(*stream, stored, world);
                Some(sequence)
            }
            Written::Repeat(sequence) => Some(sequence),
            Written::Refused => {
                world.evidence().note_refused(*stream);
                None
            }
        })
    }

    pub(super) fn get(&self, stream: Stream, lookup: Lookup<'_>) -> Result<Option<Stored>> {
        Ok(self.logs.get(&stream).ok_or_else(|| failure("no such stream"))?.get(lookup).cloned())
    }

    pub(super) fn next(&self, stream: Stream, filter: &str, after: u64) -> Awaited<Stored> {
        let log = &self.logs[&stream];
        log.get(Lookup::Next(after, filter)).cloned().ok_or_else(|| log.grown.clone())
    }

    pub(super) fn purge(&mut self, stream: Stream, filter: Option<&str>, through: u64) {
        self.logs.get_mut(&stream).into_iter().for_each(|log| log.purge(filter, through));
    }

    pub(super) fn subscribe(&mut self, subscription: Subscription) {
        self.subscriptions.push(subscription);
    }

    /// Puts a message into the queue group of its subject, if there is one, and gives its subscribers.
    pub(super) fn route(&mut self, message: &Message, now: Duration) -> Vec<Subscription> {
        if let Some(group) = self.groups.get_mut(&message.subject) {
            group.offers.push_back((now + OFFER_LIFE, message.payload.clone()));
            group.grown.notify_waiters();
        }
        self.subscriptions.retain(|subscription| !subscription.messages.is_closed());
        self.subscriptions
            .iter()
            .filter(|subscription| matches(&subscription.filter, &message.subject))
            .cloned()
            .collect()
    }

    pub(super) fn ensure_group(&mut self, subject: String) {
        self.groups.entry(subject).or_default();
    }

    pub(super) fn pull(&mut self, subject: &str, now: Duration) -> Result<Awaited<Bytes>> {
        let group = self.groups.get_mut(subject).ok_or_else(|| failure("no such queue group"))?;
        group.offers.retain(|(expires, _)| now < *expires);
        Ok(group.offers.pop_front().map(|(_, offers)| offers).ok_or_else(|| group.grown.clone()))
    }
}
