//! YAML text to documents.

use std::fmt;

use cronjet_events::job::{Invalid, JobFile};
use cronjet_events::limits;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::Options;

use super::explain::explain;

/// Where a document is in its file.
pub(super) struct Place {
    /// Counts the parts between `---` lines.
    pub(super) document: usize,
    /// Its index, if that part is a list of documents.
    item: Option<usize>,
}

impl Place {
    pub(super) fn path_to(&self, path: &str) -> String {
        self.item.map_or(path.into(), |item| format!("[{item}].{path}"))
    }
}

/// The documents of a file, or the first fault in their shape and its line.
pub(super) fn documents(text: &str) -> Result<Vec<(Place, JobFile)>, (usize, Invalid)> {
    let parts: Vec<Option<Part>> =
        serde_saphyr::from_str_multiple_with_options(text, options()).map_err(|error| explain(text, &error))?;
    let mut documents = Vec::new();
    for (document, part) in parts.into_iter().enumerate() {
        match part {
            None => {}
            Some(Part::One(file)) => documents.push((Place { document, item: None }, *file)),
            Some(Part::List(files)) => documents
                .extend(files.into_iter().enumerate().map(|(item, file)| (Place { document, item: Some(item) }, file))),
        }
    }
    Ok(documents)
}

fn options() -> Options {
    serde_saphyr::options! {
        strict_booleans: true,
        // A postcode in `params` must not lose its zeros.
        leading_zero_numbers_as_strings: true,
        reject_unsupported_tags: true,
        // Empty parts are counted, so that the parts are numbered as in the outline.
        skip_null_documents: false,
        with_snippet: false,
        emit_comments: false,
        budget: serde_saphyr::budget! {
            max_depth: limits::PARAMS_DEPTH + 16,
            max_documents: 200_000,
            max_events: 10_000_000,
            max_nodes: 5_000_000,
            max_aliases: 500_000,
            max_merge_keys: 500_000,
            // One anchor that thousands of jobs share is ordinary. What aliases may expand to is still limited.
            enforce_alias_anchor_ratio: false,
        },
    }
}

/// What stands between two `---` lines. JSON has no such lines, and lists its documents instead.
enum Part {
    One(Box<JobFile>),
    List(Vec<JobFile>),
}

impl<'de> Deserialize<'de> for Part {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct MapOrList;
        impl<'de> Visitor<'de> for MapOrList {
            type Value = Part;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a map with `app` and `jobs`")
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Part, A::Error> {
                Deserialize::deserialize(MapAccessDeserializer::new(map)).map(Part::One)
            }

            fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Part, A::Error> {
                Deserialize::deserialize(SeqAccessDeserializer::new(list)).map(Part::List)
            }
        }
        deserializer.deserialize_any(MapOrList)
    }
}
