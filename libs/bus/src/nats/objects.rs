//! The object store of snapshots. async-nats checks each object against its digest as it is read.

use std::collections::BTreeSet;
use std::time::Duration;

use async_nats::jetstream::object_store::{ObjectInfo, ObjectMetadata, ObjectStore};
use cronjet_events::limits::MESSAGE_BYTES;
use futures_util::TryStreamExt;
use tokio::io::AsyncReadExt;
use tokio::time::timeout;

use super::Nats;
use crate::error::Doing;
use crate::{Broker, Lookup, Result, Stream};

/// A read would wait for ever on the chunks of an object that is removed meanwhile.
const READ_SILENCE: Duration = Duration::from_secs(5);
/// A write gives up on a chunk long before this. If one goes on all the same, reading it back fails.
const BROKEN_OFF: Duration = Duration::from_secs(10);

impl Nats {
    pub(super) async fn read_object(&self, name: &str) -> Result<Vec<u8>> {
        let action = format!("read the snapshot {name}");
        let (mut reader, mut payload) = (self.objects().await?.get(name).await.doing(&action)?, Vec::new());
        while timeout(READ_SILENCE, reader.read_buf(&mut payload)).await.doing(&action)?.doing(&action)? > 0 {}
        Ok(payload)
    }

    pub(super) async fn write_object(&self, name: &str, payload: Vec<u8>) -> Result<()> {
        let metadata = ObjectMetadata { name: name.into(), chunk_size: Some(MESSAGE_BYTES), ..Default::default() };
        let written = self.objects().await?.put(metadata, &mut payload.as_slice()).await;
        written.map(drop).doing(format_args!("store the snapshot {name}"))
    }

    /// Goes by subjects, because the store's own delete leaves a marker for ever and needs room to write it, and its
    /// list does not show the chunks of a write that broke off.
    pub(super) async fn sweep(&self, doomed: &(dyn Fn(&str) -> bool + Sync)) -> Result<()> {
        let (action, now) = ("sweep the snapshot store", self.clock().await?);
        let stream = self.handle(Stream::Snapshots).await?;
        let listing = stream.info_with_subjects(Stream::Snapshots.subjects(&self.subjects)).await.doing(action)?;
        let subjects: Vec<(String, usize)> = listing.try_collect().await.doing(action)?;
        let newest = async |subject: &str| self.get(Stream::Snapshots, Lookup::Last(subject)).await;
        let purge = async |subject: &str| stream.purge().filter(subject).await.doing(action);

        let (descriptions, mut unclaimed): (BTreeSet<_>, BTreeSet<_>) = subjects
            .into_iter()
            .map(|(subject, _)| subject)
            .partition(|subject| subject.split('.').nth(2) == Some("M"));
        for subject in descriptions {
            let described = newest(&subject).await?.map(|stored| serde_json::from_slice::<ObjectInfo>(&stored.payload));
            let Some(info) = described.transpose().doing(action)? else { continue };
            let chunks = format!("$O.{}.C.{}", info.bucket, info.nuid);
            unclaimed.remove(&chunks);
            if doomed(&info.name) {
                purge(&subject).await?;
                purge(&chunks).await?;
            }
        }
        for chunks in unclaimed {
            if newest(&chunks).await?.is_some_and(|last| now.since(last.time) > BROKEN_OFF) {
                purge(&chunks).await?;
            }
        }
        Ok(())
    }

    async fn objects(&self) -> Result<ObjectStore> {
        self.insist(|| self.jetstream.get_object_store(Stream::Snapshots.store_name(&self.subjects)))
            .await?
            .doing("open the snapshot store")
    }
}
