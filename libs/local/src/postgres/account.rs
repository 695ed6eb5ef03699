//! The user that Postgres runs as, and how that user reaches its data.

use std::fs;
use std::os::unix::fs::{MetadataExt, lchown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use nix::unistd::{User, geteuid};

use crate::error::{Error, IoContext, Result};

#[derive(Debug, Clone, Copy)]
pub(super) enum Account {
    /// We are not root, so Postgres runs as we do.
    Ours,
    /// We are root, which Postgres refuses to be.
    Unprivileged { uid: u32, gid: u32 },
}

impl Account {
    /// Chooses the user for the cluster at `data`, which need not exist yet.
    pub(super) fn for_cluster(data: &Path) -> Result<Self> {
        if !geteuid().is_root() {
            return Ok(Self::Ours);
        }
        // A cluster keeps its owner, even one who was chosen before the user `postgres` existed.
        let existing = fs::metadata(data).ok();
        if let Some(owned) = existing.as_ref().filter(|data| data.uid() != 0) {
            return Ok(Self::Unprivileged { uid: owned.uid(), gid: owned.gid() });
        }
        let user = ["postgres", "nobody"].into_iter().find_map(|name| User::from_name(name).ok().flatten());
        let user = user.ok_or(Error::NoUnprivilegedUser)?;
        let account = Self::Unprivileged { uid: user.uid.as_raw(), gid: user.gid.as_raw() };
        // Root's copy of a cluster, as `cp -r` makes it.
        if existing.is_some() {
            account.take_over(data)?;
        }
        Ok(account)
    }

    /// Makes this account the owner of `path` and all under it, following no links.
    pub(super) fn take_over(self, path: &Path) -> Result<()> {
        let Self::Unprivileged { uid, gid } = self else { return Ok(()) };
        // Contents first: an interrupted pass leaves the top to root, and so is repeated.
        if fs::symlink_metadata(path).doing("inspect", path)?.is_dir() {
            for entry in fs::read_dir(path).doing("list", path)? {
                self.take_over(&entry.doing("list", path)?.path())?;
            }
        }
        lchown(path, Some(uid), Some(gid)).doing("change the owner of", path)
    }

    /// A command that runs `executable` as this account.
    pub(super) fn command(self, executable: &Path) -> Command {
        let mut command = Command::new(executable);
        // Before version 16, Postgres's programs must be able to return to their working directory by its full path.
        command.current_dir("/");
        if let Self::Unprivileged { uid, gid } = self {
            command.uid(uid).gid(gid);
        }
        command
    }

    /// The path by which `command`, run as this account, can reach `dir`.
    pub(super) fn path_to(self, dir: &Path, command: &mut Command) -> Result<PathBuf> {
        match self {
            Self::Ours => Ok(dir.to_owned()),
            Self::Unprivileged { .. } => hand_over(command, dir),
        }
    }
}

/// Lets the child into `dir` even if it may not traverse the folders above, such as `/root`.
///
/// A relative path would not do, because Postgres joins it to the working directory's full path. It resolves no
/// links in the data path, though, and `/proc/self/fd/N` leads straight to an open directory without passing through
/// its parents. Every process that Postgres starts inherits the descriptor, so the path holds for them all.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn hand_over(command: &mut Command, dir: &Path) -> Result<PathBuf> {
    use std::os::fd::AsRawFd;

    use nix::fcntl::{FcntlArg, FdFlag, fcntl};

    let handle = fs::File::open(dir).doing("open", dir)?;
    let path = PathBuf::from(format!("/proc/self/fd/{}", handle.as_raw_fd()));
    // Done after the fork, so that other threads' children do not get the descriptor too.
    let keep_across_exec = move || Ok(fcntl(&handle, FcntlArg::F_SETFD(FdFlag::empty())).map(drop)?);
    // SAFETY: between fork and exec the hook makes one system call, and neither allocates nor locks.
    unsafe { command.pre_exec(keep_across_exec) };
    Ok(path)
}

/// Without `/proc`, the account needs the right to traverse the folders above `dir`.
#[cfg(not(target_os = "linux"))]
fn hand_over(_command: &mut Command, dir: &Path) -> Result<PathBuf> {
    Ok(dir.to_owned())
}
