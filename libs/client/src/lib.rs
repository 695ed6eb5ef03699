//! A client for Cronjet's HTTP API.
