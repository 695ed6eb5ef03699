//! The queries.

mod catalog;
mod columns;
mod logs;
mod positions;
mod run_query;
mod runs;

pub use catalog::JobRow;
pub(crate) use columns::Columns;
pub use positions::{Gap, Mark};
pub use runs::RunFilter;
