//! CPLEX LP.

mod read;
mod tokens;
mod write;

pub(super) use read::read;
pub(super) use write::{legal_name, write};
