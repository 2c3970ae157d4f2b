//! Searches, by solving, for what proves an outcome or explains it.

mod certify;
mod conflict;
mod deadline;
mod members;
mod rank;
mod relaxation;
mod repair;
mod units;
mod zoom;

pub use conflict::Conflict;
pub use members::{Limit, Member};
pub use relaxation::Relaxation;
