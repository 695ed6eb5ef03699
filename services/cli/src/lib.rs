//! The Cronjet commands that people type.
//!
//! Results go to standard output. Remarks, warnings and errors go to standard error.

mod commands;
mod connection;
mod job_file;
mod lookup;
mod output;

use std::process::ExitCode;

use crate::commands::{apply, cancel, job, logs, next, run, runs, status};
use crate::connection::Remote;

/// What a shell reports for a program that SIGPIPE has ended.
const CLOSED_PIPE: u8 = 141;

/// A command that needs no more than the HTTP API.
#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Create and update jobs from files, and show what changed
    Apply(Remote<apply::Args>),
    /// List, show, pause, resume, delete and roll back jobs
    Job(Remote<job::Args>),
    /// Run a job now, or at a given time
    Run(Remote<run::Args>),
    /// List runs, newest first
    Runs(Remote<runs::Args>),
    /// Print a run's log
    Logs(Remote<logs::Args>),
    /// Cancel a run
    Cancel(Remote<cancel::Args>),
    /// Preview the fire times of a cron expression, with no server
    Next(next::Args),
    /// Show whether jobs are firing, and what is wrong if not
    Status(Remote<status::Args>),
}

/// Carries out `command`. An error's text names the cause and the mend, and is safe to print on a terminal.
pub async fn run(command: Command) -> anyhow::Result<ExitCode> {
    let outcome = match command {
        Command::Apply(remote) => remote.call(apply::run).await,
        Command::Job(remote) => remote.call(job::run).await,
        Command::Run(remote) => remote.call(run::run).await,
        Command::Runs(remote) => remote.call(runs::run).await,
        Command::Logs(remote) => remote.call(logs::run).await,
        Command::Cancel(remote) => remote.call(cancel::run).await,
        Command::Next(args) => next::run(args),
        Command::Status(remote) => remote.call(status::run).await,
    };
    match outcome {
        Err(error) if output::is_closed_pipe(&error) => Ok(ExitCode::from(CLOSED_PIPE)),
        Err(error) => Err(anyhow::Error::msg(output::printable_lines(&format!("{error:#}")))),
        done => done,
    }
}

#[cfg(test)]
mod tests {
    use clap::Subcommand;

    use super::*;

    #[test]
    fn the_arguments_are_consistent_and_each_command_describes_itself() {
        let cli = Command::augment_subcommands(clap::Command::new("cronjet"));
        let abouts: std::collections::HashSet<_> =
            cli.get_subcommands().map(|command| command.get_about().unwrap().to_string()).collect();
        assert_eq!(abouts.len(), cli.get_subcommands().count());
        cli.debug_assert();
    }
}
