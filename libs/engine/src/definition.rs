//! A job version as the engine reads it: always a list of steps, with every default filled in.

use std::sync::Arc;

use cronjet_events::catalog::JobRecord;
use cronjet_events::job::{Env, JobSpec, OnLost, Overlap, Params, RunSpec, StepSpec};
use cronjet_events::{Json, QueueName, Span, StepName};

const DEFAULT_BACKLOG: u32 = 10;

pub(crate) struct Definition {
    pub(crate) record: Arc<JobRecord>,
    steps: Box<[Prepared]>,
}

/// What would be wasteful to work out for each attempt.
struct Prepared {
    needs: Box<[u16]>,
    params: Option<Json>,
}

impl Definition {
    pub(crate) fn new(record: Arc<JobRecord>) -> Self {
        let job = &record.spec;
        let prepare = |needs: &[StepName], own: Option<&Params>| {
            let layers = [job.params.as_ref(), own].into_iter().flatten();
            let params =
                layers.map(|layer| Json::encode(layer).expect("parameters are JSON")).reduce(|a, b| a.overlaid(&b));
            Prepared { needs: needs.iter().filter_map(|name| index_of(job, name)).collect(), params }
        };
        let steps = match job.steps.as_slice() {
            [] => [prepare(&[], None)].into(),
            steps => steps.iter().map(|step| prepare(&step.needs, step.params.as_ref())).collect(),
        };
        Self { record, steps }
    }

    pub(crate) fn overlap(&self) -> Overlap {
        self.record.spec.overlap.unwrap_or_default()
    }

    pub(crate) fn backlog(&self) -> usize {
        self.record.spec.backlog.unwrap_or(DEFAULT_BACKLOG) as usize
    }

    /// How many shards a run has, over all its steps.
    pub(crate) fn shards(&self) -> usize {
        self.steps().map(|step| step.shards() as usize).sum()
    }

    pub(crate) fn step(&self, index: u16) -> Option<Step<'_>> {
        let job = &self.record.spec;
        Some(Step { index, job, own: job.steps.get(usize::from(index)), prepared: self.steps.get(usize::from(index))? })
    }

    pub(crate) fn steps(&self) -> impl Iterator<Item = Step<'_>> {
        (0..).map_while(|index| self.step(index))
    }

    /// The index of the step that history calls `name`.
    pub(crate) fn step_index(&self, name: Option<&StepName>) -> u16 {
        name.and_then(|name| index_of(&self.record.spec, name)).unwrap_or(0)
    }
}

fn index_of(job: &JobSpec, name: &StepName) -> Option<u16> {
    job.steps.iter().position(|step| step.name == *name).map(|index| index as u16)
}

/// One step, which takes from its job what it does not set itself.
#[derive(Clone, Copy)]
pub(crate) struct Step<'a> {
    pub(crate) index: u16,
    job: &'a JobSpec,
    own: Option<&'a StepSpec>,
    prepared: &'a Prepared,
}

impl<'a> Step<'a> {
    pub(crate) fn name(self) -> Option<StepName> {
        self.own.map(|own| own.name.clone())
    }

    pub(crate) fn needs(self) -> &'a [u16] {
        &self.prepared.needs
    }

    pub(crate) fn run(self) -> &'a RunSpec {
        self.own.map(|own| &own.run).or(self.job.run.as_ref()).expect("a checked job has `run` or `steps`")
    }

    pub(crate) fn params(self, submitted: Option<&Json>) -> Option<Json> {
        match (&self.prepared.params, submitted) {
            (Some(own), Some(submitted)) => Some(own.overlaid(submitted)),
            (own, submitted) => own.as_ref().or(submitted).cloned(),
        }
    }

    pub(crate) fn env(self) -> Env {
        let layers = [Some(&self.job.env), self.own.map(|own| &own.env)].into_iter().flatten();
        layers.flatten().map(|(name, value)| (name.clone(), value.clone())).collect()
    }

    pub(crate) fn queue(self) -> QueueName {
        self.job.queue_of(self.own)
    }

    pub(crate) fn shards(self) -> u32 {
        self.own.and_then(|own| own.shards).or(self.job.shards).unwrap_or(1)
    }

    pub(crate) fn timeout(self) -> Option<Span> {
        self.own.and_then(|own| own.timeout).or(self.job.timeout)
    }

    pub(crate) fn on_lost(self) -> OnLost {
        self.own.and_then(|own| own.on_lost).or(self.job.on_lost).unwrap_or_default()
    }

    pub(crate) fn lease(self) -> Option<Span> {
        self.own.and_then(|own| own.lease).or(self.job.lease)
    }
}
