//! The pure state machine behind a Cronjet partition.
