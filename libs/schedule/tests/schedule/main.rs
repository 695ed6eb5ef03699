//! Tests of the public API.

mod clock_changes;
mod dialects;
mod forms;
mod periods;
mod properties;
mod refusals;
mod support;
mod vectors;
