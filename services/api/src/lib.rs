//! Cronjet's HTTP API.
