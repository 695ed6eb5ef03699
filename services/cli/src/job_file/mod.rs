//! Reads job files, and says where in them each fault is.

mod explain;
mod outline;
mod parse;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use cronjet_events::api::ApplyRequest;
use cronjet_events::job::Invalid;

use self::outline::Outline;

/// Room for about 200,000 plain jobs.
const FILE_BYTES: u64 = 32 << 20;

/// A file's text, and what to call it.
struct Source {
    name: String,
    text: String,
}

/// Reads the files, of which `-` is standard input, and checks every job in them.
pub(crate) fn read(paths: &[PathBuf]) -> Result<ApplyRequest> {
    check(&paths.iter().map(|path| Source::read(path)).collect::<Result<Vec<_>>>()?)
}

impl Source {
    fn read(path: &Path) -> Result<Self> {
        let (name, input): (String, io::Result<Box<dyn Read>>) = if path == Path::new("-") {
            ("standard input".into(), Ok(Box::new(io::stdin())))
        } else {
            (path.display().to_string(), File::open(path).map(|file| Box::new(file) as _))
        };
        ensure!(!path.is_dir() || path == Path::new("-"), "{name} is a folder: name its files, as in -f {name}/*.yaml");
        let mut bytes = Vec::new();
        (input.and_then(|input| input.take(FILE_BYTES + 1).read_to_end(&mut bytes)))
            .with_context(|| format!("cannot read {name}"))?;
        ensure!(bytes.len() as u64 <= FILE_BYTES, "{name} is over the limit of {} MiB: split it", FILE_BYTES >> 20);
        Self::decode(name, &bytes)
    }

    fn decode(name: String, bytes: &[u8]) -> Result<Self> {
        let (text, _, damaged) = encoding_rs::UTF_8.decode(bytes);
        if let Some(index) = text.lines().position(|line| line.contains('\0') || damaged && line.contains('\u{fffd}')) {
            bail!("{name}:{}: this is not UTF-8 text: save the file as UTF-8", index + 1);
        }
        Ok(Self { name, text: text.into_owned() })
    }

    fn complaint(&self, line: usize, fault: &Invalid) -> String {
        format!("{}:{line}: {fault}", self.name)
    }
}

/// Where a document of the request came from.
struct Origin {
    source: usize,
    place: parse::Place,
}

fn check(sources: &[Source]) -> Result<ApplyRequest> {
    let (mut request, mut origins) = (ApplyRequest::default(), Vec::new());
    for (index, source) in sources.iter().enumerate() {
        let documents =
            parse::documents(&source.text).map_err(|(line, fault)| anyhow!(source.complaint(line, &fault)))?;
        ensure!(!documents.is_empty(), "{} is empty: a job file needs `app` and `jobs`", source.name);
        for (place, document) in documents {
            origins.push(Origin { source: index, place });
            request.documents.push(document);
        }
    }
    let Err(faults) = request.definitions() else { return Ok(request) };
    let outlines: Vec<_> = sources.iter().map(|source| Outline::new(&source.text)).collect();
    let mut complaints = Vec::new();
    for fault in faults {
        let (document, path) = split_document(&fault.path).context("a fault has no document")?;
        let Origin { source, place } = &origins[document];
        let (line, path) = locate(&outlines[*source], place, path);
        let complaint = sources[*source].complaint(line, &Invalid::new(path, &fault.message));
        // A fault in `defaults` is met once for each job.
        if !complaints.contains(&complaint) {
            complaints.push(complaint);
        }
    }
    bail!(complaints.join("\n"))
}

/// Takes `documents[2].jobs[0]` apart.
fn split_document(path: &str) -> Option<(usize, &str)> {
    let (index, rest) = path.strip_prefix("documents[")?.split_once("].")?;
    Some((index.parse().ok()?, rest))
}

/// The line and the path to show for a fault in a job, which may have the key from `defaults`.
fn locate(outline: &Outline, place: &parse::Place, path: &str) -> (usize, String) {
    let own = place.path_to(path);
    let inherited = path.split_once('.').map(|(_, key)| place.path_to(&format!("defaults.{key}")));
    let written = [Some(own.clone()), inherited].into_iter().flatten();
    let exact = written.into_iter().find_map(|path| Some((outline.line_of(place.document, &path)?, path)));
    exact.unwrap_or_else(|| (outline.line_around(place.document, &own), own))
}

#[cfg(test)]
mod tests;
