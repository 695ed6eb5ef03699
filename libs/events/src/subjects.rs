use std::fmt::Display;

use crate::work::Group;
use crate::{AppName, JobName, Partition, Prefix, ProcessId};

/// The subjects of one installation. Every subject that an executor uses holds its app, so that NATS permissions can
/// confine it.
///
/// Where a method takes any `Display`, it may be given `*` to make a filter.
#[derive(Clone, Debug, Default)]
pub struct Subjects {
    prefix: Prefix,
}

impl Subjects {
    /// The subjects under `prefix`.
    pub fn new(prefix: Prefix) -> Self {
        Self { prefix }
    }

    /// The first token of each.
    pub fn prefix(&self) -> &Prefix {
        &self.prefix
    }

    /// Everything whose second token is `kind`.
    pub fn all(&self, kind: &str) -> String {
        format!("{}.{kind}.>", self.prefix)
    }

    /// An app's entry in CATALOG.
    pub fn app(&self, app: &AppName) -> String {
        format!("{}.catalog.app.{app}", self.prefix)
    }

    /// A job's entry in CATALOG. It holds the partition, so that an owner reads only its own jobs.
    pub fn job(&self, partition: Partition, app: &AppName, name: &JobName) -> String {
        format!("{}.catalog.job.{partition}.{app}.{name}", self.prefix)
    }

    /// The jobs of an app, or with `*` of a whole partition.
    pub fn jobs(&self, partition: Partition, app: impl Display) -> String {
        format!("{}.catalog.job.{partition}.{app}.>", self.prefix)
    }

    /// A partition's journal.
    pub fn journal(&self, partition: Partition) -> String {
        format!("{}.journal.{partition}", self.prefix)
    }

    /// Commands to a partition's owner.
    pub fn command(&self, partition: Partition) -> String {
        format!("{}.command.{partition}", self.prefix)
    }

    /// Offers to one queue group.
    pub fn trigger(&self, app: &AppName, group: &Group) -> String {
        format!("{}.trigger.{app}.{}.{:016x}", self.prefix, group.queue, group.handlers)
    }

    /// An app's claims.
    pub fn claim(&self, app: impl Display, partition: Partition) -> String {
        format!("{}.claim.{app}.{partition}", self.prefix)
    }

    /// An app's reports.
    pub fn report(&self, app: impl Display, partition: Partition) -> String {
        format!("{}.report.{app}.{partition}", self.prefix)
    }

    /// An app's logs.
    pub fn log(&self, app: &AppName) -> String {
        format!("{}.log.{app}", self.prefix)
    }

    /// An owner's word to one executor process.
    pub fn control(&self, app: &AppName, process: ProcessId) -> String {
        format!("{}.control.{app}.{process}", self.prefix)
    }

    /// A reader's plea to the projector to commit what it holds.
    pub fn flush(&self) -> String {
        format!("{}.flush", self.prefix)
    }

    /// What the reply subjects of an app's executors start with, or without an app those of the services.
    pub fn inbox(&self, app: Option<&AppName>) -> String {
        match app {
            Some(app) => format!("_INBOX.{}.app.{app}", self.prefix),
            None => format!("_INBOX.{}.service", self.prefix),
        }
    }

    /// The app that a claim, report or log subject names.
    pub fn app_of(subject: &str) -> Option<AppName> {
        subject.split('.').nth(2)?.parse().ok()
    }

    /// The partition that a job's catalog subject names.
    pub fn partition_of_job(subject: &str) -> Option<Partition> {
        subject.split('.').nth(3)?.parse().ok()
    }
}
