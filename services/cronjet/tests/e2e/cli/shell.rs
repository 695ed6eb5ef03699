//! Types commands as a user would.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use cronjet_rig::{Rig, Server, TOKEN};
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use crate::support::BINARY;

/// A folder to type in, and perhaps a server in the environment.
pub(super) struct Shell {
    dir: PathBuf,
    url: Option<String>,
}

#[derive(Debug)]
pub(super) struct Outcome {
    pub(super) code: Option<i32>,
    pub(super) stdout: String,
    pub(super) stderr: String,
}

impl Shell {
    pub(super) fn in_folder(dir: &Path) -> Self {
        Self { dir: dir.into(), url: None }
    }

    pub(super) fn connected(rig: &Rig, server: &Server) -> Self {
        Self { dir: rig.dir().into(), url: Some(server.client.url().into()) }
    }

    pub(super) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = cronjet_rig::command(BINARY.as_ref());
        command.current_dir(&self.dir).args(arguments).env_remove("CLICOLOR_FORCE");
        command.envs(self.url.iter().flat_map(|url| [("CRONJET_URL", url.as_str()), ("CRONJET_TOKEN", TOKEN)]));
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Runs a line whose arguments hold no space.
    pub(super) async fn run(&self, line: &str) -> Outcome {
        self.run_with(&line.split(' ').collect::<Vec<_>>()).await
    }

    pub(super) async fn run_with(&self, arguments: &[&str]) -> Outcome {
        self.command(arguments).output().await.unwrap().into()
    }

    pub(super) async fn pipe(&self, input: &str, line: &str) -> Outcome {
        let mut child = self.command(&line.split(' ').collect::<Vec<_>>()).stdin(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).await.unwrap();
        child.wait_with_output().await.unwrap().into()
    }
}

impl From<std::process::Output> for Outcome {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Outcome {
    /// Checks that it succeeded, with each of `words` on standard output.
    #[track_caller]
    pub(super) fn prints(self, words: &[&str]) -> Self {
        assert_eq!(self.code, Some(0), "{self:?}");
        words.iter().for_each(|words| assert!(self.stdout.contains(words), "no {words:?} in {self:?}"));
        self
    }

    /// Checks that it succeeded with no result, and with `words` on standard error.
    #[track_caller]
    pub(super) fn only_remarks(&self, words: &str) {
        assert!(self.code == Some(0) && self.stdout.is_empty() && self.stderr.contains(words), "{self:?}");
    }

    #[track_caller]
    pub(super) fn fails(&self, words: &str) {
        assert!(self.code == Some(1) && self.stderr.contains(words), "no {words:?} in {self:?}");
    }

    #[track_caller]
    pub(super) fn json(self) -> Value {
        serde_json::from_str(&self.prints(&[]).stdout).unwrap()
    }
}
