//! One pull request at a time to a consumer.
//!
//! async-nats's own iterators read ahead, which an executor with no free slot must not; they need seconds to notice a
//! restarted server; and they take a stored message with a status line for a word from the server.

use std::time::Duration;

use async_nats::jetstream::consumer::pull::BatchConfig;
use async_nats::{Message, StatusCode, Subscriber};
use futures_util::StreamExt;
use tokio::time::{Instant, timeout};

use super::Nats;
use crate::error::Doing;
use crate::{Error, Result, Stream};

const EXPIRY: Duration = Duration::from_secs(2);
/// The server that holds a request may die while the connection lives. Only its heartbeats tell that from a quiet stream.
const HEARTBEAT: Duration = Duration::from_millis(500);
const SILENCE: Duration = Duration::from_millis(1200);
const RECONNECT_CHECK: Duration = Duration::from_millis(250);
const MAX_BYTES: usize = 8 << 20;

pub(super) struct Puller {
    nats: Nats,
    consumer: String,
    next_subject: String,
    inbox: String,
    deliveries: Subscriber,
    requests: u64,
    open: Option<Request>,
}

struct Request {
    reply: String,
    remaining: usize,
    overdue: Instant,
    connection: u64,
}

impl Puller {
    pub(super) async fn bind(nats: &Nats, stream: Stream, consumer: &str) -> Result<Self> {
        let inbox = nats.client.new_inbox();
        Ok(Self {
            nats: nats.clone(),
            consumer: consumer.into(),
            next_subject: format!("$JS.API.CONSUMER.MSG.NEXT.{}.{consumer}", nats.name(stream)),
            deliveries: nats.client.subscribe(format!("{inbox}.*")).await.doing("subscribe")?,
            inbox,
            requests: 0,
            open: None,
        })
    }

    /// The next delivery, asking for `batch` of them if no request is open. An error means that the consumer is gone
    /// or did not answer.
    pub(super) async fn next(&mut self, batch: usize) -> Result<Message> {
        loop {
            let mut request = match self.open.take() {
                Some(request) => request,
                None => self.request(batch).await?,
            };
            match timeout(RECONNECT_CHECK, self.deliveries.next()).await {
                // Only a delivery has a subject to acknowledge it on.
                Ok(Some(message)) if message.reply.is_some() => {
                    request.remaining -= 1;
                    request.overdue = Instant::now() + SILENCE;
                    self.open = (request.remaining > 0).then_some(request);
                    return Ok(message);
                }
                Ok(Some(status)) if *status.subject == request.reply => match status.status {
                    Some(StatusCode::TIMEOUT) => continue,
                    Some(StatusCode::IDLE_HEARTBEAT) => request.overdue = Instant::now() + SILENCE,
                    _ if status.description.as_deref() == Some("Message Size Exceeds MaxBytes") => continue,
                    _ => return Err(self.failed(status.description.as_deref().unwrap_or("it does not exist"))),
                },
                Ok(Some(_of_an_earlier_request)) => {}
                Ok(None) => return Err(self.failed("the connection is closed")),
                Err(_) if request.connection != self.nats.connections() => return Err(self.failed("NATS reconnected")),
                Err(_) if Instant::now() > request.overdue => return Err(self.failed("no answer")),
                Err(_) => {}
            }
            self.open = Some(request);
        }
    }

    async fn request(&mut self, batch: usize) -> Result<Request> {
        self.nats.connected().await?;
        self.requests += 1;
        let reply = format!("{}.{}", self.inbox, self.requests);
        let body = BatchConfig {
            batch,
            expires: Some(EXPIRY),
            max_bytes: MAX_BYTES,
            idle_heartbeat: HEARTBEAT,
            ..BatchConfig::default()
        };
        let body = serde_json::to_vec(&body).expect("a pull request encodes");
        let connection = self.nats.connections();
        self.nats
            .client
            .publish_with_reply(self.next_subject.clone(), reply.clone(), body.into())
            .await
            .doing("pull")?;
        Ok(Request { reply, remaining: batch, overdue: Instant::now() + SILENCE, connection })
    }

    fn failed(&self, cause: &str) -> Error {
        Error::unavailable(format_args!("pull from the consumer {}", self.consumer), cause)
    }
}
