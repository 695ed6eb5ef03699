//! A private nats-server and Postgres on this machine.
