//! One module for each command, and a few for what several of them show.

pub(crate) mod apply;
pub(crate) mod cancel;
pub(crate) mod job;
pub(crate) mod logs;
pub(crate) mod next;
pub(crate) mod run;
pub(crate) mod runs;
pub(crate) mod status;

mod describe;
mod diff;
mod follow;
