//! The [`Broker`] that is NATS JetStream, through async-nats.

mod connect;
mod convert;
mod follower;
mod groups;
mod objects;
mod patience;
mod pull;
mod streams;

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::SystemTime;

use async_nats::jetstream::stream::RawMessageErrorKind;
use async_nats::jetstream::{self, stream};
use async_trait::async_trait;
use bytes::Bytes;
pub use connect::Connection;
use cronjet_events::work::Group;
use cronjet_events::{AppName, Subjects, Timestamp};
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use tokio::sync::Notify;

use crate::error::Doing;
use crate::{Broker, Error, Lookup, Message, Outgoing, QueueGroup, Result, Server, Stored, Stream, StreamState};

#[derive(Clone)]
struct Nats {
    client: async_nats::Client,
    jetstream: jetstream::Context,
    subjects: Subjects,
    disconnected: Arc<Notify>,
}

impl Nats {
    fn name(&self, stream: Stream) -> String {
        stream.name(&self.subjects)
    }

    fn connections(&self) -> u64 {
        self.client.statistics().connects.load(Ordering::Relaxed)
    }

    async fn handle(&self, stream: Stream) -> Result<stream::Stream<()>> {
        self.jetstream.get_stream_no_info(self.name(stream)).await.doing("name a stream")
    }
}

#[async_trait]
impl Broker for Nats {
    fn server(&self) -> Server {
        let async_nats::ServerInfo { server_id: id, version, cluster, jetstream, max_payload, .. } =
            self.client.server_info();
        let connected = self.is_connected();
        Server { id, version, cluster, jetstream, max_payload, connected, connections: self.connections() }
    }

    /// JetStream dates each description of a stream, but async-nats does not pass that on.
    async fn clock(&self) -> Result<Timestamp> {
        #[derive(serde::Deserialize)]
        struct Description {
            ts: Timestamp,
        }
        let subject = format!("STREAM.INFO.{}", self.name(Stream::Leases));
        let body = serde_json::json!({});
        let description: Description =
            self.insist(|| self.jetstream.request(subject.clone(), &body)).await?.doing("tell the time")?;
        Ok(description.ts)
    }

    async fn ensure_stream(&self, stream: Stream, replicas: usize) -> Result<usize> {
        self.create_unless_there(stream, replicas).await
    }

    async fn state(&self, stream: Stream) -> Result<StreamState> {
        let handle = self.handle(stream).await?;
        let info = self.insist(|| handle.get_info()).await?.doing(format_args!("describe {}", self.name(stream)))?;
        Ok(StreamState {
            created: SystemTime::from(info.created).into(),
            first: info.state.first_sequence,
            first_time: SystemTime::from(info.state.first_timestamp).into(),
            last: info.state.last_sequence,
            bytes: info.state.bytes,
        })
    }

    async fn store(&self, Outgoing { subject, id, guard, payload }: Outgoing) -> Result<Option<u64>> {
        let sending = self.jetstream.publish_with_headers(subject.clone(), convert::headers(id, guard), payload);
        match self.ask_once(async { sending.await?.await }).await? {
            Ok(acknowledgement) => Ok(Some(acknowledgement.sequence)),
            Err(error) if convert::is_conflict(&error) => Ok(None),
            Err(error) => Err(convert::refusal(&subject, &error)),
        }
    }

    async fn get(&self, stream: Stream, lookup: Lookup<'_>) -> Result<Option<Stored>> {
        let handle = self.handle(stream).await?;
        // These go to the stream's leader. A direct get may be answered by a replica that is behind.
        let request = || match lookup {
            Lookup::At(sequence) => handle.raw_message_builder().sequence(sequence),
            Lookup::Last(filter) => handle.raw_message_builder().last_by_subject(filter),
            Lookup::Next(after, filter) => handle.raw_message_builder().sequence(after + 1).next_by_subject(filter),
        };
        match self.insist(|| request().send()).await? {
            Ok(found) => Ok(Some(convert::stored(
                found.sequence,
                found.time.into(),
                &found.subject,
                Some(&found.headers),
                found.payload,
            ))),
            Err(error) if error.kind() == RawMessageErrorKind::NoMessageFound => Ok(None),
            Err(error) => Err(Error::unavailable(format_args!("read from {}", self.name(stream)), error)),
        }
    }

    fn follow(&self, stream: Stream, filter: Option<String>, after: u64) -> BoxStream<'static, Stored> {
        follower::follow(self.clone(), stream, filter.unwrap_or_default(), after)
    }

    async fn purge(&self, stream: Stream, filter: Option<&str>, through: u64) -> Result<()> {
        let mut purge = self.handle(stream).await?.purge().sequence(through + 1);
        if let Some(filter) = filter {
            purge = purge.filter(filter);
        }
        purge.await.map(drop).doing(format_args!("trim {}", self.name(stream)))
    }

    async fn subscribe(&self, subject: String) -> Result<BoxStream<'static, Message>> {
        Ok(self.client.subscribe(subject).await.doing("subscribe")?.map(convert::message).boxed())
    }

    async fn publish(&self, Message { subject, reply, payload }: Message) -> Result<()> {
        let sent = match reply {
            Some(reply) => self.client.publish_with_reply(subject, reply, payload).await,
            None => self.client.publish(subject, payload).await,
        };
        sent.doing("publish")
    }

    async fn request(&self, subject: String, payload: Bytes) -> Result<Bytes> {
        Ok(self.ask_once(self.client.request(subject, payload)).await?.doing("get an answer")?.payload)
    }

    async fn ensure_group(&self, app: &AppName, group: &Group) -> Result<()> {
        self.create_group(app, group).await
    }

    async fn join(&self, app: &AppName, group: &Group) -> Result<Box<dyn QueueGroup>> {
        Ok(Box::new(self.join_group(app, group).await?))
    }

    async fn get_object(&self, name: &str) -> Result<Vec<u8>> {
        self.read_object(name).await
    }

    async fn put_object(&self, name: &str, payload: Vec<u8>) -> Result<()> {
        self.write_object(name, payload).await
    }

    async fn sweep_objects(&self, doomed: &(dyn for<'a> Fn(&'a str) -> bool + Sync)) -> Result<()> {
        self.sweep(doomed).await
    }
}
