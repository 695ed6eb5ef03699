//! Grants claims. An attempt is granted to one claim only, which is what makes it start at most once.

use std::time::Duration;

use cronjet_events::journal::{Attempt, Event};
use cronjet_events::limits::MESSAGE_BYTES;
use cronjet_events::snapshot::ShardState;
use cronjet_events::work::{Claimant, Grant, GrantLine, Offer};
use cronjet_events::{AppName, lines};

use super::Engine;
use crate::{Effect, ReplyTo};

impl Engine {
    pub(super) fn claim(
        &mut self,
        app: &AppName,
        claimant: &Claimant,
        mut accepted: Vec<Offer>,
        mut declined: Vec<Offer>,
        to: ReplyTo,
    ) {
        accepted.sort_unstable();
        accepted.dedup();
        let mut payload = Vec::new();
        for offer in accepted {
            if payload.len() >= MESSAGE_BYTES {
                declined.push(offer);
                continue;
            }
            self.pools.settle(offer);
            match self.state.startable(offer) {
                Some(run) if run.open.run.app == *app => self.start(offer, claimant),
                Some(_of_another_app) => self.enqueue(offer),
                None => {}
            }
            if let Some(grant) = self.grant(app, claimant, offer) {
                // The executor counts the lease from when it sent the claim, and this may be a repeat.
                self.renew_lease(grant.id, Duration::ZERO);
                lines::write(&mut payload, &GrantLine::Grant(grant));
            }
        }
        for offer in declined {
            self.pools.settle(offer);
            self.enqueue(offer);
        }
        self.effects.push(Effect::Grant { to, payload });
    }

    fn start(&mut self, offer: Offer, claimant: &Claimant) {
        let attempt = Attempt {
            id: self.new_id().into(),
            run: offer.run,
            step: offer.step,
            shard: offer.shard,
            number: offer.attempt,
            executor: claimant.executor.clone(),
            process: claimant.process,
            claim: claimant.number,
            started_at: self.now.wall,
        };
        self.open_lease(&attempt);
        self.emit(Event::AttemptStarted(attempt));
    }

    /// The grant, if this very claim won the attempt: just now, or when it was first sent. A later claim by the same
    /// process gets none, since the process may have run the attempt and forgotten it.
    fn grant(&self, app: &AppName, claimant: &Claimant, offer: Offer) -> Option<Grant> {
        let run = self.state.runs.get(&offer.run).filter(|run| run.open.run.app == *app)?;
        let ShardState::Running(attempt) = run.shard(offer.step, offer.shard) else { return None };
        let won =
            (attempt.process, attempt.claim, attempt.number) == (claimant.process, claimant.number, offer.attempt);
        let (head, step) = (&run.open.run, run.definition.step(offer.step).filter(|_| won)?);
        Some(Grant {
            id: attempt.id,
            run: head.id,
            job: head.job.clone(),
            step: step.name(),
            shard: offer.shard,
            shards: step.shards(),
            attempt: attempt.number,
            scheduled_at: head.scheduled_at,
            handler: step.run().handler(),
            command: step.run().command.clone(),
            env: step.env(),
            params: step.params(head.params.as_ref()),
            timeout: step.timeout(),
            lease: step.lease(),
        })
    }
}
