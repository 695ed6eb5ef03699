//! When a Cronjet schedule fires.
