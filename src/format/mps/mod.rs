//! MPS and QPS.

mod fields;
mod read;
mod sets;
mod write;

pub(super) use fields::Layout;
pub(super) use read::{read, read_as};
pub(super) use write::{legal_name, write};
