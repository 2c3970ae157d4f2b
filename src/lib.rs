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

mod ascent;
mod check;
mod compile;
mod cone;
pub mod conflict;
pub mod decomposition;
mod dispatch;
mod duality;
mod enclosure;
mod error;
pub mod format;
mod function;
mod geometric;
mod interval;
pub mod kernel;
mod kkt;
mod lagrangian;
mod linalg;
mod method;
mod model;
#[cfg(feature = "plot")]
pub mod plot;
mod presolve;
mod program;
mod proof;
mod sensitivity;
mod simplex;
mod solve;
mod solver;
mod status;
pub mod svm;
mod verify;

pub use ascent::{AscentRun, Bracket, DualAscent, StepRule};
pub use duality::{Dual, SemidefiniteBound};
pub use enclosure::{Certificate, Unproved};
pub use error::{Error, ModelFault, Place, Result};
pub use function::{Real, Traced};
pub use geometric::{Geometric, GeometricSolution};
pub use lagrangian::{DualValue, Lagrangian};
pub use model::atom::Function;
pub use model::expr::EntryIndex;
pub use model::{
    Constraint, Expr, Family, FamilyKey, FeatureVector, Multipliers, Parameter, Point, Problem, Relation,
    Sense, Sign, ToExpr, Value, Variable,
};
pub use sensitivity::Kink;
pub use simplex::{Basis, BasisStatus, DataRange};
pub use solve::{
    Cotangent, Derivative, Gradient, Infeasibility, Outcome, Ranges, Reply, Solution, Solver, Stopped,
    Tangent, Unboundedness, Variation,
};
pub use solver::{Batch, Settings, Statistics, Through};
pub use status::{Algorithm, Caveat, Method, Status};
pub use verify::{Claim, ClaimKind, Miss, Slater, Verification};
pub use {nalgebra, nalgebra_sparse};

/// The functions that expressions are written with. `docs/atoms.md` has their curvatures, and the rules of
/// disciplined convex programming (DCP) that compose them.
pub mod atom {
    pub use crate::model::atom::{
        Lines, abs, each_column, each_row, entropy, exp, geo_mean, hinge, huber, inv_pos, kl_div, lambda_max,
        lambda_min, log, log_det, log_sum_exp, logistic, matrix_fraction, max, maximum, min, minimum, norm,
        norm_1, norm_inf, norm_p, nuclear_norm, pos, power, quad_over_lin, rel_entropy, spectral_norm, sqrt,
        sum_largest, weighted_geo_mean,
    };
    pub use crate::model::expr::functions::{
        column_sums, constant, cumulative_sum, diagonal_matrix, differences, dot, hstack, quad_form,
        row_sums, square, stack, sum, sum_squares, times, trace, vstack,
    };
}

/// The numeric level: a conic program given as matrices, and its solver. Every [`Problem`] is compiled to such a program.
///
/// ```
/// use karush::Settings;
/// use karush::conic::{Cone, Program, Solver};
/// use karush::nalgebra_sparse::CscMatrix;
/// use karush::nalgebra::{self, dmatrix};
///
/// // Minimise −x − y subject to x ≤ limit and ‖(x, y)‖ ≤ 5.
/// let in_cone = CscMatrix::from(&dmatrix![0.0, 0.0; 1.0, 0.0; 0.0, 1.0]);
/// let program = |limit: f64| {
///     Program::new(&[-1.0, -1.0])?
///         .with_rows(&CscMatrix::from(&dmatrix![1.0, 0.0]), &[f64::NEG_INFINITY], &[limit])?
///         .with_cones(&in_cone, &[5.0, 0.0, 0.0], &[Cone::SecondOrder(3)])
/// };
/// let mut solver = Solver::new(program(3.0)?, &Settings::new())?;
/// assert!((solver.solve()?.optimal()?.objective() + 7.0).abs() < 1e-6);
/// solver.update(program(0.0)?)?;
/// assert!((solver.solve()?.optimal()?.x()[1] - 5.0).abs() < 1e-6);
/// # Ok::<(), karush::Error>(())
/// ```
pub mod conic {
    pub use crate::cone::Cone;
    pub use crate::program::Program;
    pub use crate::simplex::Ranges;
    pub use crate::solver::{Derivative, Outcome, Perturbation, Solution, Solver, Variation};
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
#[doc = include_str!("../docs/tour.md")]
#[doc = include_str!("../docs/modelling.md")]
#[doc = include_str!("../docs/atoms.md")]
#[doc = include_str!("../docs/functions.md")]
#[doc = include_str!("../docs/duality.md")]
#[doc = include_str!("../docs/methods.md")]
#[doc = include_str!("../docs/conic.md")]
#[doc = include_str!("../docs/decomposition.md")]
#[doc = include_str!("../docs/sensitivity.md")]
#[doc = include_str!("../docs/migrating.md")]
#[doc = include_str!("../docs/proofs.md")]
#[doc = include_str!("../docs/svm.md")]
#[doc = include_str!("../docs/verifying.md")]
#[cfg_attr(feature = "plot", doc = include_str!("../docs/pictures.md"))]
struct Manual;
