//! A queue group is a durable pull consumer of TRIGGERS.

use std::time::Duration;

use async_nats::jetstream::consumer::{AckPolicy, pull};
use async_trait::async_trait;
use bytes::Bytes;
use cronjet_events::AppName;
use cronjet_events::work::Group;

use super::Nats;
use super::pull::Puller;
use crate::error::Doing;
use crate::{QueueGroup, Result, Stream};

fn consumer_name(app: &AppName, group: &Group) -> String {
    // No name holds a `~`, so no two groups share a consumer.
    format!("{app}~{}~{:016x}", group.queue, group.handlers)
}

pub(super) struct Member {
    client: async_nats::Client,
    puller: Puller,
}

#[async_trait]
impl QueueGroup for Member {
    async fn pull(&mut self) -> Result<Bytes> {
        let message = self.puller.next(1).await?;
        if let Some(acknowledgement) = message.reply {
            self.client.publish(acknowledgement, Bytes::new()).await.doing("acknowledge an offer")?;
        }
        Ok(message.payload)
    }
}

impl Nats {
    /// This needs no right to create or inspect anything.
    pub(super) async fn join_group(&self, app: &AppName, group: &Group) -> Result<Member> {
        Ok(Member {
            client: self.client.clone(),
            puller: Puller::bind(self, Stream::Triggers, &consumer_name(app, group)).await?,
        })
    }

    pub(super) async fn create_group(&self, app: &AppName, group: &Group) -> Result<()> {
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
        self.insist(|| self.jetstream.create_consumer_on_stream(config.clone(), self.name(Stream::Triggers)))
            .await?
            .map(drop)
            .doing("create a queue group")
    }
}
