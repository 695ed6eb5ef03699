//! Drives an engine as the timer does, over a journal in memory.
//!
//! After every round it checks that the journal folds to the engine's state, and that a snapshot restores it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use cronjet_engine::{Effect, Engine, Input, Now, State, Successor};
use cronjet_events::catalog::{JobRecord, Pause};
use cronjet_events::command::{Action, Answer, Command, Submit};
use cronjet_events::job::JobSpec;
use cronjet_events::journal::{self, Event, Positions, RunFinished, Skipped};
use cronjet_events::limits::MESSAGE_BYTES;
use cronjet_events::work::{Claimant, Grant, GrantLine, Heartbeat, Offer, Report};
use cronjet_events::{AppName, AttemptId, CommandId, JobId, Outcome, ProcessId, RunId, Span, Timestamp, lines};
use serde_json::Value;

pub(crate) const START: &str = "2027-01-04T10:00:30Z";

pub(crate) fn app() -> AppName {
    "app".parse().unwrap()
}

pub(crate) fn span(text: &str) -> Duration {
    text.parse::<Span>().unwrap().duration()
}

/// The time of day on the day of [`START`].
pub(crate) fn at(time: &str) -> Timestamp {
    format!("{}T{time}Z", &START[..10]).parse().unwrap()
}

pub(crate) struct Owner {
    pub(crate) engine: Engine,
    pub(crate) now: Now,
    pub(crate) budget: usize,
    pub(crate) events: Vec<Event>,
    pub(crate) effects: Vec<Effect>,
    pub(crate) largest_message: usize,
    pub(crate) job: Option<JobRecord>,
    folded: State,
    counter: u64,
}

impl Owner {
    pub(crate) fn new() -> Self {
        let now = Now { wall: START.parse().unwrap(), heard: Duration::ZERO };
        Self {
            engine: Engine::new(0, ProcessId::default(), Successor::new(State::default()), Positions::default(), now),
            now,
            budget: MESSAGE_BYTES,
            events: Vec::new(),
            effects: Vec::new(),
            largest_message: 0,
            job: None,
            folded: State::default(),
            counter: 0,
        }
    }

    /// An owner with one job, which runs the handler `work` unless it has `steps`.
    pub(crate) fn with(job: Value) -> Self {
        let mut owner = Self::new();
        owner.define(job);
        owner
    }

    pub(crate) fn define(&mut self, mut job: Value) {
        if job.get("steps").is_none() && job.get("run").is_none() {
            job["run"] = serde_json::json!({"handler": "work"});
        }
        let spec = serde_json::from_value::<JobSpec>(job).unwrap().into_stored().unwrap();
        let version = self.job.as_ref().map_or(1, |job| job.version + 1);
        let name = "job".parse().unwrap();
        self.job = Some(JobRecord { id: JobId(7), app: app(), name, version, spec, paused: None, deleted: false });
        self.change(|_| {});
    }

    pub(crate) fn change(&mut self, change: impl FnOnce(&mut JobRecord)) {
        self.change_at(self.now.wall, change);
    }

    pub(crate) fn change_at(&mut self, at: Timestamp, change: impl FnOnce(&mut JobRecord)) {
        let sequence = self.next();
        let job = self.job.as_mut().unwrap();
        change(job);
        self.engine.push(Input::Job { job: Arc::new(job.clone()), at });
        self.push(Input::CatalogRead(sequence));
    }

    pub(crate) fn pause(job: &mut JobRecord) {
        job.paused = Some(Pause { since: Timestamp::EPOCH, reason: None });
    }

    pub(crate) fn push(&mut self, input: Input) {
        self.engine.push(input);
        self.settle();
    }

    /// Decides until nothing is due.
    pub(crate) fn settle(&mut self) {
        for round in 0.. {
            assert!(round < 10_000, "the engine never rests");
            let decision = self.engine.decide(self.now, self.budget);
            self.effects.extend(decision.effects);
            if let Some(message) = decision.message {
                self.largest_message = self.largest_message.max(message.len());
                let events = journal::decode(&message).unwrap();
                self.events.extend(events.clone());
                self.folded.fold(events);
            }
            if self.engine.idle_for(self.now) != Some(Duration::ZERO) {
                break;
            }
        }
        let text = |state: &State| String::from_utf8(state.capture().encode()).unwrap();
        let snapshot = text(self.engine.state());
        assert_eq!(text(&self.folded), snapshot);
        assert_eq!(text(&State::restore(snapshot.as_bytes()).unwrap()), snapshot);
    }

    /// Moves both clocks with no decision on the way, as an outage does.
    pub(crate) fn jump(&mut self, time: &str) {
        self.now = Now { wall: self.now.wall + span(time), heard: self.now.heard + span(time) };
    }

    /// Lets time pass, deciding whenever the engine asks to.
    pub(crate) fn wait(&mut self, time: &str) {
        let mut left = span(time);
        while !left.is_zero() {
            let step = self.engine.idle_for(self.now).unwrap_or(left).min(left);
            self.now = Now { wall: self.now.wall + step, heard: self.now.heard + step };
            left -= step;
            self.settle();
        }
    }

    /// Replaces the engine with a new owner's, which starts from a snapshot.
    pub(crate) fn take_over(&mut self, input_ends: Positions) {
        let state = State::restore(&self.folded.capture().encode()).unwrap();
        self.engine = Engine::new(0, ProcessId::default(), Successor::new(state), input_ends, self.now);
        self.effects.clear();
        self.settle();
    }

    pub(crate) fn command(&mut self, action: Action) -> Command {
        Command {
            id: CommandId::from_bits(self.next()),
            deadline: self.now.wall + span("10s"),
            needs_catalog: 0,
            action,
        }
    }

    pub(crate) fn send(&mut self, command: Command) -> Option<Answer> {
        self.push(Input::Command { command, reply: "inbox".into() });
        self.answer()
    }

    pub(crate) fn answer(&mut self) -> Option<Answer> {
        let reply = self.effects.extract_if(.., |effect| matches!(effect, Effect::Reply { .. })).last();
        let Effect::Reply { reply, .. } = reply? else { unreachable!() };
        Some(reply.answer)
    }

    pub(crate) fn ask(&mut self, action: Action) -> Answer {
        let command = self.command(action);
        self.send(command).unwrap()
    }

    pub(crate) fn submit(&mut self) -> RunId {
        run_of(self.ask(Action::Submit(submit())))
    }

    pub(crate) fn beat(&mut self, process: u64, slots: u32, handlers: &[&str], attempts: &[(AttemptId, u32)]) {
        let handlers: BTreeSet<_> = handlers.iter().map(|name| name.parse().unwrap()).collect();
        let (executor, attempts) = ("executor".parse().unwrap(), attempts.to_vec());
        let heartbeat = Heartbeat { executor, queue: Default::default(), handlers: handlers.into(), slots, attempts };
        self.push(Input::Heartbeat {
            app: app(),
            process: ProcessId::from_bits(process),
            heartbeat,
            age: Duration::ZERO,
        });
    }

    /// The messages of offers since the last call.
    pub(crate) fn packs(&mut self) -> Vec<Vec<Offer>> {
        let offers = self.effects.extract_if(.., |effect| matches!(effect, Effect::Offer { .. }));
        offers.map(|effect| if let Effect::Offer { offers, .. } = effect { offers } else { unreachable!() }).collect()
    }

    pub(crate) fn offers(&mut self) -> Vec<Offer> {
        self.packs().concat()
    }

    pub(crate) fn claim_as(
        &mut self,
        app: AppName,
        (process, number): (u64, u64),
        accepted: &[Offer],
        declined: &[Offer],
    ) -> Vec<Grant> {
        let claimant =
            Claimant { executor: "executor".parse().unwrap(), process: ProcessId::from_bits(process), number };
        self.push(Input::Claim {
            app,
            claimant,
            accepted: accepted.into(),
            declined: declined.into(),
            reply: "inbox".into(),
        });
        let answer = self.effects.extract_if(.., |effect| matches!(effect, Effect::Grant { .. })).last();
        let Some(Effect::Grant { payload, .. }) = answer else { panic!("a claim got no answer") };
        lines::read(&payload)
            .map(|line| if let Ok(GrantLine::Grant(grant)) = line { grant } else { unreachable!() })
            .collect()
    }

    pub(crate) fn claim(&mut self, offers: &[Offer]) -> Vec<Grant> {
        let number = self.next();
        self.claim_as(app(), (1, number), offers, &[])
    }

    /// Has executor 1, with room for everything, claim all that may start.
    pub(crate) fn start_all(&mut self) -> Vec<Grant> {
        self.beat(1, 1000, &["work"], &[]);
        let offers = self.offers();
        self.claim(&offers)
    }

    pub(crate) fn report(&mut self, attempt: AttemptId, outcome: Outcome) {
        let error = (outcome == Outcome::Failed).then(|| format!("attempt {attempt} failed"));
        self.push(Input::Report {
            app: app(),
            report: Report { attempt, outcome, elapsed_ms: None, result: None, error },
        });
    }

    /// Answers the engine's wish to catch up, and says whether it had one.
    pub(crate) fn catch_up(&mut self) -> bool {
        let wish = self.effects.extract_if(.., |effect| matches!(effect, Effect::CatchUp(_))).last();
        let Some(Effect::CatchUp(as_of)) = wish else { return false };
        self.push(Input::CaughtUp(as_of));
        true
    }

    pub(crate) fn stops(&mut self) -> usize {
        self.effects.extract_if(.., |effect| matches!(effect, Effect::Stop { .. })).count()
    }

    /// The instants of all runs so far.
    pub(crate) fn fired(&self) -> Vec<Timestamp> {
        let created =
            |event: &Event| if let Event::RunCreated(created) = event { Some(created.run.scheduled_at) } else { None };
        self.events.iter().filter_map(created).collect()
    }

    /// Each skip record, as it now stands.
    pub(crate) fn skips(&self) -> Vec<&Skipped> {
        let skips = self
            .events
            .iter()
            .filter_map(|event| if let Event::Skipped(skip) = event { Some((skip.id, skip)) } else { None });
        skips.collect::<std::collections::BTreeMap<_, _>>().into_values().collect()
    }

    pub(crate) fn finished(&self) -> Vec<&RunFinished> {
        self.events
            .iter()
            .filter_map(|event| if let Event::RunFinished(row) = event { Some(row) } else { None })
            .collect()
    }

    fn next(&mut self) -> u64 {
        self.counter += 1;
        self.counter
    }
}

pub(crate) fn submit() -> Submit {
    Submit { app: app(), job: "job".parse().unwrap(), params: None, at: None, key: None }
}

pub(crate) fn run_of(answer: Answer) -> RunId {
    let Answer::Submitted(receipt) = answer else { panic!("not submitted: {answer:?}") };
    receipt.run
}
