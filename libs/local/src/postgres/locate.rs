//! Finding Postgres's server programs, which packages usually keep off `PATH`.

use std::cmp::Reverse;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::account::Account;
use crate::programs;

/// Each is a directory, and how the names of the installations in it begin. `scripts/setup` has the same list.
const LAYOUTS: [(&str, &str); 5] = [
    ("/usr/lib/postgresql", ""),         // Debian and Ubuntu
    ("/usr", "pgsql-"),                  // RHEL and its relatives
    ("/opt/homebrew/opt", "postgresql"), // Homebrew on Apple silicon
    ("/usr/local/opt", "postgresql"),    // Homebrew on Intel
    ("/usr/local", "pgsql"),             // built from source
];

/// A directory that has both `initdb` and `postgres`.
#[derive(Debug)]
pub(super) struct Installation {
    pub(super) bin: PathBuf,
    major: u32,
}

impl Installation {
    /// Finds the version `major`, or any if that is `None`: the first on `PATH`, else the newest.
    pub(super) async fn find(major: Option<u32>, account: Account) -> Option<Self> {
        let suits = |found: &Self| major.is_none_or(|major| major == found.major);
        for dir in programs::path_dirs() {
            if let Some(found) = Self::at(&dir, account).await.filter(suits) {
                return Some(found);
            }
        }
        let mut packaged = Vec::new();
        for dir in packaged_dirs() {
            packaged.extend(Self::at(&dir, account).await.filter(suits));
        }
        if let Some(newest) = packaged.into_iter().min_by_key(|found| Reverse(found.major)) {
            return Some(newest);
        }
        for dir in programs::path_dirs() {
            if let Some(bin) = programs::ask(Command::new(dir.join("pg_config")), "--bindir").await
                && let Some(found) = Self::at(Path::new(&bin), account).await.filter(suits)
            {
                return Some(found);
            }
        }
        None
    }

    async fn at(dir: &Path, account: Account) -> Option<Self> {
        // A lone link to initdb leads to the rest.
        let bin = dir.join("initdb").canonicalize().ok()?.parent()?.to_owned();
        // Asked as the account, which passes over a copy that only root can run.
        let major = parse_major(&programs::ask(account.command(&bin.join("postgres")), "--version").await?)?;
        Some(Self { bin, major })
    }
}

/// The command that installs the version `major`, or the usual one, on this system.
pub(super) fn install_command(major: Option<u32>) -> String {
    let has = |program| programs::path_dirs().iter().any(|dir| dir.join(program).is_file());
    let sudo = if nix::unistd::geteuid().is_root() { "" } else { "sudo " };
    match major {
        _ if cfg!(target_os = "macos") => format!("brew install postgresql@{}", major.unwrap_or(17)),
        Some(major) if has("dnf") => format!("{sudo}dnf install postgresql{major}-server"),
        None if has("dnf") => format!("{sudo}dnf install postgresql-server"),
        Some(major) => format!("{sudo}apt-get install postgresql-{major}"),
        None => format!("{sudo}apt-get install postgresql"),
    }
}

fn packaged_dirs() -> Vec<PathBuf> {
    let in_layout = |(parent, prefix): (&str, &'static str)| {
        let entries = fs::read_dir(parent).into_iter().flatten().flatten();
        entries.filter(move |entry| entry.file_name().to_string_lossy().starts_with(prefix))
    };
    LAYOUTS.into_iter().flat_map(in_layout).map(|entry| entry.path().join("bin")).collect()
}

/// Reads `postgres (PostgreSQL) 15.18 (Debian 15.18-0+deb12u1)` and `postgres (PostgreSQL) 18beta1`.
fn parse_major(banner: &str) -> Option<u32> {
    banner.split(|c: char| !c.is_ascii_digit()).find_map(|digits| digits.parse().ok())
}
