//! Sends commands to the partitions' owners, packed by what is waiting, and repeats each until it is answered.

use std::collections::BTreeMap;
use std::time::Duration;

use cronjet_events::command::{Action, Answer, Command, ReplyLine, RequestLine};
use cronjet_events::limits::MESSAGE_BYTES;
use cronjet_events::{CommandId, Partition, Timestamp, lines};
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, MissedTickBehavior};

use crate::{Bus, Message, Result};

/// Long enough for a takeover, or for NATS to elect a leader.
const PATIENCE: Duration = Duration::from_secs(10);
const REPEAT_AFTER: Duration = Duration::from_secs(1);
const SWEEP: Duration = Duration::from_millis(25);
const MAX_PENDING: usize = 20_000;

/// No owner answered in time.
#[derive(Debug, thiserror::Error)]
#[error("no timer answered for partition {0}, so the command may or may not have been carried out")]
pub struct NoAnswer(pub Partition);

/// A handle for sending commands. Clones share one stream of messages.
#[derive(Clone)]
pub struct Commander {
    calls: mpsc::Sender<Call>,
}

struct Call {
    partition: Partition,
    needs_catalog: u64,
    action: Action,
    answer: oneshot::Sender<Answer>,
}

impl Commander {
    /// Starts the task behind the handle. It ends with the last clone.
    pub async fn start(bus: &Bus) -> Result<Self> {
        let inbox = format!("{}.{:016x}", bus.subjects.inbox(None), bus.machine.random());
        let replies = bus.subscribe(format!("{inbox}.*")).await?;
        let (calls, queue) = mpsc::channel(1024);
        let courier = Courier {
            bus: bus.clone(),
            inbox,
            pending: BTreeMap::new(),
            outbox: BTreeMap::new(),
            skews: BTreeMap::new(),
        };
        bus.spawn(courier.run(queue, replies)).detach();
        Ok(Self { calls })
    }

    /// Has the partition's owner do `action`, once it has taken in the catalog up to `needs_catalog`.
    /// It gives up after ten seconds. Dropping the future stops the repeats.
    pub async fn send(&self, partition: Partition, needs_catalog: u64, action: Action) -> Result<Answer, NoAnswer> {
        let (answer, answered) = oneshot::channel();
        let exchange = async {
            self.calls.send(Call { partition, needs_catalog, action, answer }).await.ok()?;
            answered.await.ok()
        };
        tokio::time::timeout(PATIENCE, exchange).await.ok().flatten().ok_or(NoAnswer(partition))
    }
}

struct Pending {
    call: Call,
    deadline: Timestamp,
    repeat_at: Instant,
}

struct Courier {
    bus: Bus,
    inbox: String,
    pending: BTreeMap<CommandId, Pending>,
    outbox: BTreeMap<Partition, Vec<u8>>,
    /// How far ahead of this machine's an owner's clock was, in milliseconds, when it last refused a deadline.
    skews: BTreeMap<Partition, i64>,
}

impl Courier {
    async fn run(mut self, mut queue: mpsc::Receiver<Call>, mut replies: BoxStream<'static, Message>) {
        let mut sweep = tokio::time::interval(SWEEP);
        sweep.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut calls = Vec::new();
        loop {
            tokio::select! {
                biased;
                _ = sweep.tick(), if !self.pending.is_empty() => self.repeat().await,
                Some(message) = replies.next() => self.receive(message).await,
                count = queue.recv_many(&mut calls, 1024), if self.pending.len() < MAX_PENDING => {
                    if count == 0 {
                        return;
                    }
                    for call in calls.drain(..) {
                        self.issue(call).await;
                    }
                }
            }
            while let Some((partition, payload)) = self.outbox.pop_first() {
                self.publish(partition, payload).await;
            }
        }
    }

    fn wall_millis(&self) -> i64 {
        Timestamp::from(self.bus.machine.wall()).millis()
    }

    async fn issue(&mut self, call: Call) {
        let owners_clock = Timestamp::from_millis(self.wall_millis() + self.skews.get(&call.partition).unwrap_or(&0));
        self.post(CommandId::from_bits(self.bus.machine.random()), owners_clock + PATIENCE, call).await;
    }

    async fn post(&mut self, id: CommandId, deadline: Timestamp, call: Call) {
        let (partition, needs_catalog, action) = (call.partition, call.needs_catalog, call.action.clone());
        let payload = self.outbox.entry(partition).or_default();
        lines::write(payload, &RequestLine::Command(Command { id, deadline, needs_catalog, action }));
        if payload.len() >= MESSAGE_BYTES {
            let full = self.outbox.remove(&partition).unwrap_or_default();
            self.publish(partition, full).await;
        }
        self.pending.insert(id, Pending { call, deadline, repeat_at: Instant::now() + REPEAT_AFTER });
    }

    async fn publish(&self, partition: Partition, payload: Vec<u8>) {
        let (subject, reply) = (self.bus.subjects.command(partition), format!("{}.{partition}", self.inbox));
        self.bus.send(Message { subject, reply: Some(reply), payload: payload.into() }).await;
    }

    async fn receive(&mut self, message: Message) {
        if message.payload.is_empty() {
            let ownerless = message.subject.rsplit('.').next().and_then(|token| token.parse().ok());
            let soon = Instant::now() + SWEEP;
            let affected = self.pending.values_mut().filter(|pending| Some(pending.call.partition) == ownerless);
            return affected.for_each(|pending| pending.repeat_at = pending.repeat_at.min(soon));
        }
        for line in lines::read(&message.payload) {
            let Ok(ReplyLine::Reply(reply)) = line else {
                tracing::warn!(?line, "an owner did not understand a command, or was not understood");
                continue;
            };
            let Some(Pending { call, .. }) = self.pending.remove(&reply.id) else { continue };
            if let Answer::BadDeadline(clock) = reply.answer {
                self.skews.insert(call.partition, clock.millis() - self.wall_millis());
                // Another copy may have been carried out and forgotten, so only what cannot double is issued anew.
                if !call.answer.is_closed() && !matches!(&call.action, Action::Submit(submit) if submit.key.is_none()) {
                    self.issue(call).await;
                    continue;
                }
            }
            call.answer.send(reply.answer).ok();
        }
    }

    async fn repeat(&mut self) {
        let now = Instant::now();
        let due: Vec<_> = self.pending.extract_if(.., |_, pending| pending.repeat_at <= now).collect();
        for (id, Pending { call, deadline, .. }) in due {
            if !call.answer.is_closed() {
                self.post(id, deadline, call).await;
            }
        }
    }
}
