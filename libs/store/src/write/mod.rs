//! The writes.

mod catalog;
mod changes;
mod copy;
mod history;
mod lock;
mod open_runs;
mod partitions;
mod positions;
mod repair;
mod reset;
mod rewrite;
mod skips;
mod slices;
mod values;
mod writer;

pub use changes::{Changes, LogMention, OpenedRun, Progress};
pub use positions::Position;
pub use reset::{Replay, Reset};
pub use writer::Writer;
