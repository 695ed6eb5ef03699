//! Links key paths to lines, in both directions. It is built only when there is a fault to show.

use serde_saphyr::granit_parser::{Event, Parser};

/// Where each key and each list item of a file starts, as far as the file is well formed.
pub(super) struct Outline {
    entries: Vec<Entry>,
}

struct Entry {
    document: usize,
    /// The entry whose value holds this one.
    parent: Option<usize>,
    /// `.key` or `[index]`. Empty for the root of a document.
    step: String,
    /// Line and column, both from 1.
    start: (usize, usize),
}

/// A map or list that has begun and not ended.
struct Open {
    entry: usize,
    is_map: bool,
    /// How many nodes it has had. In a map, keys and values alternate.
    nodes: usize,
    last_key: usize,
}

impl Outline {
    pub(super) fn new(text: &str) -> Self {
        let (mut entries, mut open, mut documents) = (Vec::new(), Vec::<Open>::new(), 0);
        for (event, span) in Parser::new_from_str(text).map_while(Result::ok) {
            let name = match &event {
                Event::Scalar { value, .. } => &**value,
                Event::Alias { .. } | Event::MappingStart { .. } | Event::SequenceStart { .. } => "?",
                Event::MappingEnd { .. } | Event::SequenceEnd { .. } => {
                    open.pop();
                    continue;
                }
                _ => continue,
            };
            let step = match open.last() {
                None => {
                    documents += 1;
                    Some(String::new())
                }
                Some(Open { is_map: false, nodes, .. }) => Some(format!("[{nodes}]")),
                Some(Open { nodes, .. }) => (nodes % 2 == 0).then(|| format!(".{name}")),
            };
            let mut entry = open.last().map_or(0, |holder| holder.last_key);
            if let Some(step) = step {
                let (parent, start) =
                    (open.last().map(|holder| holder.entry), (span.start.line(), span.start.col() + 1));
                entry = entries.len();
                entries.push(Entry { document: documents - 1, parent, step, start });
            }
            if let Some(holder) = open.last_mut() {
                (holder.nodes, holder.last_key) = (holder.nodes + 1, entry);
            }
            if let Event::MappingStart { .. } | Event::SequenceStart { .. } = event {
                open.push(Open {
                    entry,
                    is_map: matches!(event, Event::MappingStart { .. }),
                    nodes: 0,
                    last_key: entry,
                });
            }
        }
        Self { entries }
    }

    /// The path of the last key or item that starts no later than this place.
    pub(super) fn path_at(&self, line: usize, column: usize) -> String {
        let last = self.entries.iter().rposition(|entry| entry.start <= (line, column));
        let lineage = std::iter::successors(last, |index| self.entries[*index].parent);
        let steps: Vec<&str> = lineage.map(|index| self.entries[index].step.as_str()).collect();
        steps.into_iter().rev().collect::<String>().trim_start_matches('.').into()
    }

    /// The line of `path`, if the file spells it out.
    pub(super) fn line_of(&self, document: usize, path: &str) -> Option<usize> {
        let (line, complete) = self.descend(document, path);
        complete.then_some(line)
    }

    /// The line of `path`, or of the nearest thing that holds it.
    pub(super) fn line_around(&self, document: usize, path: &str) -> usize {
        self.descend(document, path).0
    }

    /// Follows `path` as far as it goes. Gives the line reached, and whether that is the path's end.
    fn descend(&self, document: usize, path: &str) -> (usize, bool) {
        let dotted = if path.starts_with('[') { path.into() } else { format!(".{path}") };
        let (mut rest, mut reached, mut line) = (dotted.as_str(), None, 1);
        for (index, entry) in self.entries.iter().enumerate() {
            let after =
                rest.strip_prefix(&entry.step).filter(|after| after.is_empty() || after.starts_with(['.', '[']));
            if let Some(after) = after.filter(|_| entry.document == document && entry.parent == reached) {
                (rest, reached, line) = (after, Some(index), entry.start.0);
            }
        }
        (line, rest.is_empty())
    }
}
