//! The HTTP API.

mod access;
mod apply;
mod bad_input;
mod http;
mod jobs;
mod outages;
mod runs;
