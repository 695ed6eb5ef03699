//! The command line.

mod connection;
mod jobs;
mod next;
mod runs;
mod shell;
