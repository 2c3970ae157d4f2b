//! Problems in blocks, and stochastic programs. `tests/mpi.rs` runs them over MPI.

mod crowd;
mod generated;
mod interior;
mod pricing;
mod processes;
#[cfg(feature = "cli")]
mod program;
#[cfg(feature = "cli")]
mod smps;
