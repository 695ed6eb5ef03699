use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use cronjet_bus::{Bus, Connection};
use cronjet_events::{AppName, ExecutorName, HandlerName, NameError, Prefix, QueueName, limits};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use crate::driver::{self, Settings};
use crate::handler::{self, Handler};
use crate::{Context, Failure, Job, shutdown_signal};

/// Why a worker could not run, or could not finish.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A setting is missing or out of range.
    #[error("{0}")]
    Setting(String),
    /// A name is not allowed.
    #[error(transparent)]
    Name(#[from] NameError),
    /// NATS could not be reached at the start. Later breaks mend themselves.
    #[error(transparent)]
    Nats(#[from] cronjet_bus::Error),
    /// The system refused a thread or a signal handler.
    #[error("the worker could not start: {0}")]
    System(#[from] std::io::Error),
    /// It gave up at shutdown.
    #[error("{0} attempts did not stop or could not be reported, and will count as lost")]
    Unreported(usize),
}

/// An executor for one app. Its settings are checked when it [runs](Self::run).
#[must_use]
pub struct Worker<S = ()> {
    state: Arc<S>,
    plan: Plan,
}

struct Plan {
    connection: Connection,
    app: AppName,
    name: String,
    queue: String,
    slots: u32,
    grace: Duration,
    handlers: Vec<(&'static str, Handler)>,
}

impl Worker {
    /// A worker for `app`.
    pub fn new(connection: Connection, app: &str) -> Result<Self, Error> {
        let host =
            nix::unistd::gethostname().map_or_else(|_| "worker".into(), |host| host.to_string_lossy().into_owned());
        let (name, queue) = (format!("{host}:{}", std::process::id()), QueueName::default().to_string());
        let plan = Plan {
            connection,
            app: app.parse()?,
            name,
            queue,
            slots: 64,
            grace: Duration::from_secs(30),
            handlers: Vec::new(),
        };
        Ok(Self { state: Arc::new(()), plan })
    }

    /// A worker for `app` on the NATS at `NATS_URL`, under `CRONJET_PREFIX` if that is set.
    pub fn from_env(app: &str) -> Result<Self, Error> {
        let unset = |_| Error::Setting("NATS_URL is not set: for `cronjet dev`, source the file .cronjet/env".into());
        let url = std::env::var("NATS_URL").map_err(unset)?;
        let prefix = std::env::var("CRONJET_PREFIX").map_or_else(|_| Ok(Prefix::default()), |prefix| prefix.parse())?;
        Self::new(Connection { url, prefix }, app)
    }
}

impl<S: Send + Sync + 'static> Worker<S> {
    /// Shares a value, such as a pool of connections, with the handlers that are registered after this.
    pub fn state<T>(self, state: T) -> Worker<T> {
        Worker { state: Arc::new(state), plan: self.plan }
    }

    /// What history calls this executor. By default, its host and process id.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.plan.name = name.into();
        self
    }

    /// The queue that it serves. By default, `default`.
    pub fn queue(mut self, queue: impl Into<String>) -> Self {
        self.plan.queue = queue.into();
        self
    }

    /// How many attempts it runs at once. By default, 64.
    pub fn slots(mut self, slots: u32) -> Self {
        self.plan.slots = slots;
        self
    }

    /// How long running attempts may go on at shutdown before they are asked to stop. By default, 30 seconds.
    ///
    /// A handler that is asked to stop, for whatever reason, has as long again to do so, up to 10 seconds.
    pub fn grace(mut self, grace: Duration) -> Self {
        self.plan.grace = grace;
        self
    }

    /// Adds a handler. It runs as a task on the runtime that runs the worker, and a panic fails only its attempt.
    pub fn register<P, R, F, Fut>(mut self, job: Job<P, R>, handler: F) -> Self
    where
        P: DeserializeOwned,
        R: Serialize,
        F: Fn(Context<S>, P) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<R, Failure>> + Send + 'static,
    {
        self.plan.handlers.push((job.name(), handler::erase(self.state.clone(), handler)));
        self
    }

    /// Works until SIGTERM or SIGINT. Then it takes nothing new, finishes what runs, and returns.
    pub async fn run(self) -> Result<(), Error> {
        self.run_until(shutdown_signal()?).await
    }

    /// Like [`run`](Self::run), until `shutdown` resolves. Dropping the future drops the running handlers.
    pub async fn run_until(self, shutdown: impl Future<Output = ()>) -> Result<(), Error> {
        let (connection, settings) = (self.plan.connection.clone(), self.plan.check()?);
        let (drain, abandon) = (CancellationToken::new(), CancellationToken::new());
        let _abandon_on_drop = abandon.clone().drop_guard();
        let (finish, mut finished) = oneshot::channel();
        let (runtime, draining) = (Handle::current(), drain.clone());
        let work = abandon.run_until_cancelled_owned(async move {
            let bus = Bus::connect_executor(&connection, &settings.app).await?;
            driver::run(settings, bus, Box::new(move |task| runtime.spawn(task)), draining).await
        });
        // On a thread of its own, so that handlers that hog the runtime cannot starve the heartbeats.
        std::thread::Builder::new().name("cronjet-worker".into()).spawn(move || {
            let runtime = Builder::new_current_thread().enable_all().build();
            finish.send(runtime.map_err(Error::from).and_then(|runtime| runtime.block_on(work).unwrap_or(Ok(())))).ok();
        })?;
        let result = tokio::select! {
            result = &mut finished => result,
            () = shutdown => {
                drain.cancel();
                finished.await
            }
        };
        result.expect("the worker's thread panicked")
    }

    /// Works on `bus` and its machine, whatever the worker's connection, until `drain`. The simulator needs this.
    #[doc(hidden)]
    pub async fn run_on(self, bus: Bus, drain: CancellationToken) -> Result<(), Error> {
        driver::run(self.plan.check()?, bus.clone(), Box::new(move |task| bus.machine().spawn(task)), drain).await
    }
}

impl Plan {
    fn check(self) -> Result<Settings, Error> {
        let mut handlers = BTreeMap::new();
        for (name, handler) in self.handlers {
            if handlers.insert(name.parse::<HandlerName>()?, handler).is_some() {
                return Err(Error::Setting(format!("the handler {name} is registered twice")));
            }
        }
        if !(1..=limits::HANDLERS).contains(&handlers.len()) {
            return Err(Error::Setting(format!("a worker needs from 1 to {} handlers", limits::HANDLERS)));
        }
        if !(1..=limits::SLOTS).contains(&self.slots) {
            return Err(Error::Setting(format!("slots must be from 1 to {}, not {}", limits::SLOTS, self.slots)));
        }
        let (name, queue) = (self.name.parse::<ExecutorName>()?, self.queue.parse()?);
        let grace = self.grace.min(Duration::from_secs(365 * 86_400));
        Ok(Settings { app: self.app, name, queue, slots: self.slots, grace, handlers })
    }
}
