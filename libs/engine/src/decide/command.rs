//! Answers commands, and makes the runs that are submitted.

use std::time::Duration;

use cronjet_events::command::{Action, Answer, Command, Receipt, Reply, Submit};
use cronjet_events::journal::{CommandRef, RunCreated, RunHead};
use cronjet_events::{RunId, RunStatus, Timestamp, limits};

use super::Engine;
use crate::{Effect, ReplyTo};

/// A submit is remembered until its deadline, which therefore cannot be far.
const FURTHEST_DEADLINE: Duration = Duration::from_secs(60);
const MAX_PARKED: usize = 50_000;
const MAX_OPEN_SHARDS: usize = 2_000_000;
const MAX_KEYS: usize = 2_000_000;
const MAX_PARAMS_BYTES: usize = 512 << 20;

impl Engine {
    pub(super) fn command(&mut self, command: Command, to: ReplyTo) {
        let reference = CommandRef { id: command.id, deadline: command.deadline };
        let clock = self.clock();
        let answer = if let Some(run) = self.state.memory.run_of_command(reference) {
            self.receipt(run, false)
        } else if command.deadline <= clock || command.deadline > clock + FURTHEST_DEADLINE {
            Answer::BadDeadline(clock)
        } else if !self.can_answer(&command) {
            // The sender repeats a command that gets no answer.
            if self.parked.len() < MAX_PARKED {
                self.parked.push((command, to));
            }
            return;
        } else {
            match command.action {
                Action::Sync => Answer::Synced,
                Action::Submit(submit) => self.submit(submit, reference),
                Action::Cancel(run) => self.cancel(run),
            }
        };
        self.effects.push(Effect::Reply { to, reply: Reply { id: reference.id, answer } });
    }

    /// Puts back in the inbox the parked commands that can now be answered, if only with a refusal.
    pub(super) fn unpark(&mut self) {
        for (command, reply) in std::mem::take(&mut self.parked) {
            if self.can_answer(&command) || command.deadline <= self.clock() {
                self.push(crate::Input::Command { command, reply });
            } else {
                self.parked.push((command, reply));
            }
        }
    }

    pub(super) fn next_unparking(&self) -> Option<Timestamp> {
        self.parked.iter().map(|(command, _)| command.deadline).min()
    }

    fn can_answer(&self, command: &Command) -> bool {
        self.is_firing() && command.needs_catalog <= self.covers.catalog
    }

    /// The time by which commands are forgotten. It does not follow the wall clock back, or one could run twice.
    fn clock(&self) -> Timestamp {
        self.state.head.clock.max(self.now.wall)
    }

    fn submit(&mut self, Submit { app, job, params, at, key }: Submit, command: CommandRef) -> Answer {
        let job = self.state.names.get(&(app, job)).copied();
        let Some(job) = job.filter(|id| !self.state.jobs[id].definition.record.deleted) else {
            return Answer::UnknownJob;
        };
        let checks = params.iter().map(limits::check_params).chain(key.as_deref().map(limits::check_key));
        if let Err(fault) = checks.collect::<Result<(), _>>() {
            return Answer::Invalid(fault);
        }
        if let Some(run) = key.as_ref().and_then(|key| self.state.memory.run_of_key(job, key)) {
            return self.receipt(run, true);
        }
        if let Some(cap) = self.cap_reached(params.is_some(), key.is_some()) {
            return Answer::Full(cap);
        }
        let scheduled_at = at.unwrap_or(self.now.wall);
        let status = if scheduled_at > self.now.wall { RunStatus::Scheduled } else { RunStatus::Queued };
        let run = RunHead { params, key, ..self.new_run(job, scheduled_at) };
        let id = run.id;
        self.create(RunCreated { run, status, command: Some(command) });
        self.receipt(id, false)
    }

    fn cap_reached(&self, with_params: bool, with_key: bool) -> Option<String> {
        if self.state.shards >= MAX_OPEN_SHARDS {
            Some(format!("the partition has {MAX_OPEN_SHARDS} open runs, counting each shard as one"))
        } else if with_params && self.state.params_bytes >= MAX_PARAMS_BYTES {
            Some(format!("the partition's open runs hold {} MiB of parameters", MAX_PARAMS_BYTES >> 20))
        } else if with_key && self.state.memory.key_count() >= MAX_KEYS {
            Some(format!("the partition remembers {MAX_KEYS} idempotency keys"))
        } else {
            None
        }
    }

    fn receipt(&self, run: RunId, duplicate: bool) -> Answer {
        let open = self.state.runs.get(&run).map(|run| (run.open.status, run.open.run.scheduled_at));
        Answer::Submitted(Receipt { run, duplicate, open })
    }
}
