//! Tests against the real nats-server and Postgres.

mod data_dir;
mod finding;
mod nats;
mod postgres;
mod supervisor;
mod support;
