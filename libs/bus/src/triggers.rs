//! TRIGGERS and its queue groups. Both live in NATS's memory, so the timer makes them again when they are gone.

use std::time::Duration;

use async_nats::jetstream::consumer::{AckPolicy, pull};
use bytes::Bytes;
use cronjet_events::AppName;
use cronjet_events::work::Group;

use crate::error::Doing;
use crate::pull::Puller;
use crate::{Bus, Installation, Result, Stream};

fn consumer_name(app: &AppName, group: &Group) -> String {
    // No name holds a `~`, so no two groups share a consumer.
    format!("{app}~{}~{:016x}", group.queue, group.handlers)
}

/// An executor's place in its queue group.
pub struct QueueGroup {
    bus: Bus,
    puller: Puller,
}

impl QueueGroup {
    /// Pulls one message of offers, and acknowledges it. It fails while the timer has not made the group.
    pub async fn pull(&mut self) -> Result<Bytes> {
        let message = self.puller.next(1).await?;
        if let Some(acknowledgement) = message.reply {
            self.bus.client.publish(acknowledgement, Bytes::new()).await.doing("acknowledge an offer")?;
        }
        Ok(message.payload)
    }
}

impl Bus {
    /// Joins a queue group. This needs no right to create or inspect anything.
    pub async fn join(&self, app: &AppName, group: &Group) -> Result<QueueGroup> {
        Ok(QueueGroup {
            bus: self.clone(),
            puller: Puller::bind(self, Stream::Triggers, &consumer_name(app, group)).await?,
        })
    }

    /// Makes a queue group, and TRIGGERS too if that is gone. NATS removes a group that has been idle for minutes.
    pub async fn ensure_group(&self, app: &AppName, group: &Group, installation: Installation) -> Result<()> {
        self.ensure_stream(Stream::Triggers, installation.replicas).await?;
        let config = pull::Config {
            durable_name: Some(consumer_name(app, group)),
            filter_subject: self.subjects.trigger(app, group),
            ack_policy: AckPolicy::Explicit,
            // The owner repeats an offer that is not claimed, so NATS need not.
            max_deliver: 1,
            max_ack_pending: -1,
            max_waiting: 10_000,
            inactive_threshold: Duration::from_secs(300),
            memory_storage: true,
            ..pull::Config::default()
        };
        let stream = self.stream_name(Stream::Triggers);
        self.jetstream.create_consumer_on_stream(config, stream).await.map(drop).doing("create a queue group")
    }
}
