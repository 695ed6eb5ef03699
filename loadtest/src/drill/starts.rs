//! The handlers' own record of what they started, in files that outlive their processes.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use cronjet_events::RunId;
use serde::{Deserialize, Serialize};

/// Times are in milliseconds since the epoch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Start {
    pub(super) job: String,
    pub(super) instant: i64,
    pub(super) run: RunId,
    pub(super) attempt: u32,
    pub(super) at: i64,
}

pub(super) struct StartWriter(File);

impl StartWriter {
    /// Each process has its own files, so that a line cut short by a kill is the last of one.
    pub(super) fn create(dir: &Path, app: &str) -> io::Result<Self> {
        File::options().create(true).append(true).open(dir.join(format!("{app}-{}", std::process::id()))).map(Self)
    }

    /// One unbuffered write, which a kill does not undo.
    pub(super) fn append(&self, start: &Start) -> io::Result<()> {
        let mut line = serde_json::to_vec(start)?;
        line.push(b'\n');
        (&self.0).write_all(&line)
    }
}

/// Reads the files of all executors as they grow.
pub(super) struct Starts {
    dir: PathBuf,
    read: BTreeMap<PathBuf, u64>,
    all: Vec<Start>,
}

impl Starts {
    pub(super) fn create(dir: PathBuf) -> io::Result<Self> {
        fs::create_dir(&dir)?;
        Ok(Self { dir, read: BTreeMap::new(), all: Vec::new() })
    }

    pub(super) fn dir(&self) -> &Path {
        &self.dir
    }

    /// Every start so far, in no order.
    pub(super) fn all(&mut self) -> &[Start] {
        self.read_on().expect("the handlers' record is readable");
        &self.all
    }

    fn read_on(&mut self) -> io::Result<()> {
        for entry in fs::read_dir(&self.dir)? {
            let path = entry?.path();
            let (mut file, mut new) = (File::open(&path)?, Vec::new());
            let read = self.read.entry(path).or_default();
            file.seek(SeekFrom::Start(*read))?;
            file.read_to_end(&mut new)?;
            for line in new.split_inclusive(|byte| *byte == b'\n').filter(|line| line.ends_with(b"\n")) {
                self.all.push(serde_json::from_slice(line)?);
                *read += line.len() as u64;
            }
        }
        Ok(())
    }
}

/// The longest time that any of the `probes` went without a start, of those times that end after `since`.
pub(super) fn longest_gap(starts: &[Start], probes: &[String], since: i64) -> i64 {
    let of_probe = |probe: &String| {
        let mut times: Vec<i64> = starts.iter().filter(|start| start.job == *probe).map(|start| start.at).collect();
        times.sort_unstable();
        times.windows(2).filter(|pair| pair[1] > since).map(|pair| pair[1] - pair[0]).max()
    };
    probes.iter().filter_map(of_probe).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn start(job: &str, at: i64) -> Start {
        Start { job: job.into(), instant: at, run: RunId::default(), attempt: 1, at }
    }

    #[test]
    fn one_probe_does_not_fill_the_gap_of_another() {
        let starts = [start("a", 900), start("a", 0), start("b", 400), start("b", 500), start("a", 1000)];
        let probes = ["a".to_owned(), "b".to_owned()];
        assert_eq!([0, 899, 900].map(|since| longest_gap(&starts, &probes, since)), [900, 900, 100]);
    }

    #[test]
    fn reads_each_whole_line_once() {
        let dir = tempfile::tempdir().unwrap();
        let mut starts = Starts::create(dir.path().join("starts")).unwrap();
        let writer = StartWriter::create(starts.dir(), "app").unwrap();
        writer.append(&start("a", 1)).unwrap();
        assert_eq!(starts.all().len(), 1);
        writer.append(&start("a", 2)).unwrap();
        (&writer.0).write_all(b"{\"job\":").unwrap();
        assert_eq!(starts.all().len(), 2);
    }
}
