//! Problems in blocks, and stochastic programs. `tests/mpi.rs` runs them over MPI.

#[path = "../common/mod.rs"]
mod common;
mod crowd;
mod generated;
mod interior;
mod pricing;
mod processes;
#[cfg(feature = "cli")]
mod program;
#[cfg(feature = "cli")]
mod smps;
