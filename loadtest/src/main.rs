//! Benchmarks over real Cronjet processes.

fn main() {}
