//! The engine's rules, in virtual time.

mod claims;
mod commands;
mod firing;
mod leases;
mod offers;
mod owner;
mod steps;
