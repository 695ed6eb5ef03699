//! Write Cronjet job handlers in Rust.
