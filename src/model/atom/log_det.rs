//! `log det X ≥ Σ log Lᵢᵢ` whenever `[X, L; Lᵀ, diag L] ⪰ 0` for a lower triangular `L`, and equality
//! is attained (Ben-Tal and Nemirovski).

use std::sync::Arc;

use super::{Atom, Curvature, each, log, of_square_matrix, symmetric_blocks, symmetric_part};
use crate::model::expr::functions::diagonal_matrix;
use crate::model::expr::{Selection, Shape};
use crate::model::{Expr, Problem, Relation, ToExpr};

/// The logarithm of the determinant of the symmetric part of a square matrix, where that is positive
/// definite. Concave.
#[track_caller]
pub fn log_det(x: impl ToExpr) -> Expr {
    of_square_matrix(LogDet, x.to_expr())
}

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
        let (n, shape) = (operands[0].shape().0, operands[0].dimensions());
        let triangle =
            problem.auxiliary(Shape::vector(n * (n + 1) / 2)).scattered(Selection::Triangle(n), shape);
        let pivots = triangle.diagonal();
        problem.require(Relation::semidefinite(symmetric_blocks(
            &operands[0],
            &triangle,
            &diagonal_matrix(&pivots),
        )));
        log(pivots).summed()
    }
}
