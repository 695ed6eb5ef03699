//! Real servers, with projectors between them.

use std::time::{Duration, Instant};

use cronjet_bus::{Appended, Bus, Connection, Installation, Provision, Stream};
use cronjet_events::api::RunDetail;
use cronjet_events::journal::{Batch, Event};
use cronjet_events::{Partition, RunStatus, Timestamp, lines};
use cronjet_local::{Nats, NatsOptions, Postgres, PostgresOptions};
use cronjet_projector::Error;
use cronjet_store::{RunFilter, Store};
use sqlx::{Connection as _, Executor, PgConnection};
use tempfile::TempDir;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::events::{at, id};

const PATIENCE: Duration = Duration::from_secs(60);
pub(crate) const JOURNAL: Stream = Stream::Journal(0);

pub(crate) struct Rig {
    pub(crate) bus: Bus,
    pub(crate) installation: Installation,
    pub(crate) store: Store,
    pub(crate) nats: Nats,
    pub(crate) postgres: Postgres,
    _dir: TempDir,
}

pub(crate) struct Projector {
    shutdown: CancellationToken,
    task: JoinHandle<Result<(), Error>>,
}

impl Rig {
    pub(crate) async fn start() -> Self {
        let dir = TempDir::new().unwrap();
        let (nats, postgres) = tokio::try_join!(
            Nats::start(dir.path(), NatsOptions::default()),
            Postgres::start(dir.path(), PostgresOptions::default()),
        )
        .unwrap();
        let bus = Bus::connect(&Connection { url: nats.url().into(), prefix: Default::default() }).await.unwrap();
        let installation = bus.provision(Provision::default()).await.unwrap();
        let store = Store::connect(&postgres.url().replace("/postgres?", "/history?")).unwrap();
        let rig = Self { bus, installation, store, nats, postgres, _dir: dir };
        rig.administer("CREATE DATABASE history").await;
        rig
    }

    pub(crate) async fn administer(&self, sql: &'static str) {
        PgConnection::connect(self.postgres.url()).await.unwrap().execute(sql).await.unwrap();
    }

    pub(crate) fn project(&self) -> Projector {
        let shutdown = CancellationToken::new();
        let run = cronjet_projector::run(self.bus.clone(), self.installation, self.store.clone(), shutdown.clone());
        Projector { shutdown, task: tokio::spawn(run) }
    }

    /// Appends one message to the first journal, and gives its sequence.
    pub(crate) async fn append(&self, events: impl IntoIterator<Item = Event>) -> u64 {
        self.append_to(0, events).await
    }

    pub(crate) async fn append_to(&self, partition: Partition, events: impl IntoIterator<Item = Event>) -> u64 {
        let batch = Batch { format: lines::FORMAT, at: Timestamp::now(), covers: Default::default() };
        let events: Vec<_> = [Event::Batch(batch)].into_iter().chain(events).collect();
        self.append_bytes(partition, lines::encode(&events)).await
    }

    pub(crate) async fn append_bytes(&self, partition: Partition, payload: Vec<u8>) -> u64 {
        let last = self.last(Stream::Journal(partition)).await;
        let append = self.bus.prepare_append(partition, last, payload.into());
        assert_eq!(
            eventually("NATS takes a message", async || self.bus.append(&append).await.ok()).await,
            Appended::Ours
        );
        last + 1
    }

    async fn last(&self, stream: Stream) -> u64 {
        eventually("NATS answers", async || self.bus.state(stream).await.ok()).await.last
    }

    /// Waits until all that the stream holds is committed.
    pub(crate) async fn caught_up(&self, stream: Stream) {
        let (name, last) = (self.bus.stream_name(stream), self.last(stream).await);
        let is_there = async || (self.store.positions().await.ok()?.get(&name) == Some(&last)).then_some(());
        eventually(&format!("{name} is projected through {last}"), is_there).await;
    }

    /// Appends a message, and gives a run as that leaves it.
    pub(crate) async fn after(&self, events: impl IntoIterator<Item = Event>, run: u64) -> RunDetail {
        self.append(events).await;
        self.caught_up(JOURNAL).await;
        self.store.run(id(run)).await.unwrap().unwrap()
    }

    /// The number and status of every run, oldest first.
    pub(crate) async fn runs(&self) -> Vec<(u64, RunStatus)> {
        let runs = self.store.runs(&RunFilter { limit: 100_000, ..RunFilter::default() }).await.unwrap();
        runs.iter().rev().map(|run| (run.id.time().since(at(0)).as_secs(), run.status)).collect()
    }
}

impl Projector {
    pub(crate) async fn stop(self) {
        self.shutdown.cancel();
        self.task.await.unwrap().unwrap();
    }

    pub(crate) async fn failure(self) -> Error {
        tokio::time::timeout(PATIENCE, self.task).await.expect("the projector goes on").unwrap().unwrap_err()
    }
}

pub(crate) async fn eventually<T>(what: &str, mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(found) = probe().await {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}
