//! The Conic Benchmark Format.

pub(super) mod read;
mod write;

pub(super) use read::read;
pub(super) use write::write;
