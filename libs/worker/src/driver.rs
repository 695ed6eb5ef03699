//! Connects the [`Ledger`] to NATS and to the handlers' tasks.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use cronjet_bus::{Bus, QueueGroup};
use cronjet_events::limits::MESSAGE_BYTES;
use cronjet_events::work::{
    ClaimLine, Claimant, ControlLine, Grant, GrantLine, Heartbeat, Offer, Report, ReportLine, TriggerLine,
};
use cronjet_events::{AppName, AttemptId, ExecutorName, HandlerName, Partition, ProcessId, QueueName, RunId, lines};
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::sync::mpsc;
use tokio::time::{Instant, MissedTickBehavior, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

use crate::Error;
use crate::attempt::{Attempt, Ended, Spawn, Task};
use crate::handler::Handler;
use crate::ledger::{LONGEST_STOP, Ledger, Order};
use crate::logs::{AttemptLog, Logs};

const TICK: Duration = Duration::from_millis(25);
const RETRY: Duration = Duration::from_millis(50);
/// How long a shutdown waits for NATS to take the last reports.
const LAST_REPORTS: Duration = Duration::from_secs(10);

pub(crate) struct Settings {
    pub(crate) app: AppName,
    pub(crate) name: ExecutorName,
    pub(crate) queue: QueueName,
    pub(crate) slots: u32,
    pub(crate) grace: Duration,
    pub(crate) handlers: BTreeMap<HandlerName, Handler>,
}

/// The end of an exchange with NATS.
enum Done {
    Pull(Box<dyn QueueGroup>, Bytes),
    Claim { number: u64, asked: Instant, answer: Bytes },
    Heartbeat { listed: Vec<(AttemptId, u32)>, sent: Instant, stored: cronjet_bus::Result<()> },
    Reports(Vec<AttemptId>),
}

struct Driver {
    settings: Settings,
    process: ProcessId,
    bus: Bus,
    ledger: Ledger,
    spawn: Spawn,
    tasks: BTreeMap<AttemptId, Task>,
    ended: mpsc::UnboundedSender<Ended>,
    logs: Arc<Logs>,
    exchanges: FuturesUnordered<BoxFuture<'static, Done>>,
    /// Here while no pull is open.
    group: Option<Box<dyn QueueGroup>>,
    /// The heartbeat, but for its slots and attempts.
    identity: Heartbeat,
    beating: bool,
    hears_nats: bool,
    /// Each with the mark of its attempt's last log line.
    unsent: VecDeque<(Report, u64)>,
    reporting: bool,
}

pub(crate) async fn run(settings: Settings, bus: Bus, spawn: Spawn, drain: CancellationToken) -> Result<(), Error> {
    let (app, process) = (&settings.app, ProcessId::from_bits(bus.machine().random()));
    let handlers = Arc::new(settings.handlers.keys().cloned().collect());
    let identity = Heartbeat {
        executor: settings.name.clone(),
        queue: settings.queue.clone(),
        handlers,
        slots: 0,
        attempts: Vec::new(),
    };
    let mut control = bus.subscribe(bus.subjects().control(app, process)).await?;
    let logs = Arc::<Logs>::default();
    let _shipper = bus.spawn(logs.clone().ship(bus.clone(), bus.subjects().log(app)));
    let (ended, mut endings) = mpsc::unbounded_channel();
    tracing::info!(%app, name = %settings.name, slots = settings.slots, "executor started");
    let mut driver = Driver {
        group: Some(bus.broker().join(app, &identity.group()).await?),
        ledger: Ledger::new(settings.slots, settings.grace, Instant::now()),
        settings,
        process,
        bus,
        spawn,
        tasks: BTreeMap::new(),
        ended,
        logs,
        exchanges: FuturesUnordered::new(),
        identity,
        beating: false,
        hears_nats: true,
        unsent: VecDeque::new(),
        reporting: false,
    };

    let mut ticks = tokio::time::interval(TICK);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
    let (mut give_up_at, mut batch) = (None, Vec::new());
    while !driver.ledger.is_drained(Instant::now()) {
        if give_up_at.is_some_and(|at| Instant::now() >= at) {
            return Err(Error::Unreported(driver.ledger.held()));
        }
        driver.begin_exchanges();
        tokio::select! {
            biased;
            () = drain.cancelled(), if give_up_at.is_none() => {
                tracing::info!(attempts = driver.tasks.len(), "draining");
                driver.ledger.drain(Instant::now());
                give_up_at = Some(Instant::now() + driver.settings.grace + LONGEST_STOP + LAST_REPORTS);
            }
            _ = ticks.tick(), if driver.ledger.held() > 0 || give_up_at.is_some() => driver.tick(),
            Some(done) = driver.exchanges.next() => driver.finish(done),
            _ = endings.recv_many(&mut batch, usize::MAX) => batch.drain(..).for_each(|ended| driver.end(ended)),
            Some(message) = control.next() => driver.hear_owner(&message.payload),
            () = sleep_until(driver.ledger.next_heartbeat()), if !driver.beating => {}
        }
    }
    // Without a last heartbeat, the timers would count on this executor for some seconds more.
    tokio::join!(driver.heartbeat(), driver.logs.flush_all());
    Ok(())
}

impl Driver {
    fn begin_exchanges(&mut self) {
        if !self.beating && Instant::now() >= self.ledger.next_heartbeat() {
            let heartbeat = self.heartbeat();
            self.exchanges.push(heartbeat);
            self.beating = true;
        }
        if !self.reporting && !self.unsent.is_empty() {
            self.report();
        }
        if self.ledger.free_slots() > 0
            && let Some(group) = self.group.take()
        {
            self.exchanges.push(pull(group).boxed());
        }
    }

    fn finish(&mut self, done: Done) {
        match done {
            Done::Pull(group, offers) => {
                self.group = Some(group);
                self.claim(&offers);
            }
            Done::Claim { number, asked, answer } => self.start(number, asked, &answer),
            Done::Heartbeat { listed, sent, stored } => {
                self.beating = false;
                match (&stored, std::mem::replace(&mut self.hears_nats, stored.is_ok())) {
                    (Ok(()), _) => self.ledger.confirm(&listed, sent, Instant::now()),
                    (Err(error), true) => {
                        tracing::warn!(%error, "no heartbeat: is NATS up, and has `cronjet serve` run on it?")
                    }
                    (Err(_), false) => {}
                }
            }
            Done::Reports(attempts) => {
                self.reporting = false;
                attempts.into_iter().for_each(|attempt| self.ledger.release(attempt));
            }
        }
    }

    fn heartbeat(&mut self) -> BoxFuture<'static, Done> {
        let (bus, app, process, sent) = (self.bus.clone(), self.settings.app.clone(), self.process, Instant::now());
        let listed = self.ledger.list(sent);
        let heartbeat = Heartbeat { slots: self.ledger.slots(), attempts: listed.clone(), ..self.identity.clone() };
        async move { Done::Heartbeat { listed, sent, stored: bus.beat(&app, process, heartbeat).await } }.boxed()
    }

    fn claim(&mut self, payload: &[u8]) {
        let offers: Vec<Offer> = readable(payload).map(|TriggerLine::Offer(offer)| offer).collect();
        // An app lives in one partition. An offer that names another is not from its owner, and is refused there.
        let Some(partition) = offers.first().map(|offer| offer.run.partition()) else { return };
        let claim = self.ledger.claim(offers);
        let claimant = Claimant { executor: self.settings.name.clone(), process: self.process, number: claim.number };
        let mut payload = lines::encode([&ClaimLine::Claim(claimant)]);
        for line in
            claim.accepted.into_iter().map(ClaimLine::Accept).chain(claim.declined.into_iter().map(ClaimLine::Decline))
        {
            if payload.len() < MESSAGE_BYTES {
                lines::write(&mut payload, &line);
            }
        }
        let subject = self.bus.subjects().claim(&self.settings.app, partition);
        self.exchanges.push(ask_owner(self.bus.clone(), subject, claim.number, payload.into()).boxed());
    }

    fn start(&mut self, claim: u64, asked: Instant, answer: &[u8]) {
        let grants = readable(answer).filter_map(|line| match line {
            GrantLine::Grant(grant) => Some(grant),
            GrantLine::Error(refusal) => {
                tracing::warn!(cause = refusal.message, "the timer refused a claim");
                None
            }
        });
        for (grant, start_by) in self.ledger.admit(claim, grants.collect(), asked, Instant::now()) {
            self.spawn(grant, start_by);
        }
    }

    fn spawn(&mut self, grant: Grant, start_by: Instant) {
        let (id, handler) = (grant.id, self.settings.handlers.get(&grant.handler).cloned());
        let (app, log) = (self.settings.app.clone(), AttemptLog::new(self.logs.clone()));
        let attempt = Attempt { app, grant, stop: CancellationToken::new(), log };
        self.tasks.insert(id, Task::spawn(&self.spawn, attempt, handler, start_by, self.ended.clone()));
    }

    fn hear_owner(&mut self, payload: &[u8]) {
        for ControlLine::Stop(stop) in readable(payload) {
            if let Some(order) = self.ledger.cancel(stop.attempt, Instant::now()) {
                self.obey(order);
            }
        }
    }

    fn tick(&mut self) {
        self.ledger.tick(Instant::now()).into_iter().for_each(|order| self.obey(order));
    }

    fn obey(&mut self, order: Order) {
        tracing::debug!(?order, "stopping an attempt");
        match order {
            Order::AskToStop(id) => self.tasks.get(&id).into_iter().for_each(Task::ask_to_stop),
            Order::Drop(id) => drop(self.tasks.remove(&id)),
        }
    }

    fn end(&mut self, Ended { attempt, result, logged }: Ended) {
        self.tasks.remove(&attempt);
        self.unsent.extend(self.ledger.end(attempt, result, Instant::now()).map(|report| (report, logged)));
    }

    fn report(&mut self) {
        let (mut payload, mut attempts, mut mark) = (Vec::new(), Vec::new(), 0);
        let mut partition: Partition = 0;
        while payload.len() < MESSAGE_BYTES
            && let Some((report, logged)) = self.unsent.pop_front()
        {
            (partition, mark) = (RunId::from(report.attempt).partition(), mark.max(logged));
            attempts.push(report.attempt);
            lines::write(&mut payload, &ReportLine::Result(report));
        }
        let (bus, logs, subject) =
            (self.bus.clone(), self.logs.clone(), self.bus.subjects().report(&self.settings.app, partition));
        self.reporting = true;
        self.exchanges.push(Box::pin(async move {
            // Whoever sees the result can then read the whole log.
            logs.flush(mark).await;
            bus.store_surely(subject, payload.into()).await;
            Done::Reports(attempts)
        }));
    }
}

async fn pull(mut group: Box<dyn QueueGroup>) -> Done {
    let mut pause = RETRY / 10;
    loop {
        match group.pull().await {
            Ok(offers) => return Done::Pull(group, offers),
            Err(error) => tracing::debug!(%error, "waiting for the queue group"),
        }
        sleep(pause).await;
        pause = (pause * 2).min(RETRY * 5);
    }
}

/// Repeats a claim until it is answered, since it may have been granted. If NATS is there and yet no owner answers for a
/// minute, the offer may have named a partition that does not exist, and must not keep its slots for ever.
async fn ask_owner(bus: Bus, subject: String, number: u64, payload: Bytes) -> Done {
    let mut first = Instant::now();
    loop {
        let asked = Instant::now();
        match bus.ask(subject.clone(), payload.clone()).await {
            Ok(answer) => return Done::Claim { number, asked, answer },
            Err(_) if !bus.broker().server().connected => first = Instant::now(),
            Err(_) if asked - first > Duration::from_secs(60) => {
                return Done::Claim { number, asked, answer: Bytes::new() };
            }
            Err(error) => tracing::debug!(%error, "repeating a claim"),
        }
        sleep(RETRY).await;
    }
}

/// The lines that can be read. The first that cannot is reported.
fn readable<L: lines::Line>(payload: &[u8]) -> impl Iterator<Item = L> {
    let mut warned = false;
    lines::read(payload).filter_map(move |line| match line {
        Err(error) if !std::mem::replace(&mut warned, true) => {
            tracing::warn!(%error, "passing over part of a message");
            None
        }
        line => line.ok(),
    })
}
