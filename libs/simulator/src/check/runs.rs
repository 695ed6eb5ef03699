//! Sorts the journals' events by run, for the checkers.

use std::collections::BTreeMap;

use cronjet_events::catalog::JobRecord;
use cronjet_events::journal::{Attempt, AttemptRow, Event, RunCreated, RunFinished};
use cronjet_events::{AttemptId, RunId};

use crate::evidence::Evidence;

pub(super) struct Runs<'a>(pub(super) BTreeMap<RunId, Story<'a>>);

/// The events of one run in their order, each with the sequence of its message.
#[derive(Default)]
pub(super) struct Story<'a> {
    pub(super) events: Vec<(usize, &'a Event)>,
    /// The version that its creation names, as the catalog has it.
    pub(super) job: Option<&'a JobRecord>,
}

impl<'a> Runs<'a> {
    pub(super) fn gather(evidence: &'a Evidence) -> Self {
        let mut stories = BTreeMap::<_, Story<'_>>::new();
        for (sequence, entry) in evidence.journals.values().flat_map(|journal| (1..).zip(journal)) {
            for event in &entry.events {
                let run = match event {
                    Event::RunCreated(created) => created.run.id,
                    Event::RunQueued(change) | Event::RunStopping(change) => change.run,
                    Event::AttemptStarted(attempt) => attempt.run,
                    Event::AttemptEnded(ended) => ended.run,
                    Event::RunFinished(finished) => finished.run.id,
                    Event::Batch(_) | Event::OwnerChanged(_) | Event::JobChanged(_) | Event::Skipped(_) => continue,
                };
                stories.entry(run).or_default().events.push((sequence, event));
            }
        }
        for story in stories.values_mut() {
            let version = story.created().map(|created| (created.run.job_id, created.run.job_version));
            story.job =
                evidence.changes.iter().map(|change| &change.job).find(|job| Some((job.id, job.version)) == version);
        }
        Self(stories)
    }

    pub(super) fn attempts(&self) -> impl Iterator<Item = (&'a Attempt, Option<&'a AttemptRow>)> {
        self.0.values().flat_map(|story| story.attempts().map(|attempt| (attempt, story.row(attempt.id))))
    }
}

impl<'a> Story<'a> {
    pub(super) fn created(&self) -> Option<&'a RunCreated> {
        if let (_, Event::RunCreated(created)) = self.events.first()? { Some(created) } else { None }
    }

    pub(super) fn finished(&self) -> Option<&'a RunFinished> {
        if let (_, Event::RunFinished(finished)) = self.events.last()? { Some(finished) } else { None }
    }

    pub(super) fn attempts(&self) -> impl Iterator<Item = &'a Attempt> {
        self.events
            .iter()
            .filter_map(|(_, event)| if let Event::AttemptStarted(attempt) = event { Some(attempt) } else { None })
    }

    pub(super) fn rows(&self) -> impl Iterator<Item = &'a AttemptRow> {
        self.events.iter().filter_map(|(_, event)| ended_attempt(event))
    }

    pub(super) fn row(&self, attempt: AttemptId) -> Option<&'a AttemptRow> {
        self.rows().find(|row| row.id == attempt)
    }
}

pub(super) fn ended_attempt(event: &Event) -> Option<&AttemptRow> {
    match event {
        Event::AttemptEnded(ended) => Some(&ended.attempt),
        Event::RunFinished(finished) => finished.last_attempt.as_ref(),
        _ => None,
    }
}
