//! Tests over the real `cronjet` program, a real NATS and a real Postgres.

mod api;
mod cli;
mod support;
