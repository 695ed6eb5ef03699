use cronjet_events::JobId;
use cronjet_events::journal::Event;
use rustc_hash::FxHashSet;

use crate::State;
use crate::agenda::Agenda;

/// A partition's next owner, while it follows the journal. It does the slow part of becoming an [`Engine`] beforehand,
/// so that a hand-over costs only as much as has changed since.
///
/// [`Engine`]: crate::Engine
pub struct Successor {
    pub(crate) state: State,
    pub(crate) agenda: Agenda,
    /// The jobs that must be planned again: they have changed or fired, or their fault is still to be reported.
    pub(crate) stale: FxHashSet<JobId>,
}

impl Successor {
    /// Plans every job of `state`.
    pub fn new(state: State) -> Self {
        let mut agenda = Agenda::default();
        let stale = state.jobs.iter().filter(|(_, job)| agenda.plan(job).is_err()).map(|(id, _)| *id).collect();
        Self { state, agenda, stale }
    }

    /// What the journal has folded to so far.
    pub fn state(&self) -> &State {
        &self.state
    }

    /// Takes in the events of one more journal message.
    pub fn fold(&mut self, message: Vec<Event>) {
        for event in &message {
            let id = match event {
                Event::JobChanged(changed) => changed.job.id,
                Event::RunCreated(created) => created.run.job_id,
                Event::Skipped(skipped) => skipped.job_id,
                _ => continue,
            };
            if let (true, Some(job)) = (self.stale.insert(id), self.state.jobs.get(&id)) {
                self.agenda.forget(job);
            }
        }
        self.state.fold(message);
    }
}
