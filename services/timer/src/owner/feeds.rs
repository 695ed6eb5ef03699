//! Turns what NATS delivers into the engine's inputs. A bad message is reported and changes nothing.

use std::sync::Arc;
use std::time::Duration;

use cronjet_bus::{Bus, Error, ExecutorPresence, Message, Result, Stored, Stream, read_catalog};
use cronjet_engine::{Engine, Input, ReplyTo};
use cronjet_events::catalog::Entity;
use cronjet_events::command::{ReplyLine, RequestLine, Unreadable};
use cronjet_events::journal::Positions;
use cronjet_events::lease::EXECUTOR_SILENCE;
use cronjet_events::work::{ClaimLine, ReportLine};
use cronjet_events::{AppName, Partition, Subjects, limits, lines};
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use tokio::sync::{mpsc, watch};
use tokio_util::task::AbortOnDropHandle;

use crate::Shared;

/// The inputs of one message, or the reason to halt.
type Inputs = Result<Vec<Input>>;

const WAITING_MESSAGES: usize = 256;
/// More than one journal message can deal with.
const WAITING_INPUTS: usize = 4096;
const CATCH_UP_PATIENCE: Duration = Duration::from_secs(5);

pub(super) struct Feeds {
    feed: Feed,
    inputs: mpsc::Receiver<Inputs>,
    heartbeats_read: watch::Receiver<u64>,
    reports_read: watch::Receiver<u64>,
    catching_up: Option<AbortOnDropHandle<()>>,
    _tasks: [AbortOnDropHandle<()>; 5],
}

#[derive(Clone)]
struct Feed {
    shared: Arc<Shared>,
    partition: Partition,
    inputs: mpsc::Sender<Inputs>,
}

impl Feeds {
    pub(super) async fn open(shared: &Arc<Shared>, partition: Partition, after: Positions) -> Result<Self> {
        let (sender, inputs) = mpsc::channel(WAITING_MESSAGES);
        let feed = Feed { shared: shared.clone(), partition, inputs: sender };
        let (heartbeats, reports) = (watch::channel(0), watch::channel(after.reports));
        let (bus, subjects) = (&shared.bus, shared.bus.subjects());
        let commands = bus.subscribe(subjects.command(partition)).await?;
        let claims = bus.subscribe(subjects.claim("*", partition)).await?;
        let tasks = [
            bus.spawn(feed.clone().catalog(after.catalog)),
            bus.spawn(feed.clone().reports(reports.0)),
            bus.spawn(feed.clone().heartbeats(heartbeats.0)),
            bus.spawn(feed.clone().requests(commands, read_commands)),
            bus.spawn(feed.clone().requests(claims, read_claim)),
        ];
        Ok(Self {
            feed,
            inputs,
            heartbeats_read: heartbeats.1,
            reports_read: reports.1,
            catching_up: None,
            _tasks: tasks,
        })
    }

    /// Gives the engine what has arrived.
    pub(super) fn pass_waiting(&mut self, engine: &mut Engine) -> Result<()> {
        while engine.waiting_inputs() < WAITING_INPUTS
            && let Ok(inputs) = self.inputs.try_recv()
        {
            inputs?.into_iter().for_each(|input| engine.push(input));
        }
        Ok(())
    }

    /// Waits for a message, and gives it to the engine. It is safe to cancel.
    pub(super) async fn pass_next(&mut self, engine: &mut Engine) -> Result<()> {
        let inputs = self.inputs.recv().await.expect("the feeds hold a sender")?;
        inputs.into_iter().for_each(|input| engine.push(input));
        Ok(())
    }

    /// Carries out [`cronjet_engine::Effect::CatchUp`]. If that fails, the engine asks again.
    pub(super) fn catch_up(&mut self, as_of: Duration) {
        if self.catching_up.as_ref().is_some_and(|task| !task.is_finished()) {
            return;
        }
        let (feed, mut heartbeats, mut reports) =
            (self.feed.clone(), self.heartbeats_read.clone(), self.reports_read.clone());
        let catch_up = async move {
            let bus = &feed.shared.bus;
            // An attempt leaves the heartbeats only once its report is stored, so the order matters.
            let end = bus.last_sequence(Stream::Heartbeats, &bus.all_keys(Stream::Heartbeats)).await.ok()?;
            heartbeats.wait_for(|read| *read >= end).await.ok()?;
            let end = bus.last_sequence(Stream::Reports, &bus.subjects().report("*", feed.partition)).await.ok()?;
            reports.wait_for(|read| *read >= end).await.ok()?;
            feed.send(Ok(vec![Input::CaughtUp(as_of)])).await;
            Some(())
        };
        let task = async move { drop(tokio::time::timeout(CATCH_UP_PATIENCE, catch_up).await) };
        self.catching_up = Some(self.feed.bus().spawn(task));
    }
}

impl Feed {
    fn bus(&self) -> &Bus {
        &self.shared.bus
    }

    async fn send(&self, inputs: Inputs) {
        // Without a receiver, this task is about to be aborted.
        self.inputs.send(inputs).await.ok();
    }

    async fn catalog(self, after: u64) {
        let mut follower =
            self.bus().follow(Stream::Catalog, Some(self.bus().subjects().jobs(self.partition, "*")), after);
        loop {
            let message = follower.next().await;
            let inputs = read_catalog(self.bus().subjects(), &message).map(|entry| {
                let change = entry.and_then(|entry| match entry.entity {
                    Entity::Job(job) => Some(Input::Job { job: job.into(), at: entry.time }),
                    Entity::App(_) => None,
                });
                change.into_iter().chain([Input::CatalogRead(message.sequence)]).collect()
            });
            self.send(inputs).await;
        }
    }

    async fn reports(self, read: watch::Sender<u64>) {
        let filter = self.bus().subjects().report("*", self.partition);
        let mut follower = self.bus().follow(Stream::Reports, Some(filter), *read.borrow());
        loop {
            let message = follower.next().await;
            let mut inputs = read_reports(&message);
            inputs.push(Input::ReportsRead(message.sequence));
            self.send(Ok(inputs)).await;
            read.send_replace(message.sequence);
        }
    }

    async fn heartbeats(self, read: watch::Sender<u64>) {
        let mut follower = self.bus().follow(Stream::Heartbeats, None, 0);
        loop {
            let message = follower.next().await;
            if message.sequence > *read.borrow() + 1 {
                self.send(Ok(vec![Input::HeartbeatMissed])).await;
            }
            if let Some(ExecutorPresence { app, process, at, heartbeat }) = ExecutorPresence::read(&message) {
                let age = self.shared.clock.now().wall.since(at);
                if heartbeat.slots > 0 && age < EXECUTOR_SILENCE {
                    self.shared.groups.keep(app.clone(), heartbeat.group());
                }
                self.send(Ok(vec![Input::Heartbeat { app, process, heartbeat, age }])).await;
            }
            read.send_replace(message.sequence);
        }
    }

    async fn requests(
        self,
        mut requests: BoxStream<'static, Message>,
        read: fn(&Subjects, &Message) -> Result<Vec<Input>, Refusal>,
    ) {
        while let Some(request) = requests.next().await {
            match read(self.bus().subjects(), &request) {
                Ok(inputs) => self.send(Ok(inputs)).await,
                Err(Refusal { to, message }) => {
                    tracing::warn!(subject = %request.subject, cause = message, "refused a request");
                    if let Some(to) = to {
                        self.bus()
                            .tell(to.to_string(), lines::encode([&ReplyLine::Error(Unreadable { message })]))
                            .await;
                    }
                }
            }
        }
        self.send(Err(Error::Unavailable {
            action: "deliver requests".into(),
            cause: "the connection is closed".into(),
        }))
        .await;
    }
}

/// Why a request is refused, and whom to tell.
struct Refusal {
    to: Option<ReplyTo>,
    message: String,
}

/// NATS does not check a reply subject against its sender's rights, so an answer goes only to the sender's own inbox.
fn reply_to(subjects: &Subjects, request: &Message, app: Option<&AppName>) -> Result<ReplyTo, Refusal> {
    let inbox = subjects.inbox(app) + ".";
    let to = request.reply.as_deref().filter(|reply| reply.starts_with(&inbox));
    to.map(ReplyTo::from)
        .ok_or_else(|| Refusal { to: None, message: format!("its reply subject does not start with {inbox}") })
}

fn read_commands(subjects: &Subjects, request: &Message) -> Result<Vec<Input>, Refusal> {
    let to = reply_to(subjects, request, None)?;
    let commands = lines::read(&request.payload).map(|line| line.map(|RequestLine::Command(command)| command));
    let inputs = commands.map(|command| Ok(Input::Command { command: command?, reply: to.clone() }));
    inputs
        .collect::<Result<_, lines::LineError>>()
        .map_err(|error| Refusal { to: Some(to), message: error.to_string() })
}

fn read_claim(subjects: &Subjects, request: &Message) -> Result<Vec<Input>, Refusal> {
    let app =
        Subjects::app_of(&request.subject).ok_or_else(|| Refusal { to: None, message: "it names no app".into() })?;
    let reply = reply_to(subjects, request, Some(&app))?;
    let refuse = |message: &dyn ToString| Refusal { to: Some(reply.clone()), message: message.to_string() };
    let (mut claimant, mut accepted, mut declined) = (None, Vec::new(), Vec::new());
    for line in lines::read(&request.payload) {
        match line.map_err(|error| refuse(&error))? {
            ClaimLine::Claim(who) => claimant = Some(who),
            ClaimLine::Accept(offer) => accepted.push(offer),
            ClaimLine::Decline(offer) => declined.push(offer),
        }
    }
    if accepted.len() > limits::CLAIM_OFFERS {
        return Err(refuse(&format_args!("a claim may accept at most {} offers", limits::CLAIM_OFFERS)));
    }
    let claimant = claimant.ok_or_else(|| refuse(&"it has no `claim` line"))?;
    Ok(vec![Input::Claim { app, claimant, accepted, declined, reply }])
}

/// One bad line must not cost the other attempts their results.
fn read_reports(message: &Stored) -> Vec<Input> {
    let app = Subjects::app_of(&message.subject);
    let (mut reports, mut fault) = (Vec::new(), None);
    for line in lines::read(&message.payload) {
        match (line, &app) {
            (Ok(ReportLine::Result(report)), Some(app)) => reports.push(Input::Report { app: app.clone(), report }),
            (Ok(_), None) => fault = Some("it names no app".to_owned()),
            (Err(error), _) => fault = fault.or_else(|| Some(error.to_string())),
        }
    }
    if let Some(cause) = fault {
        tracing::warn!(subject = %message.subject, sequence = message.sequence, cause, "passing over a bad report");
    }
    reports
}
