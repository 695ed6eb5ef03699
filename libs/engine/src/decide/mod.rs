//! One round of deciding. Each file beside this one holds the rules for one kind of input.

mod cancel;
mod claim;
mod command;
mod edit;
mod finish;
mod fire;
mod lease;
mod queue;

use std::collections::VecDeque;
use std::time::Duration;

use cronjet_events::command::Command;
use cronjet_events::journal::{Batch, Event, OwnerChanged, Positions};
use cronjet_events::lines::{self, FORMAT};
use cronjet_events::{AttemptId, Partition, ProcessId, RunId, Timestamp};
use rustc_hash::FxHashMap;

use self::lease::Lease;
use crate::agenda::Agenda;
use crate::pools::Pools;
use crate::{Decision, Effect, Input, Now, ReplyTo, State, Successor};

/// The owner of one partition.
pub struct Engine {
    partition: Partition,
    state: State,
    /// How far input has been dealt with. The state learns of it with the next message.
    covers: Positions,
    /// Until the input is read this far, a pause or a result may be waiting in it, so time decides nothing.
    start_after: Positions,
    inbox: VecDeque<Input>,
    /// Commands that wait for a catalog change.
    parked: Vec<(Command, ReplyTo)>,
    agenda: Agenda,
    pools: Pools,
    leases: FxHashMap<AttemptId, Lease>,
    next_lease_check: Duration,
    now: Now,
    budget: usize,
    events: Vec<u8>,
    effects: Vec<Effect>,
}

/// Whether an input was dealt with, or ran out of budget and goes on in the next round.
#[derive(Clone, Copy, PartialEq)]
enum Progress {
    Done,
    Unfinished,
}

impl Engine {
    /// Takes over a partition whose journal `successor` has read to its end, and whose input now ends at `input_ends`.
    ///
    /// The first decision has a message, which fences the owner before.
    pub fn new(partition: Partition, node: ProcessId, successor: Successor, input_ends: Positions, now: Now) -> Self {
        let Successor { state, agenda, stale } = successor;
        let mut engine = Self {
            partition,
            covers: state.covers(),
            state,
            start_after: input_ends,
            inbox: VecDeque::new(),
            parked: Vec::new(),
            agenda,
            pools: Pools::default(),
            leases: FxHashMap::default(),
            next_lease_check: now.heard,
            now,
            budget: 0,
            events: Vec::new(),
            effects: Vec::new(),
        };
        engine.emit(Event::OwnerChanged(OwnerChanged { node }));
        stale.into_iter().for_each(|job| engine.plan(job));
        for run in engine.state.runs.keys().copied().collect::<Vec<_>>() {
            engine.adopt_attempts(run);
            engine.enqueue_run(run);
        }
        engine
    }

    /// The state, with every decision so far applied.
    pub fn state(&self) -> &State {
        &self.state
    }

    /// Whether it has read the input that was waiting when it took over, and so fires jobs.
    pub fn is_firing(&self) -> bool {
        self.covers.catalog >= self.start_after.catalog && self.covers.reports >= self.start_after.reports
    }

    /// How long the oldest instant that has not fired has been due.
    pub fn behind(&self, now: Now) -> Duration {
        self.agenda.earliest().map_or(Duration::ZERO, |(due, _)| now.wall.since(due))
    }

    /// The latest instant after `time` that a schedule has accounted for. There is one only if the clock went back.
    pub fn cursor_after(&self, time: Timestamp) -> Option<Timestamp> {
        let jobs = self.state.jobs.values().take_while(|_| self.state.head.clock > time);
        jobs.flat_map(|job| &job.cursors).map(|cursor| cursor.at).max().filter(|cursor| *cursor > time)
    }

    /// How many inputs wait for a decision.
    pub fn waiting_inputs(&self) -> usize {
        self.inbox.len()
    }

    /// Queues an input for the next decision.
    pub fn push(&mut self, input: Input) {
        self.inbox.push_back(input);
    }

    /// Deals with the inputs and with what is due, until the message has grown past `budget` bytes.
    pub fn decide(&mut self, now: Now, budget: usize) -> Decision {
        self.now = now;
        // A flood of input must leave room for what is due.
        self.budget = budget - budget / 4;
        while self.has_budget()
            && let Some(input) = self.inbox.pop_front()
        {
            if let Some(unfinished) = self.take_in(input) {
                self.inbox.push_front(unfinished);
                break;
            }
        }
        self.budget = budget;
        if self.is_firing() {
            self.unpark();
            self.move_waiting_runs();
            self.fire_due();
            self.check_leases();
            self.make_offers();
        }
        self.close()
    }

    /// How long nothing will be due, unless input comes. `None` means never.
    pub fn idle_for(&self, now: Now) -> Option<Duration> {
        if !self.inbox.is_empty() || !self.events.is_empty() {
            return Some(Duration::ZERO);
        }
        if !self.is_firing() {
            return None;
        }
        let by_wall = [self.agenda.earliest().map(|(at, _)| at), self.next_waiting_deadline(), self.next_unparking()];
        let by_heard = [self.pools.next_expiry(), (!self.leases.is_empty()).then_some(self.next_lease_check)];
        let by_wall = by_wall.into_iter().flatten().map(|at| at.since(now.wall));
        by_wall.chain(by_heard.into_iter().flatten().map(|at| at.saturating_sub(now.heard))).min()
    }

    /// Gives the input back if it is unfinished.
    fn take_in(&mut self, input: Input) -> Option<Input> {
        match input {
            Input::Job { ref job, at } => return (self.change_job(job, at) == Progress::Unfinished).then_some(input),
            Input::CaughtUp(as_of) => return (self.declare_lost(as_of) == Progress::Unfinished).then_some(input),
            Input::HeartbeatMissed => self.renew_all_leases(),
            Input::CatalogRead(sequence) => self.covers.catalog = self.covers.catalog.max(sequence),
            Input::ReportsRead(sequence) => self.covers.reports = self.covers.reports.max(sequence),
            Input::Report { app, report } => self.report(&app, report),
            Input::Command { command, reply } => self.command(command, reply),
            Input::Claim { app, claimant, accepted, declined, reply } => {
                self.claim(&app, &claimant, accepted, declined, reply)
            }
            Input::Heartbeat { app, process, heartbeat, age } => self.heartbeat(app, process, &heartbeat, age),
        }
        None
    }

    fn close(&mut self) -> Decision {
        let effects = std::mem::take(&mut self.effects);
        if self.events.is_empty() && !effects.iter().any(Effect::needs_fence) {
            return Decision { message: None, effects };
        }
        let batch = Event::Batch(Batch { format: FORMAT, at: self.now.wall, covers: self.covers });
        let mut message = lines::encode([&batch]);
        message.append(&mut self.events);
        self.state.apply(batch);
        Decision { message: Some(message), effects }
    }

    fn has_budget(&self) -> bool {
        self.events.len() < self.budget
    }

    fn emit(&mut self, event: Event) {
        lines::write(&mut self.events, &event);
        self.state.apply(event);
    }

    /// An id that the next event must use, since only an event uses it up.
    fn new_id(&self) -> RunId {
        self.state.head.last_id.next(self.partition, self.now.wall)
    }
}
