//! Cronjet's ready-made executor.
