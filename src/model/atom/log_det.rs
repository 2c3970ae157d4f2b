//! `log det X ≥ Σ log Lᵢᵢ` whenever `[X, L; Lᵀ, diag L] ⪰ 0` for a lower triangular `L`, and equality
//! is attained (Ben-Tal and Nemirovski). `−log det X` is the maximum of `log det Z + n − ⟨Z, X⟩`.

use std::sync::Arc;

use super::perspective::{Homogenised, perspective};
use super::{
    Atom, Conjugator, Curvature, each, log, of_square_matrix, rel_entropy, symmetric_blocks, symmetric_part,
};
use crate::model::expr::functions::diagonal_matrix;
use crate::model::expr::{Selection, Shape};
use crate::model::{Expr, Problem, Relation, ToExpr};

/// The logarithm of the determinant of the symmetric part of a square matrix, where that is positive
/// definite. Concave.
#[track_caller]
pub fn log_det(x: impl ToExpr) -> Expr {
    of_square_matrix(LogDet, x.to_expr())
}

#[derive(Clone, Copy)]
struct LogDet;

impl Atom for LogDet {
    fn name(&self) -> &'static str {
        "log_det"
    }

    fn curvature(&self) -> Curvature {
        Curvature::Concave
    }

    fn value(&self, operands: &[Arc<[f64]>]) -> Vec<f64> {
        let factor = symmetric_part(&operands[0]).and_then(|matrix| matrix.cholesky());
        vec![factor.map_or(f64::NEG_INFINITY, |factor| factor.ln_determinant())]
    }

    fn derivatives(&self, operands: &[Arc<[f64]>]) -> Vec<Vec<f64>> {
        let factor = symmetric_part(&operands[0]).and_then(|matrix| matrix.cholesky());
        vec![factor.map_or_else(|| each(&operands[0], |_| f64::NAN), |factor| factor.inverse().data.into())]
    }

    fn domain(&self, operands: &[Expr]) -> Vec<Relation> {
        vec![Relation::semidefinite(&operands[0])]
    }

    fn conic_form(&self, problem: &mut Problem, operands: &[Expr]) -> Expr {
        log(pivots(problem, &operands[0])).summed()
    }

    fn conjugate(&self, operands: &[Expr], of: &mut Conjugator<'_>) {
        let (z, order) = (of.symmetric_slope(&-&operands[0]), operands[0].shape().0);
        of.conjugate.price = -perspective(Self, &z, &of.weight) - of.weight.scaled(order as f64);
        (of.conjugate.argument, of.conjugate.divisor) =
            (Some(-of.weight.times(&Expr::identity(order))), Some(z));
    }
}

impl Homogenised for LogDet {
    const NAME_OF_PERSPECTIVE: &'static str = "log_det_perspective";

    fn of(self, x: Expr) -> Expr {
        log_det(x)
    }

    fn conic_form_over(self, problem: &mut Problem, x: &Expr, y: &Expr) -> Expr {
        -rel_entropy(y, pivots(problem, x)).summed()
    }
}

/// The diagonal of `L`.
fn pivots(problem: &mut Problem, x: &Expr) -> Expr {
    let n = x.shape().0;
    let triangle =
        problem.auxiliary(Shape::vector(n * (n + 1) / 2)).scattered(Selection::Triangle(n), x.dimensions());
    let pivots = triangle.diagonal();
    problem.require(Relation::semidefinite(symmetric_blocks(x, &triangle, &diagonal_matrix(&pivots))));
    pivots
}
