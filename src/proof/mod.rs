//! Searches, by solving, for what proves an outcome or explains it.

mod certificate;
mod certify;
mod conflict;
mod members;
mod rank;
mod relaxation;
mod repair;
mod units;
mod zoom;

pub use certificate::Certificate;
pub use conflict::Conflict;
pub use members::{Limit, Member};
pub use relaxation::Relaxation;
