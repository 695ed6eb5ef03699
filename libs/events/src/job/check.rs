//! The rules that a definition must meet, beyond its shape.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Env, JobSpec, Params, RunSpec, StepSpec};
use crate::{HandlerName, Span, lease, limits, nearest};

/// A fault in a definition, and where it is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Invalid {
    /// The keys that lead to it, such as `schedules[0].cron`. Empty for the whole.
    pub path: String,
    /// The cause, and what to do.
    pub message: String,
}

impl Invalid {
    /// A fault at `path`.
    pub fn new(path: impl Into<String>, message: impl ToString) -> Self {
        Self { path: path.into(), message: message.to_string() }
    }

    /// The same fault, seen from the value that holds it under `parent`.
    pub fn under(self, parent: impl fmt::Display) -> Self {
        let dot = if self.path.is_empty() { "" } else { "." };
        Self { path: format!("{parent}{dot}{}", self.path), ..self }
    }
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path.as_str() {
            "" => f.write_str(&self.message),
            path => write!(f, "{path}: {}", self.message),
        }
    }
}

impl std::error::Error for Invalid {}

fn require(holds: bool, path: &str, message: impl fmt::Display) -> Result<(), Invalid> {
    if holds { Ok(()) } else { Err(Invalid::new(path, message)) }
}

fn json_len(value: &impl Serialize) -> usize {
    serde_json::to_vec(value).expect("a definition always encodes").len()
}

impl JobSpec {
    /// Checks the definition, and gives the form that the catalog stores: dialects written down, and without
    /// `name` and `paused`, which the catalog keeps beside it.
    pub fn into_stored(mut self) -> Result<Self, Invalid> {
        (self.name, self.paused) = (None, false);
        self.schedules.iter_mut().for_each(|schedule| schedule.pin_dialect());
        self.check()?;
        Ok(self)
    }

    /// Finds the first fault, if there is one.
    pub fn check(&self) -> Result<(), Invalid> {
        check_settings(self.params.as_ref(), &self.env, self.shards, self.timeout, self.lease)?;
        let bytes = json_len(self);
        let limit = limits::JOB_BYTES / 1024;
        require(
            bytes <= limits::JOB_BYTES,
            "",
            format_args!("the job takes {bytes} bytes, over the limit of {limit} KiB"),
        )?;
        require(
            self.backlog.is_none_or(|backlog| (1..=100_000).contains(&backlog)),
            "backlog",
            "must be from 1 to 100000",
        )?;
        self.check_schedules()?;
        match (&self.run, self.steps.is_empty()) {
            (Some(run), true) => check_run(run),
            (None, false) => check_steps(&self.steps),
            (Some(_), false) => Err(Invalid::new("run", "a job has `run` or `steps`, not both")),
            (None, true) => Err(Invalid::new("", "the job runs nothing: give it `run` or `steps`")),
        }
    }

    fn check_schedules(&self) -> Result<(), Invalid> {
        let within = self.schedules.len() <= limits::SCHEDULES;
        require(within, "schedules", format_args!("a job may have at most {} schedules", limits::SCHEDULES))?;
        let mut earlier = Vec::new();
        for (index, schedule) in self.schedules.iter().enumerate() {
            let checked = schedule.compile().and_then(|schedule| {
                require(!earlier.contains(&schedule), "", "repeats an earlier schedule, so the job would run twice")?;
                earlier.push(schedule);
                Ok(())
            });
            checked.map_err(|fault| fault.under(format_args!("schedules[{index}]")))?;
        }
        Ok(())
    }
}

fn check_settings(
    params: Option<&Params>,
    env: &Env,
    shards: Option<u32>,
    timeout: Option<Span>,
    lease: Option<Span>,
) -> Result<(), Invalid> {
    if let Some(params) = params {
        let checked =
            limits::check_params_depth(params.values()).and_then(|()| limits::check_params_size(json_len(params)));
        checked.map_err(|cause| Invalid::new("params", cause))?;
    }
    for (name, value) in env {
        let usable = !name.is_empty() && !name.contains(['=', '\0']) && !value.contains('\0');
        require(
            usable,
            "env",
            format_args!("{name:?} cannot be set: a name is not empty and has no `=`, and NUL is not allowed"),
        )?;
    }
    let shards_fit = shards.is_none_or(|shards| (1..=limits::SHARDS).contains(&shards));
    require(shards_fit, "shards", format_args!("must be from 1 to {}", limits::SHARDS))?;
    require(timeout.is_none_or(|timeout| !timeout.duration().is_zero()), "timeout", "must be more than zero")?;
    let (shortest, longest) = (Span::from(*lease::ALLOWED.start()), Span::from(*lease::ALLOWED.end()));
    let lease_fits = lease.is_none_or(|lease| lease::ALLOWED.contains(&lease.duration()));
    require(lease_fits, "lease", format_args!("must be from {shortest} to {longest}"))
}

fn check_run(run: &RunSpec) -> Result<(), Invalid> {
    require(run.handler.is_some() != run.command.is_some(), "run", "needs exactly one of `handler` and `command`")?;
    let reserved = run.handler.as_ref().is_some_and(HandlerName::is_built_in);
    require(!reserved, "run.handler", "names that start with `@` are kept for the built-in kinds")?;
    let Some(words) = run.command.as_ref().map(|command| command.words()) else { return Ok(()) };
    require(words.first().is_some_and(|program| !program.trim().is_empty()), "run.command", "names no program")?;
    require(!words.iter().any(|word| word.contains('\0')), "run.command", "must not hold a NUL character")
}

fn check_steps(steps: &[StepSpec]) -> Result<(), Invalid> {
    require(steps.len() <= limits::STEPS, "steps", format_args!("a job may have at most {} steps", limits::STEPS))?;
    for index in 0..steps.len() {
        check_step(steps, index).map_err(|fault| fault.under(format_args!("steps[{index}]")))?;
    }
    let mut blocked: Vec<&StepSpec> = steps.iter().collect();
    while let Some(free) = blocked.iter().position(|step| !blocked.iter().any(|other| step.needs.contains(&other.name)))
    {
        blocked.remove(free);
    }
    let names: Vec<&str> = blocked.iter().map(|step| &*step.name).collect();
    require(
        names.is_empty(),
        "steps",
        format_args!("`needs` forms a cycle, so these could never start: {}", names.join(", ")),
    )
}

fn check_step(steps: &[StepSpec], index: usize) -> Result<(), Invalid> {
    let step = &steps[index];
    require(steps[..index].iter().all(|other| other.name != step.name), "name", "an earlier step has this name")?;
    let names = || steps.iter().map(|other| &*other.name);
    if let Some(unknown) = step.needs.iter().find(|need| !names().any(|name| name == &***need)) {
        let hint = nearest(unknown, names()).map(|name| format!("; did you mean `{name}`?")).unwrap_or_default();
        return Err(Invalid::new("needs", format!("there is no step `{unknown}`{hint}")));
    }
    check_run(&step.run)?;
    check_settings(step.params.as_ref(), &step.env, step.shards, step.timeout, step.lease)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::job::Dialect;

    fn stored(job: Value) -> Result<JobSpec, Invalid> {
        serde_json::from_value::<JobSpec>(job).unwrap().into_stored()
    }

    #[test]
    fn stores_the_dialect_that_it_guessed() {
        let job = stored(json!({"name": "a", "schedules": [{"cron": "30 2 * * *"}], "run": {"handler": "h"}})).unwrap();
        assert_eq!(job.schedules[0].dialect, Some(Dialect::Unix));
        assert_eq!(job.name, None);
    }

    #[test]
    fn each_fault_names_its_place() {
        let run = json!({"handler": "h"});
        let step = |name: &str, needs: &str| json!({"name": name, "needs": [needs], "run": run});
        for (job, path, cause) in [
            (json!({}), "", "runs nothing"),
            (json!({"run": {}}), "run", "exactly one"),
            (json!({"run": {"command": []}}), "run.command", "no program"),
            (json!({"run": {"handler": "@command"}}), "run.handler", "built-in"),
            (json!({"run": run, "schedules": [{"every": "1s"}, {"cron": "61 * * * *"}]}), "schedules[1].cron", "61"),
            (
                json!({"run": run, "schedules": [{"cron": "* * * * *", "zone": "Mars/Base"}]}),
                "schedules[0].zone",
                "Mars",
            ),
            (json!({"run": run, "schedules": [{"every": "1s", "zone": "UTC"}]}), "schedules[0].zone", "cron"),
            (
                json!({"run": run, "schedules": [{"cron": "@daily"}, {"cron": "0 0 * * *", "zone": "utc"}]}),
                "schedules[1]",
                "twice",
            ),
            (json!({"run": run, "shards": 0}), "shards", "from 1"),
            (json!({"run": run, "lease": "2h"}), "lease", "1s to 1h"),
            (json!({"run": run, "env": {"A=B": "c"}}), "env", "A=B"),
            (json!({"run": run, "description": "x".repeat(limits::JOB_BYTES)}), "", "256 KiB"),
            (json!({"steps": [step("dump", "upload"), step("upload", "dump")]}), "steps", "cycle"),
            (json!({"steps": [step("dump", "uplod"), step("upload", "dump")]}), "steps[0].needs", "`upload`?"),
        ] {
            let fault = stored(job).unwrap_err();
            assert!(fault.path == path && fault.message.contains(cause), "{fault:?} is not {path}: {cause}");
        }
    }
}
