//! A process's connection to the broker, where calls and messages are delayed, lost, repeated and reordered.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use cronjet_bus::{Broker, Lookup, Machine, Message, Outgoing, QueueGroup, Result, Stored, Stream, StreamState};
use cronjet_events::work::Group;
use cronjet_events::{AppName, Timestamp};
use futures_util::stream::{self, BoxStream, StreamExt};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{sleep, timeout};

use super::Server;
use super::server::{Subscription, failure};
use crate::process::Process;
use crate::sights::Sight;
use crate::world::World;

const TIMEOUT: Duration = Duration::from_secs(2);

pub(crate) struct Link {
    process: Process,
    inbox: String,
}

fn latency(world: &World) -> Duration {
    if world.dice.percent(world.weather().slow) { world.dice.millis(1..=8) } else { Duration::ZERO }
}

/// When a call reaches the broker and how long its answer takes, if they arrive at all.
fn fate_of_call(process: &Process) -> (Option<Duration>, Option<Duration>) {
    let (world, offline_for) = (process.world(), process.offline_for());
    let dice = &world.dice;
    if !offline_for.is_zero() {
        // A client may hold a request back and send it on its next connection.
        (dice.percent(30).then(|| offline_for + dice.millis(0..=1500)), None)
    } else if dice.percent(world.weather().failed_calls) {
        [(None, None), (Some(latency(world)), None), (Some(TIMEOUT + dice.millis(0..=6000)), None)][dice.index(3)]
    } else {
        (Some(latency(world)), Some(latency(world)))
    }
}

/// After how long each copy of a message arrives.
fn fate_of_message(process: &Process) -> Vec<Duration> {
    let (world, dice) = (process.world(), &process.world().dice);
    if !process.offline_for().is_zero() {
        return dice.percent(20).then(|| process.offline_for()).into_iter().collect();
    }
    match dice.percent(world.weather().failed_messages).then(|| dice.index(3)) {
        None => vec![latency(world)],
        Some(0) => Vec::new(),
        Some(1) => vec![dice.millis(0..=3000)],
        Some(_) => vec![latency(world), dice.millis(0..=3000)],
    }
}

fn route(world: &Arc<World>, message: &Message) {
    let subscribers = world.server().route(message, world.elapsed());
    if let (Some(reply), true) = (&message.reply, subscribers.is_empty() && !message.payload.is_empty()) {
        // It differs from an empty answer by naming the subject that nobody listens on.
        let bounce = Message { subject: reply.clone(), reply: Some(message.subject.clone()), payload: Bytes::new() };
        return route(world, &bounce);
    }
    for subscriber in subscribers {
        for delay in fate_of_message(&subscriber.process) {
            let (messages, message) = (subscriber.messages.clone(), message.clone());
            world.after(delay, move |_| drop(messages.send(message)));
        }
    }
}

async fn online(process: &Process) {
    while !process.offline_for().is_zero() {
        sleep(process.offline_for()).await;
    }
}

impl Link {
    pub(crate) fn new(process: Process, app: Option<&AppName>) -> Self {
        Self { inbox: process.world().subjects.inbox(app), process }
    }

    async fn call<T: Send + 'static>(
        &self,
        deed: impl FnOnce(&World, &mut Server) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.process.step().await;
        let ((arrival, answer_takes), (answer, answered)) = (fate_of_call(&self.process), oneshot::channel());
        if let Some(arrival) = arrival {
            self.process.world().after(arrival, move |world| {
                let result = deed(world, &mut world.server());
                match answer_takes {
                    Some(delay) => world.after(delay, move |_| drop(answer.send(result))),
                    None if arrival >= TIMEOUT => world.evidence().see(Sight::CallLandedLate),
                    None => world.evidence().see(Sight::AnswerLost),
                }
            });
        }
        let result = match answer_takes {
            Some(_) => answered.await.unwrap_or_else(|_| Err(failure("it is gone"))),
            None => {
                sleep(TIMEOUT).await;
                Err(failure("timed out"))
            }
        };
        self.process.step().await;
        result
    }

    /// A call that the server itself never refuses.
    async fn order<T: Send + 'static>(
        &self,
        deed: impl FnOnce(&World, &mut Server) -> T + Send + 'static,
    ) -> Result<T> {
        self.call(|world, server| Ok(deed(world, server))).await
    }
}

#[async_trait]
impl Broker for Link {
    fn server(&self) -> cronjet_bus::Server {
        cronjet_bus::Server {
            version: "2.15.0".into(),
            jetstream: true,
            max_payload: 1 << 20,
            connected: self.process.offline_for().is_zero(),
            connections: 1 + self.process.world().server().restarts,
            ..Default::default()
        }
    }

    async fn clock(&self) -> Result<Timestamp> {
        self.call(|world, _| Ok(world.wall())).await
    }

    async fn ensure_stream(&self, stream: Stream, replicas: usize) -> Result<usize> {
        self.order(move |world, server| server.ensure_stream(world, stream)).await.map(|()| replicas)
    }

    async fn state(&self, stream: Stream) -> Result<StreamState> {
        self.call(move |_, server| server.state(stream)).await
    }

    async fn store(&self, message: Outgoing) -> Result<Option<u64>> {
        self.call(|world, server| server.store(world, message)).await
    }

    async fn get(&self, stream: Stream, lookup: Lookup<'_>) -> Result<Option<Stored>> {
        match lookup {
            Lookup::At(sequence) => self.call(move |_, server| server.get(stream, Lookup::At(sequence))).await,
            Lookup::Last(filter) => {
                let filter = filter.to_owned();
                self.call(move |_, server| server.get(stream, Lookup::Last(&filter))).await
            }
            Lookup::Next(after, filter) => {
                let filter = filter.to_owned();
                self.call(move |_, server| server.get(stream, Lookup::Next(after, &filter))).await
            }
        }
    }

    fn follow(&self, stream: Stream, filter: Option<String>, after: u64) -> BoxStream<'static, Stored> {
        let reader = (self.process.clone(), filter.unwrap_or_else(|| ">".into()));
        let messages = stream::unfold((reader, after), move |((process, filter), after)| async move {
            let world = process.world();
            let mut lag = world.dice.percent(world.weather().lagging).then(|| world.dice.millis(10..=5000));
            let message = loop {
                online(&process).await;
                let next = world.server().next(stream, &filter, after);
                match next {
                    Err(grown) => grown.notified().await,
                    // By then the message may have been replaced or removed.
                    Ok(_) if lag.is_some() => sleep(lag.take()?).await,
                    Ok(message) => break message,
                }
            };
            let sequence = message.sequence;
            Some((message, ((process, filter), sequence)))
        });
        messages.boxed()
    }

    async fn purge(&self, stream: Stream, filter: Option<&str>, through: u64) -> Result<()> {
        let filter = filter.map(str::to_owned);
        self.order(move |_, server| server.purge(stream, filter.as_deref(), through)).await
    }

    async fn subscribe(&self, filter: String) -> Result<BoxStream<'static, Message>> {
        let (messages, mut arrived) = mpsc::unbounded_channel();
        self.process.world().server().subscribe(Subscription { filter, process: self.process.clone(), messages });
        Ok(stream::poll_fn(move |context| arrived.poll_recv(context)).boxed())
    }

    async fn publish(&self, message: Message) -> Result<()> {
        self.process.step().await;
        for delay in fate_of_message(&self.process) {
            let message = message.clone();
            self.process.world().after(delay, move |world| route(world, &message));
        }
        Ok(())
    }

    async fn request(&self, subject: String, payload: Bytes) -> Result<Bytes> {
        let reply = format!("{}.{}", self.inbox, self.process.random());
        let mut answers = self.subscribe(reply.clone()).await?;
        self.publish(Message { subject, reply: Some(reply), payload }).await?;
        let answer = timeout(TIMEOUT, answers.next()).await.ok().flatten().ok_or_else(|| failure("timed out"))?;
        self.process.step().await;
        if answer.reply.is_some() { Err(failure("nobody listens")) } else { Ok(answer.payload) }
    }

    async fn ensure_group(&self, app: &AppName, group: &Group) -> Result<()> {
        let subject = self.process.world().subjects.trigger(app, group);
        self.order(|_, server| server.ensure_group(subject)).await
    }

    async fn join(&self, app: &AppName, group: &Group) -> Result<Box<dyn QueueGroup>> {
        Ok(Box::new(Member {
            process: self.process.clone(),
            subject: self.process.world().subjects.trigger(app, group),
        }))
    }

    async fn get_object(&self, name: &str) -> Result<Vec<u8>> {
        let name = name.to_owned();
        self.call(move |_, server| server.objects.get(&name).cloned().ok_or_else(|| failure("no such object"))).await
    }

    async fn put_object(&self, name: &str, object: Vec<u8>) -> Result<()> {
        let name = name.to_owned();
        self.call(move |world, server| {
            world.evidence().snapshots.push((name.clone(), object.clone()));
            server.objects.insert(name, object);
            Ok(())
        })
        .await
    }

    async fn sweep_objects(&self, doomed: &(dyn for<'a> Fn(&'a str) -> bool + Sync)) -> Result<()> {
        let mut names: Vec<String> = self.order(|_, server| server.objects.keys().cloned().collect()).await?;
        names.retain(|name| doomed(name));
        self.order(move |_, server| server.objects.retain(|name, _| !names.contains(name))).await
    }
}

struct Member {
    process: Process,
    subject: String,
}

#[async_trait]
impl QueueGroup for Member {
    async fn pull(&mut self) -> Result<Bytes> {
        let world = self.process.world();
        loop {
            online(&self.process).await;
            let pulled = world.server().pull(&self.subject, world.elapsed())?;
            match pulled {
                Ok(offers) => {
                    self.process.step().await;
                    return Ok(offers);
                }
                Err(grown) => grown.notified().await,
            }
        }
    }
}
