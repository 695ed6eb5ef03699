//! The Cronjet commands that people type.
