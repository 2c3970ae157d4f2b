//! `λ_max(X) ≤ t` is `tI − X ⪰ 0`. It is the maximum of `⟨Z, X⟩` over `Z ⪰ 0` with `tr Z = 1`.

use std::cmp::Ordering;
use std::sync::Arc;

use nalgebra::DMatrix;

use super::{Atom, Conjugator, each, of_square_matrix, symmetric_part};
use crate::model::expr::Shape;
use crate::model::expr::functions::{diagonal_matrix, trace};
use crate::model::{Expr, Problem, Relation, ToExpr};

/// The largest eigenvalue of the symmetric part of a square matrix. Convex.
#[track_caller]
pub fn lambda_max(x: impl ToExpr) -> Expr {
    of_square_matrix(LargestEigenvalue, x.to_expr())
}

/// The least eigenvalue of the symmetric part of a square matrix. Concave.
#[track_caller]
pub fn lambda_min(x: impl ToExpr) -> Expr {
    -lambda_max(-x.to_expr())
}

struct LargestEigenvalue;

impl Atom for LargestEigenvalue {
    fn name(&self) -> &'static str {
        "lambda_max"
    }

    fn value(&self, operands: &[Arc<[f64]>]) -> Vec<f64> {
        vec![symmetric_part(&operands[0]).map_or(f64::NAN, |matrix| matrix.symmetric_eigenvalues().max())]
    }

    fn derivatives(&self, operands: &[Arc<[f64]>]) -> Vec<Vec<f64>> {
        let top = |matrix: DMatrix<f64>| {
            let eigen = matrix.symmetric_eigen();
            let v = eigen.eigenvectors.column(eigen.eigenvalues.imax());
            (v * v.transpose()).data.into()
        };
        vec![symmetric_part(&operands[0]).map_or_else(|| each(&operands[0], |_| f64::NAN), top)]
    }

    fn conic_form(&self, problem: &mut Problem, operands: &[Expr]) -> Expr {
        let (t, order) = (problem.auxiliary(Shape::SCALAR), operands[0].shape().0);
        problem.require(Relation::semidefinite(
            diagonal_matrix(t.broadcast(Shape::vector(order))) - &operands[0],
        ));
        t
    }

    fn conjugate(&self, operands: &[Expr], of: &mut Conjugator<'_>) {
        let z = of.symmetric_slope(&operands[0]);
        of.conjugate.constraints.push(Relation::semidefinite(&z));
        of.gauge(trace(z), Ordering::Equal, of.weight.clone());
    }
}
