//! Runs Cronjet's real timers and workers under faults, in virtual time, and checks the promises.
//!
//! Only the [broker](cronjet_bus::Broker) and the [machine](cronjet_bus::Machine) are simulated. Everything follows from
//! one seed, so [`simulate`] repeats a failure exactly.

mod broker;
mod check;
mod client;
mod cluster;
mod dice;
mod evidence;
mod executor;
mod faults;
mod jobs;
mod process;
mod scenario;
#[cfg(test)]
mod scripted;
mod sights;
mod users;
mod world;

pub use check::Violation;
pub use scenario::{Report, simulate};
pub use sights::Sight;

/// A bus over a new broker in memory that has no faults.
pub fn calm_bus() -> cronjet_bus::Bus {
    process::Process::start(&world::World::new(0), "caller").bus(None)
}
