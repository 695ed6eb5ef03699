//! The object store of snapshots. async-nats checks each object against its digest as it is read.

use std::time::Duration;

use async_nats::jetstream::object_store::{InfoErrorKind, ObjectMetadata, ObjectStore};
use cronjet_events::limits::MESSAGE_BYTES;
use tokio::io::AsyncReadExt;
use tokio::time::timeout;

use super::Nats;
use crate::error::Doing;
use crate::{Error, Object, Result, Stream};

/// A read would wait for ever on chunks that a newer object has replaced.
const READ_SILENCE: Duration = Duration::from_secs(5);

impl Nats {
    pub(super) async fn read_label(&self, name: &str) -> Result<Option<String>> {
        let objects = self.objects().await?;
        match self.insist(|| objects.info(name)).await? {
            Ok(info) => Ok(info.description.filter(|_| !info.deleted)),
            Err(error) if error.kind() == InfoErrorKind::NotFound => Ok(None),
            Err(error) => Err(Error::unavailable(format_args!("describe the snapshot {name}"), error)),
        }
    }

    pub(super) async fn read_object(&self, name: &str) -> Result<Object> {
        let action = format!("read the snapshot {name}");
        let mut reader = self.objects().await?.get(name).await.doing(&action)?;
        let mut object = Object { label: reader.info().description.clone().unwrap_or_default(), payload: Vec::new() };
        while timeout(READ_SILENCE, reader.read_buf(&mut object.payload)).await.doing(&action)?.doing(&action)? > 0 {}
        Ok(object)
    }

    pub(super) async fn write_object(&self, name: &str, Object { label, payload }: Object) -> Result<()> {
        let metadata = ObjectMetadata {
            name: name.into(),
            description: Some(label),
            chunk_size: Some(MESSAGE_BYTES),
            ..Default::default()
        };
        self.objects()
            .await?
            .put(metadata, &mut payload.as_slice())
            .await
            .map(drop)
            .doing(format_args!("store the snapshot {name}"))
    }

    async fn objects(&self) -> Result<ObjectStore> {
        self.insist(|| self.jetstream.get_object_store(Stream::Snapshots.store_name(&self.subjects)))
            .await?
            .doing("open the snapshot store")
    }
}
