//! Looking for installed programs.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The directories on `PATH`, made absolute because the servers run in another working directory.
pub(crate) fn path_dirs() -> Vec<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path).filter_map(|dir| std::path::absolute(dir).ok()).collect()
}

/// What `command` prints when given `argument`, if it can be run and succeeds.
pub(crate) async fn ask(command: Command, argument: &str) -> Option<String> {
    if !Path::new(command.get_program()).is_file() {
        return None;
    }
    let output = tokio::process::Command::from(command).arg(argument).kill_on_drop(true).output().await.ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
