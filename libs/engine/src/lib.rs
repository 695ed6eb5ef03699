//! The owner of a partition, as a state machine with no I/O and no clock.
//!
//! A [`State`] is what the journal folds to. Through a [`Successor`] an [`Engine`] takes one over, and decides
//! what happens next:
//!
//! 1. [`push`](Engine::push) the inputs that have arrived;
//! 2. [`decide`](Engine::decide), which also applies the events that it gives;
//! 3. append the decision's message to the journal, and only then carry out its effects;
//! 4. wait for input, but no longer than [`idle_for`](Engine::idle_for).
//!
//! If an append is refused, the engine is ahead of the journal and must be dropped.

mod agenda;
mod decide;
mod definition;
mod io;
mod pools;
mod state;
mod successor;

pub use decide::Engine;
pub use io::{Decision, Effect, Input, Now, ReplyTo};
pub use state::{Capture, State};
pub use successor::Successor;
