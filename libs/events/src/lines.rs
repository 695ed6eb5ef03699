//! JSON Lines with a `type` on each line: the form of every payload.

use serde::{Deserialize, Serialize};

/// The version of what is stored: catalog entries, journal messages and snapshots.
pub const FORMAT: u32 = 1;

/// An enum of the lines that one kind of message may hold.
pub trait Line: Serialize + Sized {
    /// Decodes `line`, whose `type` is `kind`.
    fn decode(kind: &str, line: &str) -> serde_json::Result<Self>;
}

/// A line that could not be read.
#[derive(Debug, thiserror::Error)]
#[error("line {number}: {cause}")]
pub struct LineError {
    /// Counted from 1.
    pub number: usize,
    /// What is wrong with it.
    pub cause: serde_json::Error,
}

/// Why stored data could not be read.
#[derive(Debug, thiserror::Error)]
pub enum StoredError {
    /// Cronjet did not write it, so a reader passes over it.
    #[error("not written by Cronjet: {0}")]
    Foreign(String),
    /// A later Cronjet wrote it. A reader halts, because passing over it would lose what it holds.
    #[error("it has format {0}, and this Cronjet reads format {FORMAT}: upgrade this node")]
    UnknownFormat(u32),
    /// It starts as Cronjet's own data and goes on as something else. A reader halts.
    #[error("it is damaged: {0}")]
    Damaged(#[from] LineError),
}

/// Appends `line` to a payload.
pub fn write(payload: &mut Vec<u8>, line: &impl Line) {
    serde_json::to_writer(&mut *payload, line).expect("wire types always encode");
    payload.push(b'\n');
}

/// A payload that holds `lines`.
pub fn encode<'a, L: Line + 'a>(lines: impl IntoIterator<Item = &'a L>) -> Vec<u8> {
    let mut payload = Vec::new();
    lines.into_iter().for_each(|line| write(&mut payload, line));
    payload
}

/// The lines of a payload, each read by itself so that a bad one spoils no other. Blank ones are passed over.
pub fn read<L: Line>(payload: &[u8]) -> impl Iterator<Item = Result<L, LineError>> {
    split(payload).map(|(number, line)| decode(line).map_err(|cause| LineError { number, cause }))
}

/// The single line of a payload.
pub fn read_one<L: Line>(payload: &[u8]) -> Result<L, LineError> {
    decode(payload).map_err(|cause| LineError { number: 1, cause })
}

/// Checks the `format` that stored data has on its first line.
pub fn check_format(payload: &[u8]) -> Result<(), StoredError> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }
    let first = split(payload).next().map_or(payload, |(_, line)| line);
    match serde_json::from_slice(first) {
        Ok(Versioned { format: FORMAT }) => Ok(()),
        Ok(Versioned { format }) => Err(StoredError::UnknownFormat(format)),
        Err(cause) => Err(StoredError::Foreign(cause.to_string())),
    }
}

fn split(payload: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let mut start = 0;
    let ends = memchr::memchr_iter(b'\n', payload).chain([payload.len()]);
    let lines = ends.map(move |end| &payload[std::mem::replace(&mut start, end + 1)..end]);
    (1..).zip(lines).filter(|(_, line)| !line.trim_ascii_start().is_empty())
}

fn decode<L: Line>(line: &[u8]) -> serde_json::Result<L> {
    #[derive(Deserialize)]
    struct Typed {
        r#type: String,
    }
    let line = std::str::from_utf8(line).map_err(serde::de::Error::custom)?;
    // Serde's own tagged enums copy every field before they look at one, and cannot carry raw JSON.
    match line.strip_prefix(r#"{"type":""#).and_then(|rest| rest.split_once('"')) {
        Some((kind, _)) => L::decode(kind, line),
        None => L::decode(&serde_json::from_str::<Typed>(line)?.r#type, line),
    }
}

/// Declares a [`Line`] enum, each of whose variants wraps a struct.
macro_rules! line_enum {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $kind:literal => $variant:ident($body:ty),)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, serde::Serialize, schemars::JsonSchema)]
        #[serde(tag = "type")]
        pub enum $name {
            $($(#[$variant_doc])* #[serde(rename = $kind)] $variant($body),)+
        }

        impl $crate::lines::Line for $name {
            fn decode(kind: &str, line: &str) -> serde_json::Result<Self> {
                match kind {
                    $($kind => serde_json::from_str(line).map(Self::$variant),)+
                    _ => Err(serde::de::Error::unknown_variant(&kind[..kind.floor_char_boundary(64)], &[$($kind),+])),
                }
            }
        }
    };
}
pub(crate) use line_enum;

#[cfg(test)]
mod tests {
    use super::*;
    use crate::work::ReportLine;

    #[test]
    fn a_bad_line_is_named_and_spoils_no_other() {
        let payload =
            b"{\"attempt\": \"1\", \"outcome\": \"failed\", \"type\": \"result\"}\r\n\n\xff\n{\"type\":\"nope\"}\n";
        let lines: Vec<Result<ReportLine, _>> = read(payload).collect();
        assert!(lines[0].is_ok());
        assert_eq!(lines[1].as_ref().unwrap_err().number, 3);
        assert!(lines[2].as_ref().unwrap_err().to_string().contains("unknown variant `nope`"));
    }

    #[test]
    fn tells_a_later_format_from_foreign_data() {
        assert!(check_format(b"{\"format\":1}\nanything").is_ok());
        assert!(matches!(check_format(b"{\"format\":2}"), Err(StoredError::UnknownFormat(2))));
        assert!(matches!(check_format(b"hello"), Err(StoredError::Foreign(_))));
        assert!(matches!(check_format(b""), Err(StoredError::Foreign(_))));
    }
}
