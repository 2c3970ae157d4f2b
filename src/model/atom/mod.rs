//! The nonlinear functions that models are written with. Each file holds one atom: its value, what
//! disciplined convex programming (DCP) needs to know of it, its derivatives, its conic form and
//! its conjugate.

mod abs;
mod conjugate;
mod eigenvalue;
mod exp;
mod function;
mod geometric_mean;
mod huber;
mod hypot;
mod largest;
mod log;
mod log_det;
mod log_sum_exp;
mod logistic;
mod matrix_fraction;
mod maximum;
mod norm;
mod perspective;
mod power;
mod quad_over_lin;
mod reciprocal;
mod relative_entropy;
mod scope;
mod singular_values;

use std::sync::Arc;

use nalgebra::DMatrix;

pub use abs::abs;
pub(crate) use conjugate::{Conjugate, Conjugator, Curve, Domain, Gauge, Piece, Ramp, Slope};
pub use eigenvalue::{lambda_max, lambda_min};
pub use exp::exp;
pub use function::Function;
pub use geometric_mean::{geo_mean, weighted_geo_mean};
pub use huber::huber;
pub(crate) use hypot::hypot;
pub use largest::{max, min, sum_largest};
pub use log::log;
pub use log_det::log_det;
pub use log_sum_exp::log_sum_exp;
pub(crate) use log_sum_exp::log_sum_exp_over;
pub use logistic::logistic;
pub use matrix_fraction::matrix_fraction;
pub use maximum::{hinge, maximum, minimum, pos};
pub use norm::{norm, norm_1, norm_inf, norm_p};
use power::squares_over;
pub use power::{inv_pos, power, sqrt};
pub use quad_over_lin::quad_over_lin;
pub(crate) use reciprocal::reciprocal;
pub use relative_entropy::{entropy, kl_div, rel_entropy};
pub(crate) use scope::Scope;
pub use scope::{Lines, each_column, each_row};
pub use singular_values::{nuclear_norm, spectral_norm};

use super::expr::functions::{hstack, vstack};
use super::expr::{Expr, Op, Shape};
use super::{Name, Problem, Relation, ToExpr};
use crate::error::ModelFault;
use crate::linalg::vector::all_finite;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Curvature {
    Convex,
    Concave,
}

/// How an atom moves as one of its operands grows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Monotonicity {
    Increasing,
    Decreasing,
    /// Increasing if the operand is nonnegative, and decreasing if it is nonpositive.
    SignDependent,
    Nonmonotonic,
}

/// `F(c·x) = cᵈ·F(x)` for `c > 0`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Homogeneity {
    pub(crate) degree: f64,
    /// `F(−x) = F(x)` too.
    pub(crate) is_even: bool,
}

impl Homogeneity {
    pub(crate) const OF_NORM: Self = Self { degree: 1.0, is_even: true };
    /// In the numerator and the denominator of `x²/y`.
    const OF_FRACTION: [Self; 2] =
        [Self { degree: 2.0, is_even: true }, Self { degree: -1.0, is_even: false }];
}

/// The atoms that other modules look for, to recognise a pattern or to give a hint.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum AtomKind {
    Exp,
    ExpPerspective,
    Log,
    /// The root of a sum of squares is a norm.
    SquareRoot,
    /// Any other power.
    Power(f64),
    Reciprocal,
    RelativeEntropy,
    EuclideanNorm,
}

pub(crate) trait Atom: Send + Sync {
    /// What it is called, as its function is.
    fn name(&self) -> &'static str;

    /// For a function of the user's, its name and an address that tells it from its namesakes.
    fn given_name(&self) -> Option<(&str, usize)> {
        None
    }

    /// The numbers that are printed after the operands.
    fn settings(&self) -> Vec<f64> {
        Vec::new()
    }

    fn kind(&self) -> Option<AtomKind> {
        None
    }

    /// Of an atom that is not entrywise.
    fn scope(&self) -> Scope {
        Scope::Whole
    }

    fn homogeneity(&self, _operand: usize) -> Option<Homogeneity> {
        None
    }

    /// The same function in plain arithmetic, if it is a perspective in its second operand.
    fn as_quotient(&self, _operands: &[Expr]) -> Option<Expr> {
        None
    }

    fn curvature(&self) -> Curvature {
        Curvature::Convex
    }

    fn monotonicity(&self, _operand: usize) -> Monotonicity {
        Monotonicity::Nonmonotonic
    }

    /// Whether it is never negative, given which of its operands are not.
    fn is_nonnegative(&self, _operands: &[bool]) -> bool {
        false
    }

    /// Outside its domain a convex atom is +∞ and a concave one −∞.
    fn value(&self, operands: &[Arc<[f64]>]) -> Vec<f64>;

    /// For each operand, the derivative by each of its entries: of the same entry of an entrywise atom, and of the
    /// one value that the entry goes into for any other. At a kink it is any subgradient.
    fn derivatives(&self, operands: &[Arc<[f64]>]) -> Vec<Vec<f64>>;

    /// States the atom, negated if it is concave, as the maximum of its tangents.
    fn conjugate(&self, operands: &[Expr], of: &mut Conjugator<'_>);

    /// That conjugate's term in numbers, if it is smooth.
    fn curve(&self, _operands: &[Expr]) -> Option<Curve> {
        None
    }

    /// The constraints on its operands. It is finite wherever they hold strictly, unless it is a user's function.
    fn domain(&self, _operands: &[Expr]) -> Vec<Relation> {
        Vec::new()
    }

    fn piece(&self) -> Option<Piece> {
        None
    }

    /// An expression that can take the atom's value and any worse one, but no better, given affine
    /// operands. It is affine, or made of simpler atoms. What else it needs is added to `problem`.
    fn conic_form(&self, problem: &mut Problem, operands: &[Expr]) -> Expr;
}

impl Curvature {
    /// 1 for convex and −1 for concave.
    pub(crate) fn sign(self) -> f64 {
        if self == Self::Convex { 1.0 } else { -1.0 }
    }
}

/// An atom applied to each entry, with its operands broadcast.
#[track_caller]
fn entrywise<const N: usize>(atom: impl Atom + 'static, operands: [Expr; N]) -> Expr {
    let (broadcast, shape) = Expr::broadcast_together(operands);
    Expr::node(Op::Atom(Arc::new(atom), broadcast.into()), shape)
}

/// An atom of all the entries, of which there must be one at least.
#[track_caller]
fn scalar<const N: usize>(atom: impl Atom + 'static, operands: [Expr; N]) -> Expr {
    if operands[0].len() == 0 {
        return unfit(atom.name(), "an operand with an entry");
    }
    Expr::node(Op::Atom(Arc::new(atom), operands.into()), Shape::SCALAR)
}

#[track_caller]
fn of_square_matrix(atom: impl Atom + 'static, x: Expr) -> Expr {
    if x.shape().0 == x.shape().1 { scalar(atom, [x]) } else { unfit(atom.name(), "a square matrix") }
}

/// `None` if an entry is not finite, on which a decomposition would never end.
fn symmetric_part(entries: &[f64]) -> Option<DMatrix<f64>> {
    let n = entries.len().isqrt();
    all_finite(entries)
        .then(|| DMatrix::from_fn(n, n, |i, j| entries[i + n * j].midpoint(entries[j + n * i])))
}

/// `[a, b; bᵀ, c]`.
fn symmetric_blocks(a: &Expr, b: &Expr, c: &Expr) -> Expr {
    vstack([hstack([a, b]), hstack([&b.transposed(), c])])
}

#[track_caller]
fn unfit(function: &'static str, needs: &'static str) -> Expr {
    Expr::fault(ModelFault::Argument { function, needs })
}

fn each(values: &[f64], function: impl Fn(f64) -> f64) -> Vec<f64> {
    values.iter().map(|&value| function(value)).collect()
}

/// What conic forms are built with. Users never see these variables and constraints.
impl Problem {
    pub(crate) fn auxiliary(&mut self, shape: Shape) -> Expr {
        self.add_variable::<f64>(Name::new(self.auxiliary_name()), shape).to_expr()
    }

    fn auxiliary_name(&self) -> String {
        format!("τ{}", self.model().variables.len())
    }

    pub(crate) fn require(&mut self, relation: Relation) {
        self.add_constraint(Name::new(format!("η{}", self.model().constraints.len())), relation);
    }
}
