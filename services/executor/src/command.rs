//! Runs a program, with its output as the run's log.

use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use cronjet_events::job::CommandLine;
use cronjet_worker::{Context, Failure, LINE_BYTES, LogStream, NoParams};
use nix::sys::signal::Signal;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio_util::task::AbortOnDropHandle;

use crate::process_group::ProcessGroup;

/// How long the processes that a program leaves behind may go on writing before they are killed.
const STRAGGLERS: Duration = Duration::from_secs(1);

pub(crate) async fn run(context: Context, _: NoParams) -> Result<(), Failure> {
    let mut command = prepare(&context)?;
    let (mut child, group) = ProcessGroup::spawn(&mut command)
        .map_err(|cause| Failure::new(format!("cannot run {}: {cause}", command.as_std().get_program().display())))?;
    let output = copy_output(&context, &mut child);

    let status = match context.until_cancelled(child.wait()).await {
        Ok(status) => status?,
        Err(stopped) => {
            // If they ignore this, the worker drops this future after its grace, and the group dies with it.
            group.signal(Signal::SIGTERM);
            let _ = tokio::join!(child.wait(), output);
            return Err(stopped);
        }
    };
    let complaint = tokio::time::timeout(STRAGGLERS, output).await.ok().and_then(Result::ok).unwrap_or_default();
    if status.success() { Ok(()) } else { Err(failure(status, &complaint)) }
}

fn prepare(context: &Context) -> Result<Command, Failure> {
    let grant = context.grant();
    let (program, arguments) = match &grant.command {
        Some(CommandLine::Shell(line)) => ("/bin/sh", &["-c".to_owned(), line.clone()][..]),
        Some(CommandLine::Arguments(words)) if !words.is_empty() => (words[0].as_str(), &words[1..]),
        _ => return Err(Failure::new("the job names no program")),
    };
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_executors_own)) {
        command.env_remove(name);
    }
    command.envs(&grant.env).envs([
        ("CRONJET_RUN_ID", grant.run.to_string()),
        ("CRONJET_JOB", context.job().to_string()),
        ("CRONJET_STEP", context.step().unwrap_or_default().into()),
        ("CRONJET_ATTEMPT", grant.attempt.to_string()),
        ("CRONJET_SCHEDULED_AT", grant.scheduled_at.to_string()),
        ("CRONJET_SHARD_INDEX", grant.shard.to_string()),
        ("CRONJET_SHARD_TOTAL", grant.shards.to_string()),
        ("CRONJET_PARAMS", context.params_json().into()),
    ]);
    Ok(command)
}

/// The variables that hold Cronjet's own credentials, which no job inherits.
fn is_executors_own(name: &str) -> bool {
    name.starts_with("CRONJET_") || name.starts_with("NATS_") || name == "DATABASE_URL"
}

/// Copies both streams to the log until they close, and gives the last line of standard error.
fn copy_output(context: &Context, child: &mut Child) -> AbortOnDropHandle<String> {
    let (stdout, stderr) = child.stdout.take().zip(child.stderr.take()).expect("both are piped");
    let context = context.clone();
    AbortOnDropHandle::new(tokio::spawn(async move {
        tokio::join!(copy(&context, stdout, LogStream::Stdout), copy(&context, stderr, LogStream::Stderr)).1
    }))
}

/// Gives the last line that was not blank.
async fn copy(context: &Context, pipe: impl AsyncRead + Unpin, stream: LogStream) -> String {
    let (mut pipe, mut line, mut last) = (BufReader::new(pipe), Vec::new(), String::new());
    while let Ok(read) = (&mut pipe).take(LINE_BYTES as u64).read_until(b'\n', &mut line).await
        && !line.is_empty()
    {
        // A long line is passed on in pieces, and a character that straddles two goes with the second.
        let unfinished =
            line.utf8_chunks().last().filter(|_| read == LINE_BYTES).map_or(0, |chunk| chunk.invalid().len());
        let text = String::from_utf8_lossy(&line[..line.len() - unfinished]);
        context.log_to(stream, &text);
        if !text.trim().is_empty() {
            text.trim().clone_into(&mut last);
        }
        line.drain(..line.len() - unfinished);
    }
    last
}

fn failure(status: ExitStatus, complaint: &str) -> Failure {
    let ending = match (status.code(), status.signal().and_then(|number| Signal::try_from(number).ok())) {
        (Some(code), _) => format!("exited with status {code}"),
        (None, Some(signal)) => format!("was killed by {signal}"),
        (None, None) => format!("ended with {status}"),
    };
    Failure::new(if complaint.is_empty() { ending } else { format!("{ending}: {complaint}") })
}
