//! A directory that one process uses at a time, and the secrets kept in it.

use std::fs::{self, File, TryLockError};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::NamedTempFile;

use crate::error::{Error, IoContext, Result};
use crate::{files, wait};

/// A holder that was killed a moment ago keeps its lock until the kernel has torn it down.
const DYING_HOLDER_GRACE: Duration = Duration::from_millis(500);

/// A directory locked for as long as this value lives.
///
/// The kernel releases the lock when the process dies, and child processes do not inherit it.
#[derive(Debug)]
pub struct DataDir {
    path: PathBuf,
    lock: File,
}

impl DataDir {
    /// Creates the directory if it is missing, with mode 0700, and locks it.
    ///
    /// If it stays locked by someone else for half a second, this fails with [`Error::InUse`].
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        files::create_private_dir(path)?;
        let path = path.canonicalize().doing("resolve", path)?;
        let lock_path = path.join("lock");
        let lock = files::private_file().open(&lock_path).doing("open", &lock_path)?;

        let mut attempt = Ok(());
        wait::blocking_until(DYING_HOLDER_GRACE, || {
            attempt = lock.try_lock();
            !matches!(attempt, Err(TryLockError::WouldBlock))
        });
        match attempt {
            Err(TryLockError::WouldBlock) => return Err(Error::InUse { holder: holder_of(&lock_path), path }),
            other => other.doing("lock", &lock_path)?,
        }
        files::write_private(&lock_path, &std::process::id().to_string())?;
        Ok(Self { path, lock })
    }

    /// The directory's absolute path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The secret called `name`: 32 random bytes in hex, generated on first use and kept in `secrets/NAME`, mode 0600.
    pub fn secret(&self, name: &str) -> Result<String> {
        if !is_plain_word(name) {
            return Err(Error::SecretName(name.to_owned()));
        }
        let dir = self.path.join("secrets");
        let path = dir.join(name);
        if !path.exists() {
            files::create_private_dir(&dir)?;
            generate_secret(&dir, &path)?;
            files::sync_dir(&self.path)?;
        }
        let contents = fs::read_to_string(&path).doing("read", &path)?;
        // Secrets go into URLs and configuration files unescaped.
        match contents.trim() {
            secret if is_plain_word(secret) => Ok(secret.to_owned()),
            _ => Err(Error::SecretDamaged(path)),
        }
    }
}

impl Drop for DataDir {
    fn drop(&mut self) {
        // Closing is not enough while another thread's child, between fork and exec, shares the descriptor.
        let _ = self.lock.unlock();
    }
}

fn holder_of(lock_path: &Path) -> String {
    match fs::read_to_string(lock_path).ok().and_then(|text| text.parse::<u32>().ok()) {
        Some(pid) => format!("process {pid}"),
        None => "another process".to_owned(),
    }
}

fn is_plain_word(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'))
}

/// The file appears whole or not at all, and of two racing threads the first wins.
fn generate_secret(dir: &Path, path: &Path) -> Result<()> {
    let mut file = NamedTempFile::new_in(dir).doing("create a file in", dir)?;
    writeln!(file, "{}", hex::encode(rand::random::<[u8; 32]>())).doing("write", path)?;
    file.as_file().sync_all().doing("sync", path)?;
    match file.persist_noclobber(path) {
        Err(refused) if refused.error.kind() != ErrorKind::AlreadyExists => Err(refused.error).doing("write", path),
        _ => files::sync_dir(dir),
    }
}
