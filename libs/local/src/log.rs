//! The file that takes a server's output.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use crate::error::{IoContext, Result};
use crate::files;

const TAIL_BYTES: u64 = 16 * 1024;
const EXCERPT_LINES: usize = 15;

/// Holds the output of the latest launch only, so that an old "ready" is never taken for a new one.
#[derive(Debug, Clone)]
pub(crate) struct Log(PathBuf);

impl Log {
    pub(crate) fn of(dir: &Path, program: &str) -> Self {
        Self(dir.join(format!("{program}.log")))
    }

    /// Starts an empty log, and keeps the last one beside it.
    pub(crate) fn begin(&self) -> Result<File> {
        files::if_present(fs::rename(&self.0, self.0.with_extension("previous.log"))).doing("rename", &self.0)?;
        files::private_file().append(true).open(&self.0).doing("create", &self.0)
    }

    /// Whether `text` is among the latest output.
    pub(crate) fn mentions(&self, text: &str) -> bool {
        self.tail().is_ok_and(|tail| tail.contains(text))
    }

    /// The last lines, for an error message.
    pub(crate) fn excerpt(&self) -> String {
        let tail = self.tail().unwrap_or_else(|error| format!("(unreadable: {error})"));
        let lines: Vec<&str> = tail.lines().collect();
        let last = &lines[lines.len().saturating_sub(EXCERPT_LINES)..];
        format!("the end of {}:\n  {}", self.0.display(), last.join("\n  "))
    }

    fn tail(&self) -> io::Result<String> {
        let mut file = File::open(&self.0)?;
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}
