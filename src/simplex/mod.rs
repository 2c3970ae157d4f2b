//! The vertices of a linear program: crossover from an interior solution, the simplex method, and ranging.
//!
//! Each row gets a variable for its activity, so the constraints are `[A −I]v = 0` and limits on `v`. A basis is as many
//! independent columns of that matrix as it has rows. The reduced costs `d = c − [A −I]ᵀπ` are minus the program's multipliers.
//!
//! Everything here works on the program as it was stated, so a basis is one of the user's own rows and columns. Like the
//! methods, it decides no status.

mod basis;
mod cold;
mod crossover;
mod dual;
mod form;
mod limits;
mod lu;
mod pricing;
mod primal;
mod ranging;
mod ratio;
mod state;
mod tableau;

pub use basis::{Basis, BasisStatus};
pub(crate) use limits::{Halt, Limits, TOLERANCES, pass};
pub use ranging::{DataRange, Ranges};
pub(crate) use state::Simplex;
