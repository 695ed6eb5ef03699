//! One spell as the working projector. Nothing in memory outlives it, so every failure is mended the same way: the
//! next term starts from the positions that Postgres has.

use std::convert::Infallible;
use std::time::Duration;

use cronjet_bus::{Bus, Installation, Stream};
use cronjet_store::{Store, Writer};

use crate::committer::{Committer, patiently};
use crate::error::{Error, Result};
use crate::patrol::patrol;
use crate::projection::Projection;
use crate::source::{self, Source};

const STANDBY_POLL: Duration = Duration::from_secs(1);

pub(crate) async fn serve(bus: &Bus, installation: Installation, store: &Store) -> Result<Infallible> {
    // A projector that cannot reach NATS must leave the work to one that can.
    bus.state(Stream::Catalog).await?;
    store.migrate().await?;
    let mut writer = stand_by(store).await?;
    if let Some(stream) = source::stranger(bus, writer.streams()) {
        return Err(Error::Stranger { stream });
    }

    let connection = bus.broker().server().connections;
    let (mut sources, mut states) = (Vec::new(), Vec::new());
    for stream in source::streams(installation) {
        let (source, state) = patiently(Source::resume(bus, &mut writer, stream)).await?;
        sources.push(source);
        states.push(state);
    }
    let (committer, committed) = Committer::start(writer);
    let mut projection = Projection::new(bus, connection, sources, committer);
    for (source, state) in states.iter().enumerate() {
        if let Some(through) = projection.sources()[source].trimmed_through(state) {
            projection.jump(source, through, source::held_since(state)).await?;
        }
    }

    tracing::info!("projecting the streams into Postgres");
    let patrol = patrol(bus, projection.sources().to_vec(), committed);
    tokio::select! {
        ended = projection.follow() => ended,
        ended = patrol => ended,
    }
}

async fn stand_by(store: &Store) -> Result<Writer> {
    if let Some(writer) = patiently(store.try_writer()).await? {
        return Ok(writer);
    }
    tracing::info!("standing by while another projector works");
    loop {
        tokio::time::sleep(STANDBY_POLL).await;
        if let Some(writer) = patiently(store.try_writer()).await? {
            return Ok(writer);
        }
    }
}
