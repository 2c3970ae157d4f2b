//! MPS and QPS.

mod fields;
mod read;
mod sets;
mod write;

pub(super) use read::read;
pub(super) use write::{legal_name, write};
