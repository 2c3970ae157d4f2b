//! Convex optimization built on Lagrangian duality: write the primal; get the dual and the solution.
//!
//! State a [`Problem`], and then take its [`Lagrangian`], derive its [`Dual`], or
//! [solve](Problem::solve) it to an [`Outcome`] that was checked on your own data.
//!
//! ```
//! use karush::prelude::*;
//!
//! let mut problem = Problem::new();
//! let x = problem.vector("x", 3);
//! problem.minimize(0.5 * dot([1.0, 2.0, 3.0], square(x)));
//! let budget = problem.constrain("μ", constraint!(sum(x) == 11.0));
//! println!("{}{}", problem.lagrangian()?, problem.dual()?);
//!
//! let solution = problem.solve()?.optimal()?;
//! assert!((solution.value(x)? - DVector::from(vec![6.0, 3.0, 2.0])).norm() < 1e-6);
//! assert!((solution.multiplier_scalar(budget)? + 6.0).abs() < 1e-6);
//! # Ok::<(), karush::Error>(())
//! ```
//!
//! [`kernel`] and [`svm`] hold kernels and the classifiers built on them, and [`format`](mod@format)
//! reads and writes files. [`conflict`] says why a problem is infeasible. With the feature of that name, `plot` draws pictures.

mod check;
mod cone;
pub mod conflict;
mod duality;
mod enclosure;
mod error;
pub mod format;
mod function;
mod interval;
pub mod kernel;
mod linalg;
mod method;
mod model;
#[cfg(feature = "plot")]
pub mod plot;
mod program;
mod proof;
mod solve;
mod status;
pub mod svm;

pub use duality::{Dual, Lagrangian, SemidefiniteBound};
pub use enclosure::{Certificate, Unproved};
pub use error::{Error, ModelFault, Place, Result};
pub use function::{Real, Traced};
pub use model::atom::Function;
pub use model::expr::EntryIndex;
pub use model::{
    Constraint, Expr, Family, FamilyKey, FeatureVector, Multipliers, Parameter, Point, Problem, Relation,
    Sense, Sign, ToExpr, Value, Variable,
};
pub use solve::{
    AscentRun, Bracket, Claim, ClaimKind, DualAscent, DualValue, GapReport, Infeasibility, Method, Miss,
    Outcome, Reply, Settings, Slater, Solution, Solver, Statistics, StepRule, Stopped, Through,
    Unboundedness, Verification,
};
pub use status::{Caveat, Status};
pub use {nalgebra, nalgebra_sparse};

/// The functions that expressions are written with. `docs/atoms.md` has their curvatures, and the rules that compose them.
pub mod atom {
    pub use crate::model::atom::{
        abs, entropy, exp, geo_mean, hinge, huber, inv_pos, kl_div, lambda_max, lambda_min, log, log_det,
        log_sum_exp, logistic, max, maximum, min, minimum, norm, norm_1, norm_inf, norm_p, nuclear_norm, pos,
        power, quad_over_lin, rel_entropy, spectral_norm, sqrt, sum_largest, weighted_geo_mean,
    };
    pub use crate::model::expr::functions::{
        column_sums, constant, cumulative_sum, diagonal_matrix, differences, dot, hstack, quad_form,
        row_sums, square, stack, sum, sum_squares, times, trace, vstack,
    };
}

/// What most programs need: `use karush::prelude::*;`.
pub mod prelude {
    #[doc(no_inline)]
    pub use nalgebra::{DMatrix, DVector};

    #[doc(no_inline)]
    pub use crate::atom::*;
    #[doc(no_inline)]
    pub use crate::kernel::{Dataset, Kernel, Linear, Polynomial, Rbf, Sample};
    #[doc(no_inline)]
    pub use crate::{
        Constraint, DualValue, Expr, Family, FeatureVector, Function, Method, Multipliers, Outcome,
        Parameter, Point, Problem, Real, Relation, Settings, Sign, Slater, Solution, Solver, Status,
        StepRule, Through, ToExpr, Variable, constraint, exprs,
    };
}

/// Runs the manual's examples as tests.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/modelling.md")]
#[doc = include_str!("../docs/atoms.md")]
#[doc = include_str!("../docs/functions.md")]
#[doc = include_str!("../docs/duality.md")]
#[doc = include_str!("../docs/methods.md")]
#[doc = include_str!("../docs/migrating.md")]
#[doc = include_str!("../docs/proofs.md")]
#[doc = include_str!("../docs/svm.md")]
#[doc = include_str!("../docs/verifying.md")]
#[cfg_attr(feature = "plot", doc = include_str!("../docs/pictures.md"))]
struct Manual;
