//! With `[U, X; Xᵀ, V] ⪰ 0`, the spectral norm is the least `t` for `U = V = tI`, and the nuclear norm the
//! least `(tr U + tr V)/2`. Each is the dual norm of the other.

use std::cmp::Ordering;
use std::sync::Arc;

use nalgebra::DMatrix;

use super::{Atom, Conjugator, Domain, Homogeneity, each, scalar, symmetric_blocks};
use crate::linalg::vector::all_finite;
use crate::model::expr::Shape;
use crate::model::expr::functions::{diagonal_matrix, trace};
use crate::model::{Expr, Problem, Relation, ToExpr};

/// The largest singular value of a matrix. Convex.
#[track_caller]
pub fn spectral_norm(x: impl ToExpr) -> Expr {
    let x = x.to_expr();
    scalar(SingularValues { shape: x.dimensions(), are_summed: false }, [x])
}

/// The sum of the singular values of a matrix. Convex.
#[track_caller]
pub fn nuclear_norm(x: impl ToExpr) -> Expr {
    let x = x.to_expr();
    scalar(SingularValues { shape: x.dimensions(), are_summed: true }, [x])
}

struct SingularValues {
    shape: Shape,
    are_summed: bool,
}

impl Atom for SingularValues {
    fn name(&self) -> &'static str {
        if self.are_summed { "nuclear_norm" } else { "spectral_norm" }
    }

    fn is_nonnegative(&self, _: &[bool]) -> bool {
        true
    }

    fn homogeneity(&self, _: usize) -> Option<Homogeneity> {
        Some(Homogeneity::OF_NORM)
    }

    fn value(&self, operands: &[Arc<[f64]>]) -> Vec<f64> {
        if !all_finite(&operands[0]) {
            return vec![f64::INFINITY];
        }
        let values =
            DMatrix::from_column_slice(self.shape.rows, self.shape.columns, &operands[0]).singular_values();
        vec![if self.are_summed { values.sum() } else { values.max() }]
    }

    fn derivatives(&self, operands: &[Arc<[f64]>]) -> Vec<Vec<f64>> {
        let matrix = all_finite(&operands[0])
            .then(|| DMatrix::from_column_slice(self.shape.rows, self.shape.columns, &operands[0]));
        let slopes = matrix.and_then(|matrix| {
            let mut svd = matrix.svd(true, true);
            svd.singular_values
                .iter_mut()
                .enumerate()
                .for_each(|(k, value)| *value = f64::from(self.are_summed || k == 0));
            svd.recompose().ok()
        });
        vec![slopes.map_or_else(|| each(&operands[0], |_| f64::NAN), |slopes| slopes.data.into())]
    }

    fn conic_form(&self, problem: &mut Problem, operands: &[Expr]) -> Expr {
        let t = (!self.are_summed).then(|| problem.auxiliary(Shape::SCALAR));
        let [u, v] = [self.shape.rows, self.shape.columns].map(|n| match &t {
            Some(t) => diagonal_matrix(t.broadcast(Shape::vector(n))),
            None => problem.symmetric(problem.auxiliary_name(), n).to_expr(),
        });
        problem.require(Relation::semidefinite(symmetric_blocks(&u, &operands[0], &v)));
        t.unwrap_or_else(|| 0.5 * (trace(u) + trace(v)))
    }

    fn conjugate(&self, operands: &[Expr], of: &mut Conjugator<'_>) {
        let nu = of.slope(&operands[0], Domain::All);
        let size = if self.are_summed { spectral_norm(nu) } else { nuclear_norm(nu) };
        of.gauge(size, Ordering::Less, of.weight.clone());
    }
}
