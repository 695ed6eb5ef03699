use cronjet_events::command::Answer;
use cronjet_events::journal::{Event, RunChanged};
use cronjet_events::{RunId, RunStatus};

use super::Engine;
use crate::Effect;

impl Engine {
    /// A waiting run ends at once. A running one is `stopping` until its attempts have ended or are lost.
    pub(super) fn cancel(&mut self, id: RunId) -> Answer {
        let Some(run) = self.state.runs.get(&id) else { return Answer::NotOpen };
        let status = run.open.status;
        self.effects.extend(run.running_attempts().map(|attempt| Effect::Stop {
            app: run.open.run.app.clone(),
            process: attempt.process,
            attempt: attempt.id,
        }));
        match status {
            RunStatus::Stopping => {}
            RunStatus::Running => self.emit(Event::RunStopping(RunChanged { run: id, at: self.now.wall })),
            _ => {
                self.abandon(id, RunStatus::Cancelled, None);
                return Answer::Cancelled(RunStatus::Cancelled);
            }
        }
        Answer::Cancelled(RunStatus::Stopping)
    }
}
