//! Searches, by solving, for the witnesses that [`enclosure`](crate::enclosure) turns into proofs.

mod certify;
mod rank;
mod repair;
mod ties;
mod units;
mod zoom;

pub(crate) use ties::tie_breakers;
