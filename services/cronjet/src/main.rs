//! A distributed job scheduler on NATS JetStream and Postgres.

fn main() {}
