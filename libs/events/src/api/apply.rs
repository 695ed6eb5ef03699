use std::collections::{BTreeSet, HashSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{JobChange, Outlook};
use crate::job::{Invalid, JobFile, JobSpec};
use crate::{AppName, JobName, JobRef};

/// A list of faults ends here, since one mistake in `defaults` may repeat in thousands of jobs.
const FAULTS_LISTED: usize = 20;

/// Makes the jobs of some apps what the documents say.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ApplyRequest {
    /// The documents of job files. Several may name one app.
    pub documents: Vec<JobFile>,
    /// Says what would change, and changes nothing.
    #[serde(default)]
    pub dry_run: bool,
    /// Deletes the jobs of the named apps that no document has.
    #[serde(default)]
    pub prune: bool,
}

/// A valid job, ready for the catalog.
#[derive(Clone, Debug, PartialEq)]
pub struct Definition {
    /// In the form that the catalog stores.
    pub spec: JobSpec,
    /// Whether the job starts paused, if this creates it.
    pub start_paused: bool,
}

impl Definition {
    /// Checks a job as its author wrote it.
    pub fn new(spec: JobSpec) -> Result<Self, Invalid> {
        Ok(Self { start_paused: spec.paused, spec: spec.into_stored()? })
    }
}

impl ApplyRequest {
    /// The apps that the documents name.
    pub fn apps(&self) -> BTreeSet<AppName> {
        self.documents.iter().map(|document| document.app.clone()).collect()
    }

    /// Every job with its defaults filled in, or the faults, whose paths start as `documents[0].jobs[0]`.
    pub fn definitions(&self) -> Result<Vec<(JobRef, Definition)>, Vec<Invalid>> {
        let (mut definitions, mut faults, mut taken) = (Vec::new(), Vec::new(), HashSet::new());
        for (document_index, document) in self.documents.iter().enumerate() {
            for (job_index, job) in document.jobs.iter().enumerate() {
                match define(document, job, &mut taken) {
                    Ok(definition) => definitions.push(definition),
                    Err(fault) => faults.push(fault.under(format!("documents[{document_index}].jobs[{job_index}]"))),
                }
                if faults.len() == FAULTS_LISTED {
                    return Err(faults);
                }
            }
        }
        if faults.is_empty() { Ok(definitions) } else { Err(faults) }
    }
}

fn define(document: &JobFile, job: &JobSpec, taken: &mut HashSet<JobRef>) -> Result<(JobRef, Definition), Invalid> {
    let name = job.name.clone().ok_or_else(|| Invalid::new("", "the job needs a `name`"))?;
    let reference = JobRef { app: document.app.clone(), name };
    if !taken.insert(reference.clone()) {
        return Err(Invalid::new("name", format!("{reference} is defined twice: rename or remove one")));
    }
    Ok((reference, Definition::new(document.defaults.fill(job.clone()))?))
}

/// What an apply did, or in a dry run would do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Applied {
    /// Whether nothing was really changed.
    pub dry_run: bool,
    /// The apps that did not exist before.
    pub new_apps: Vec<AppName>,
    /// The jobs in the order of the documents, then the pruned ones.
    pub jobs: Vec<AppliedJob>,
}

/// What an apply did to one job.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AppliedJob {
    /// Its app.
    pub app: AppName,
    /// Its name.
    pub name: JobName,
    /// `created`, `updated`, `unchanged` or `deleted`.
    pub change: JobChange,
    /// Its version afterwards.
    pub version: u32,
    /// Whether it is paused afterwards.
    pub paused: bool,
    /// The old definition of a job that was updated or deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<JobSpec>,
    /// The new definition of a job that was created or updated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<JobSpec>,
    /// What its schedules will do.
    #[serde(flatten)]
    pub outlook: Outlook,
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn names_each_fault_and_finds_a_name_repeated_across_documents() {
        let job = json!({"name": "a", "run": {"handler": "h"}});
        let request = json!({"documents": [
            {"app": "one", "jobs": [job, {"run": {"handler": "h"}}]},
            {"app": "two", "defaults": {"shards": 0}, "jobs": [job]},
            {"app": "one", "jobs": [job]},
        ]});
        let faults = serde_json::from_value::<ApplyRequest>(request).unwrap().definitions().unwrap_err();
        let paths: Vec<_> = faults.iter().map(|fault| fault.path.as_str()).collect();
        assert_eq!(paths, ["documents[0].jobs[1]", "documents[1].jobs[0].shards", "documents[2].jobs[0].name"]);
    }
}
