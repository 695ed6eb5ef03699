//! The object store of snapshots. async-nats checks each object against its digest as it is read.

use std::time::Duration;

use async_nats::jetstream::object_store::{InfoErrorKind, ObjectMetadata, ObjectStore};
use base64::prelude::{BASE64_URL_SAFE, Engine};
use cronjet_events::limits::MESSAGE_BYTES;
use tokio::io::AsyncReadExt;
use tokio::time::timeout;

use super::Nats;
use crate::error::Doing;
use crate::{Error, Result, Stream};

/// A read would wait for ever on the chunks of an object that is removed meanwhile.
const READ_SILENCE: Duration = Duration::from_secs(5);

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

    /// The store's own delete leaves a marker for ever, and needs room to write it.
    pub(super) async fn remove_object(&self, name: &str) -> Result<()> {
        let (objects, action) = (self.objects().await?, format!("remove the snapshot {name}"));
        let chunks = match self.insist(|| objects.info(name)).await? {
            Ok(info) => format!("C.{}", info.nuid),
            Err(error) if error.kind() == InfoErrorKind::NotFound => return Ok(()),
            Err(error) => return Err(Error::unavailable(action, error)),
        };
        let (stream, store) = (self.handle(Stream::Snapshots).await?, Stream::Snapshots.store_name(&self.subjects));
        for part in [chunks, format!("M.{}", BASE64_URL_SAFE.encode(name))] {
            stream.purge().filter(format!("$O.{store}.{part}")).await.doing(&action)?;
        }
        Ok(())
    }

    async fn objects(&self) -> Result<ObjectStore> {
        self.insist(|| self.jetstream.get_object_store(Stream::Snapshots.store_name(&self.subjects)))
            .await?
            .doing("open the snapshot store")
    }
}
