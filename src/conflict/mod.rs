//! Why a problem is infeasible, and what would mend it: see [`Problem::conflict`](crate::Problem::conflict) and
//! [`Problem::remedy`](crate::Problem::remedy).
//!
//! Both rest on solves, and so hold to a tolerance. Neither is a proof.

mod irreducible;
mod members;
mod remedy;
mod trials;

pub use irreducible::Conflict;
pub use members::{Limit, Member};
pub use remedy::{Change, Remedy};
