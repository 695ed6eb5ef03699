//! Finding a nats-server that is new enough.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use semver::Version;

use crate::error::{Error, Result};
use crate::programs;

/// Older servers cannot fsync every write, or can lose whole streams in a crash.
const OLDEST_USABLE: Version = Version::new(2, 10, 23);

/// Searched after `PATH`. `scripts/setup` searches the same places, and installs into the first.
const DIRS_UNDER_HOME: [&str; 2] = [".local/share/cronjet/bin", "go/bin"];

const INSTALL: &str = if cfg!(target_os = "macos") {
    "brew install nats-server"
} else {
    "scripts/setup (in Cronjet's repository), or: go install github.com/nats-io/nats-server/v2@v2.15.3"
};

pub(super) async fn nats_server() -> Result<PathBuf> {
    let mut dirs = programs::path_dirs();
    if let Some(home) = env::home_dir() {
        dirs.extend(DIRS_UNDER_HOME.map(|dir| home.join(dir)));
    }
    let mut too_old = None;
    for path in dirs.iter().map(|dir| dir.join("nats-server")) {
        match programs::ask(Command::new(&path), "--version").await.as_deref().and_then(parse_version) {
            Some(version) if version >= OLDEST_USABLE => return Ok(path),
            Some(version) => too_old = too_old.or(Some((path, version))),
            None => {}
        }
    }
    let install = INSTALL.to_owned();
    Err(match too_old {
        Some((path, found)) => {
            Error::NatsTooOld { path, found: found.to_string(), needed: OLDEST_USABLE.to_string(), install }
        }
        None => Error::NotInstalled { program: "nats-server", install },
    })
}

/// Reads `nats-server: v2.15.3`.
fn parse_version(banner: &str) -> Option<Version> {
    banner.split_whitespace().next_back()?.trim_start_matches('v').parse().ok()
}
