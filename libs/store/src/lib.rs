//! Cronjet's read models in Postgres.
