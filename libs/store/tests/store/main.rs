//! The store against a real Postgres.

mod lists;
mod setup;
mod support;
mod writing;
