//! The projector against a real NATS and Postgres.

mod events;
mod folding;
mod gaps;
mod halting;
mod outages;
mod rig;
