//! What the test binaries and the benchmarks share.

pub mod networks;
pub mod oracle;
pub mod real;
pub mod streets;
pub mod workloads;
