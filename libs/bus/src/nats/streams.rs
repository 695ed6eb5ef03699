//! How each stream is kept.

use std::time::Duration;

use async_nats::jetstream::context::GetStreamErrorKind;
use async_nats::jetstream::stream::{Config, DiscardPolicy, RetentionPolicy, StorageType};
use async_nats::jetstream::{ErrorCode, kv, object_store};
use cronjet_events::lease;

use super::Nats;
use crate::error::Doing;
use crate::{Error, Result, Stream};

impl Nats {
    pub(super) async fn create_unless_there(&self, stream: Stream, replicas: usize) -> Result<usize> {
        let (name, wanted) = (self.name(stream), self.config(stream, replicas));
        match self.insist(|| self.jetstream.get_stream(&name)).await? {
            Ok(found) => return check(stream, &found.cached_info().config, &wanted),
            Err(error) => match error.kind() {
                GetStreamErrorKind::JetStream(cause) if cause.error_code() == ErrorCode::STREAM_NOT_FOUND => {}
                _ => return Err(Error::unavailable(format_args!("describe {name}"), error)),
            },
        }
        let (action, bucket) = (format!("create {name}"), stream.store_name(&self.subjects));
        if stream == Stream::Snapshots {
            let config = object_store::Config { bucket, num_replicas: replicas, ..Default::default() };
            self.jetstream.create_object_store(config).await.doing(action)?;
        } else if let Some(history) = stream.bucket_history() {
            let config = kv::Config {
                bucket,
                history: history.into(),
                max_age: wanted.max_age,
                num_replicas: replicas,
                ..Default::default()
            };
            self.jetstream.create_key_value(config).await.doing(action)?;
        } else {
            self.jetstream.create_stream(wanted).await.doing(action)?;
        }
        tracing::debug!(name, replicas, "created a stream");
        Ok(replicas)
    }

    fn config(&self, stream: Stream, replicas: usize) -> Config {
        let keep_all = Config {
            name: self.name(stream),
            subjects: vec![stream.subjects(&self.subjects)],
            num_replicas: replicas,
            discard: DiscardPolicy::New,
            ..Config::default()
        };
        match stream {
            Stream::Triggers => Config {
                retention: RetentionPolicy::WorkQueue,
                storage: StorageType::Memory,
                discard: DiscardPolicy::Old,
                max_age: Duration::from_secs(10),
                ..keep_all
            },
            Stream::Logs => Config {
                discard: DiscardPolicy::Old,
                max_age: Duration::from_hours(30 * 24),
                max_bytes: 1 << 30,
                ..keep_all
            },
            // Long enough for an operator to be told which timer has fallen silent.
            Stream::Leases => Config { max_age: Duration::from_hours(1), ..keep_all },
            // An owner that falls behind must still find the heartbeat that an executor relies on.
            Stream::Heartbeats => Config { max_age: *lease::ALLOWED.end() * 2, ..keep_all },
            _ => keep_all,
        }
    }
}

/// Operators may tune a stream, but not so that it drops what must be kept. Gives its number of replicas.
fn check(stream: Stream, found: &Config, wanted: &Config) -> Result<usize> {
    let drops = found.storage != StorageType::File
        || !found.max_age.is_zero()
        || found.max_messages_per_subject > 0
        || (found.discard == DiscardPolicy::Old && (found.max_bytes > 0 || found.max_messages > 0));
    let fault = if stream != Stream::Snapshots
        && (&found.subjects, found.retention) != (&wanted.subjects, wanted.retention)
    {
        "has other subjects or retention than Cronjet gives it: is it another program's? If so, choose another prefix"
    } else if drops && matches!(stream, Stream::Catalog | Stream::Journal(_) | Stream::Reports | Stream::Snapshots) {
        "is in memory or has limits that would drop messages which Cronjet must keep: remove them"
    } else {
        return Ok(found.num_replicas);
    };
    Err(Error::Unfit(format!("the stream {} {fault}", found.name)))
}
