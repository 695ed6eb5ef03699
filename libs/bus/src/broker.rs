//! All that Cronjet asks of a broker. JetStream is the real one; the simulator has another, in memory.

use async_trait::async_trait;
use bytes::Bytes;
use cronjet_events::work::Group;
use cronjet_events::{AppName, Timestamp};
use futures_util::stream::BoxStream;

use crate::{Result, Stream};

/// A connection to a broker. No method retries, and a write that fails may still be stored, even later.
#[async_trait]
pub trait Broker: Send + Sync {
    /// What is known of the server without asking it.
    fn server(&self) -> Server;

    /// The time by the broker's clock.
    async fn clock(&self) -> Result<Timestamp>;

    /// Creates a stream unless it exists, and gives its number of replicas.
    async fn ensure_stream(&self, stream: Stream, replicas: usize) -> Result<usize>;

    /// Describes a stream.
    async fn state(&self, stream: Stream) -> Result<StreamState>;

    /// Stores a message durably in the stream that takes its subject, and gives its sequence; or `None` if its guard
    /// does not hold. The repeat of a stored message with an id is never stored again within two minutes, and gives
    /// the first one's sequence or, if it is guarded, perhaps `None`.
    async fn store(&self, message: Outgoing) -> Result<Option<u64>>;

    /// Reads one message. It is never stale.
    async fn get(&self, stream: Stream, lookup: Lookup<'_>) -> Result<Option<Stored>>;

    /// The messages after the sequence `after` that the stream holds when their turn comes, in order and with no
    /// repeat, through any number of broken connections.
    fn follow(&self, stream: Stream, filter: Option<String>, after: u64) -> BoxStream<'static, Stored>;

    /// Removes the messages up to the sequence `through`, which is not 0.
    async fn purge(&self, stream: Stream, filter: Option<&str>, through: u64) -> Result<()>;

    /// What is published on `subject` from now on, while the connection holds.
    async fn subscribe(&self, subject: String) -> Result<BoxStream<'static, Message>>;

    /// Publishes a message that may be lost.
    async fn publish(&self, message: Message) -> Result<()>;

    /// Publishes a request, and gives the body of the first answer.
    async fn request(&self, subject: String, payload: Bytes) -> Result<Bytes>;

    /// Creates a queue group unless it exists. TRIGGERS must exist.
    async fn ensure_group(&self, app: &AppName, group: &Group) -> Result<()>;

    /// Takes a place in a queue group, which need not exist yet.
    async fn join(&self, app: &AppName, group: &Group) -> Result<Box<dyn QueueGroup>>;

    /// Reads an object of [`Stream::Snapshots`] whole, or fails.
    async fn get_object(&self, name: &str) -> Result<Vec<u8>>;

    /// Stores an object, which is not empty. No reader sees a part of it.
    async fn put_object(&self, name: &str, payload: Vec<u8>) -> Result<()>;

    /// Removes the objects whose names are `doomed`, and what is left of writes that broke off some time ago.
    async fn sweep_objects(&self, doomed: &(dyn for<'a> Fn(&'a str) -> bool + Sync)) -> Result<()>;
}

/// An executor's place in its queue group.
#[async_trait]
pub trait QueueGroup: Send {
    /// Takes one message of offers, which then goes to nobody else. It fails while the group does not exist.
    async fn pull(&mut self) -> Result<Bytes>;
}

/// The server that a connection is on, or was last on.
#[derive(Clone, Debug, Default)]
pub struct Server {
    /// Its id.
    pub id: String,
    /// Its release.
    pub version: String,
    /// The name of its cluster.
    pub cluster: Option<String>,
    /// Whether it has JetStream.
    pub jetstream: bool,
    /// The largest message that it takes.
    pub max_payload: usize,
    /// Whether the connection holds.
    pub connected: bool,
    /// How often the connection has been made. When this rises, what the broker held in memory may be gone.
    pub connections: u64,
}

/// A message that is not stored.
#[derive(Clone, Debug)]
pub struct Message {
    /// Its subject.
    pub subject: String,
    /// Where to answer. If nobody listens on `subject`, the broker answers there with an empty message.
    pub reply: Option<String>,
    /// Its body.
    pub payload: Bytes,
}

/// A message to store.
#[derive(Clone, Debug)]
pub struct Outgoing {
    /// Its subject.
    pub subject: String,
    /// Tells a repeat of it from a new message.
    pub id: Option<MessageId>,
    /// The condition on which it is stored.
    pub guard: Option<Guard>,
    /// Its body.
    pub payload: Bytes,
}

/// Names one message, however often it is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct MessageId(pub u128);

/// The sequence that a message must follow, where 0 stands for none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guard {
    /// The last of the whole stream.
    Stream(u64),
    /// The newest on the message's subject.
    Subject(u64),
}

/// Which message to read.
#[derive(Clone, Copy, Debug)]
pub enum Lookup<'a> {
    /// The one at this sequence.
    At(u64),
    /// The newest whose subject matches this filter.
    Last(&'a str),
    /// The first after this sequence whose subject matches this filter.
    Next(u64, &'a str),
}

/// A message in a stream.
#[derive(Clone, Debug)]
pub struct Stored {
    /// Its place there.
    pub sequence: u64,
    /// When it was stored, by the broker's clock.
    pub time: Timestamp,
    /// Its subject.
    pub subject: String,
    /// The id that it was sent with.
    pub id: Option<MessageId>,
    /// The guard that it was sent with.
    pub guard: Option<Guard>,
    /// Its body.
    pub payload: Bytes,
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
