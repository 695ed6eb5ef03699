//! The Cronjet role that folds events into Postgres.
