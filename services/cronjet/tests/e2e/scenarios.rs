//! Failures that other schedulers are known for, each with the outcome that it must have here.

mod executors;
mod outages;
mod scheduling;
