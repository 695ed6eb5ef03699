//! Tests over the real `cronjet` program, a real NATS and a real Postgres.

mod api;
mod cli;
mod dev;
mod executor;
mod failures;
mod junk;
mod readiness;
mod rebuild;
mod record;
mod scenarios;
mod serve;
mod support;
mod worker;
