//! One of Cronjet's own processes in a drill.

use std::path::Path;

use cronjet_rig::{Process, Proxy};

/// Names a folder in which to keep what each process printed.
const LOGS_VARIABLE: &str = "DRILL_LOGS";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Timer,
    Projector,
    Api,
    Executor,
}

pub(super) struct Member {
    pub(super) role: Role,
    pub(super) process: Process,
    /// Its own way to each server, if the drill breaks links.
    pub(super) links: Vec<Proxy>,
}

impl Member {
    pub(super) fn name(&self) -> String {
        format!("{:?}-{}", self.role, self.process.pid()).to_lowercase()
    }

    /// Waits until it has started up. Gives a timer's id, or the API's address.
    pub(super) async fn started(&mut self) -> String {
        let words = match self.role {
            Role::Timer => "timer started node=",
            Role::Api => "serving the API address=",
            Role::Executor => "executor started",
            Role::Projector => return String::new(),
        };
        self.process.logged(words).await
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        if let Some(dir) = std::env::var_os(LOGS_VARIABLE) {
            let path = Path::new(&dir).join(self.name() + ".log");
            if let Err(error) = std::fs::create_dir_all(dir).and(std::fs::write(&path, self.process.output())) {
                eprintln!("cannot write {}: {error}", path.display());
            }
        }
    }
}
