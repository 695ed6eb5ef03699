//! A few hundred seeds, and the contract that makes the broker in memory a fair stand-in for JetStream.

mod contract;
mod seeds;
