//! The progress of one run through its steps and shards.

use std::sync::Arc;

use cronjet_events::journal::{Attempt, AttemptEnded};
use cronjet_events::snapshot::{Failure, OpenRun, ShardState, StepState};
use cronjet_events::work::Offer;
use cronjet_events::{Outcome, RunStatus};

use crate::definition::{Definition, Step};

#[derive(Clone)]
pub(crate) struct Run {
    /// Shared with any snapshot that is being written, and copied on the first change after that.
    pub(crate) open: Arc<OpenRun>,
    /// The version that the run was created under.
    pub(crate) definition: Arc<Definition>,
}

/// How the shards of a step stand.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tally {
    pub(crate) running: u32,
    pub(crate) succeeded: u32,
    pub(crate) failed: u32,
}

impl Tally {
    /// The tally once a running attempt has ended.
    pub(crate) fn after(self, outcome: Outcome, again: bool) -> Self {
        let succeeded = outcome == Outcome::Succeeded;
        Self {
            running: self.running - 1,
            succeeded: self.succeeded + u32::from(succeeded),
            failed: self.failed + u32::from(!succeeded && !again),
        }
    }

    pub(crate) fn waiting(self, step: Step<'_>) -> u32 {
        step.shards() - self.running - self.succeeded - self.failed
    }
}

/// The status of a run that a shard's last attempt decides.
pub(crate) fn status_after(outcome: Outcome) -> RunStatus {
    match outcome {
        Outcome::Succeeded => RunStatus::Succeeded,
        Outcome::Failed | Outcome::Lost => RunStatus::Failed,
        Outcome::TimedOut => RunStatus::TimedOut,
        Outcome::Cancelled => RunStatus::Cancelled,
    }
}

impl Run {
    pub(crate) fn tally(&self, step: u16) -> Tally {
        let tally = |step: &StepState| Tally { running: step.running, succeeded: step.succeeded, failed: step.failed };
        self.open.steps.get(usize::from(step)).map(tally).unwrap_or_default()
    }

    pub(crate) fn shard(&self, step: u16, shard: u32) -> &ShardState {
        let step = self.open.steps.get(usize::from(step));
        step.and_then(|step| step.shards.get(shard as usize)).unwrap_or(&ShardState::Waiting(0))
    }

    pub(crate) fn running_attempts(&self) -> impl Iterator<Item = &Attempt> {
        self.open.steps.iter().flat_map(|step| &step.shards).filter_map(|shard| match shard {
            ShardState::Running(attempt) => Some(attempt),
            _ => None,
        })
    }

    /// Whether every shard of every step that `step` needs has succeeded, by the given tallies.
    pub(crate) fn is_unblocked(&self, step: Step<'_>, tally: impl Fn(u16) -> Tally) -> bool {
        let mut needs = step.needs().iter().filter_map(|index| self.definition.step(*index));
        needs.all(|need| tally(need.index).succeeded == need.shards())
    }

    /// The attempt that a shard waits for, unless its step is blocked.
    pub(crate) fn next_attempt(&self, step: Step<'_>, shard: u32) -> Option<Offer> {
        let ShardState::Waiting(attempts) = self.shard(step.index, shard) else { return None };
        let offer = Offer { run: self.open.run.id, step: step.index, shard, attempt: attempts + 1 };
        (shard < step.shards() && self.is_unblocked(step, |index| self.tally(index))).then_some(offer)
    }

    pub(crate) fn awaits(&self, offer: Offer) -> bool {
        self.definition.step(offer.step).and_then(|step| self.next_attempt(step, offer.shard)) == Some(offer)
    }

    pub(super) fn start(&mut self, attempt: Attempt) {
        let open = Arc::make_mut(&mut self.open);
        open.started_at.get_or_insert(attempt.started_at);
        open.attempts += 1;
        let step = grown_to(&mut open.steps, usize::from(attempt.step), StepState::default);
        step.running += 1;
        let shard = grown_to(&mut step.shards, attempt.shard as usize, || ShardState::Waiting(0));
        *shard = ShardState::Running(attempt);
    }

    pub(super) fn end(&mut self, AttemptEnded { attempt, again, .. }: AttemptEnded) {
        let index = self.definition.step_index(attempt.step.as_ref());
        if !matches!(self.shard(index, attempt.shard), ShardState::Running(running) if running.id == attempt.id) {
            return;
        }
        let Tally { running, succeeded, failed } = self.tally(index).after(attempt.outcome, again);
        let open = Arc::make_mut(&mut self.open);
        let step = &mut open.steps[usize::from(index)];
        if failed > step.failed && open.failure.is_none() {
            open.failure = Some(Box::new(Failure { status: status_after(attempt.outcome), error: attempt.error }));
        }
        (step.running, step.succeeded, step.failed) = (running, succeeded, failed);
        step.shards[attempt.shard as usize] =
            if again { ShardState::Waiting(attempt.number) } else { ShardState::Ended };
    }
}

fn grown_to<T>(items: &mut Vec<T>, index: usize, fill: impl FnMut() -> T) -> &mut T {
    if items.is_empty() {
        // A plain run has one step and one shard, and `Vec` would make room for four.
        items.reserve_exact(index + 1);
    }
    if items.len() <= index {
        items.resize_with(index + 1, fill);
    }
    &mut items[index]
}
