//! CPLEX LP.

mod read;
mod tokens;
mod write;

pub(super) use read::read;
pub(super) use write::{CONSTANT, legal_name, write};
