//! Searches, by solving, for what explains an outcome.

mod conflict;
mod members;
mod relaxation;

pub use conflict::Conflict;
pub use members::{Limit, Member};
pub use relaxation::Relaxation;
