//! `xᵀP⁻¹x ≤ t` is `[t, xᵀ; x, P] ⪰ 0`, by Schur's complement. It is the maximum of `νᵀx − ⟨Z, P⟩` over `Z ⪰ ννᵀ/4`.

use std::sync::Arc;

use nalgebra::DMatrix;

use super::{Atom, Conjugator, Domain, Homogeneity, each, scalar, symmetric_blocks, symmetric_part, unfit};
use crate::model::expr::Shape;
use crate::model::expr::functions::trace;
use crate::model::{Expr, Problem, Relation, ToExpr};

/// An eigenvalue below this share of the largest is zero. So is a part of `x` along it whose square is below this share of `‖x‖²`.
const NEGLIGIBLE: f64 = 1e-14;

/// `xᵀP⁻¹x`, where the symmetric part of `P` is positive definite; for a matrix `x`, the trace of that. Convex.
///
/// If `P` is singular it has the pseudo-inverse, and `x` must lie in its range.
#[track_caller]
pub fn matrix_fraction(x: impl ToExpr, p: impl ToExpr) -> Expr {
    let (x, p) = (x.to_expr(), p.to_expr());
    let order = x.shape().0;
    match x.check().and(p.check()) {
        Ok(()) if p.shape() != (order, order) => {
            unfit("matrix_fraction", "a square matrix with as many rows as x")
        }
        _ => scalar(MatrixFraction, [x, p]),
    }
}

struct MatrixFraction;

/// `x` and `P⁻¹x`, unless they are outside the domain.
fn solved(operands: &[Arc<[f64]>]) -> Option<(DMatrix<f64>, DMatrix<f64>)> {
    let p = symmetric_part(&operands[1])?;
    let x = DMatrix::from_column_slice(p.nrows(), operands[0].len() / p.nrows(), &operands[0]);
    if let Some(factor) = p.clone().cholesky() {
        let solution = factor.solve(&x);
        return Some((x, solution));
    }
    let eigen = p.symmetric_eigen();
    let (mut parts, noise) = (eigen.eigenvectors.tr_mul(&x), NEGLIGIBLE * eigen.eigenvalues.amax());
    for (mut part, &value) in parts.row_iter_mut().zip(&eigen.eigenvalues) {
        if value <= noise && (value < -noise || part.norm_squared() > NEGLIGIBLE * x.norm_squared()) {
            return None;
        }
        part *= if value > noise { value.recip() } else { 0.0 };
    }
    Some((x, eigen.eigenvectors * parts))
}

impl Atom for MatrixFraction {
    fn name(&self) -> &'static str {
        "matrix_fraction"
    }

    fn homogeneity(&self, operand: usize) -> Option<Homogeneity> {
        Some(Homogeneity::OF_FRACTION[operand])
    }

    fn is_nonnegative(&self, _: &[bool]) -> bool {
        true
    }

    fn value(&self, operands: &[Arc<[f64]>]) -> Vec<f64> {
        vec![solved(operands).map_or(f64::INFINITY, |(x, solution)| x.dot(&solution))]
    }

    fn derivatives(&self, operands: &[Arc<[f64]>]) -> Vec<Vec<f64>> {
        match solved(operands) {
            Some((_, z)) => vec![(2.0 * &z).data.into(), (-&z * z.transpose()).data.into()],
            None => operands.iter().map(|operand| each(operand, |_| f64::NAN)).collect(),
        }
    }

    fn domain(&self, operands: &[Expr]) -> Vec<Relation> {
        vec![Relation::semidefinite(&operands[1])]
    }

    fn conic_form(&self, problem: &mut Problem, operands: &[Expr]) -> Expr {
        let t = match operands[0].shape().1 {
            1 => problem.auxiliary(Shape::SCALAR),
            order => problem.symmetric(problem.auxiliary_name(), order).to_expr(),
        };
        problem.require(Relation::semidefinite(symmetric_blocks(&operands[1], &operands[0], &t)));
        trace(t)
    }

    fn conjugate(&self, operands: &[Expr], of: &mut Conjugator<'_>) {
        let (nu, count) = (of.slope(&operands[0], Domain::All), operands[0].shape().1);
        if operands[1].is_data() && of.weight.is_data() && count == 1 {
            of.conjugate.price = nu.quadratic_form(&operands[1]).scaled(0.25) / &of.weight;
            return;
        }
        let z = of.symmetric_slope(&-&operands[1]);
        let corner = of.weight.times(&Expr::identity(count));
        of.conjugate.constraints.push(Relation::semidefinite(symmetric_blocks(&z, &nu.scaled(0.5), &corner)));
    }
}
