//! Ends a step where the gap is zero, instead of carrying it past.
//!
//! Where the optimum of a semidefinite program is not attained, the iterate is huge, and residuals far inside the
//! tolerance still weigh on the gap. The target allows for them, but the error of a solve makes each step miss by more than
//! the tolerance, to either side, for dozens of steps. With a linear objective the gap is linear along the direction that
//! was really found, so the miss is known beforehand. The checker bounds what the residuals may hide, as for any point.

use super::InteriorPoint;
use crate::linalg::vector::dot;

/// A gap within this share of the tolerance needs no care, even in the checker's units.
const CLOSED: f64 = 0.3;

impl InteriorPoint<'_> {
    /// Shortens the primal and dual steps alike, if they would change the sign of a gap that is all there is left to close.
    pub(super) fn landed(&self, (primal, dual): (f64, f64)) -> (f64, f64) {
        let (qp, progress) = (self.qp, &self.progress);
        let is_linear = qp.hessian.stored() == 0 && qp.smooth.is_empty();
        let is_feasible = progress.primal_residual.max(progress.dual_residual) <= self.tolerance;
        if !(is_linear && is_feasible && self.sides.has_matrix()) {
            return (primal, dual);
        }
        let (gap, reached) = (progress.signed_gap, progress.signed_gap + self.gap_change((primal, dual)));
        let closed = CLOSED * self.tolerance * (1.0 + progress.objective.abs());
        let crosses = gap * reached < 0.0 && gap.abs().min(reached.abs()) > closed;
        let share = if crosses { gap / (gap - reached) } else { 1.0 };
        (share * primal, share * dual)
    }

    /// What these steps add to the primal objective less the dual.
    fn gap_change(&self, (primal, dual): (f64, f64)) -> f64 {
        let (qp, sides, direction) = (self.qp, &self.sides, self.last_direction());
        let with_apex = (qp.columns()..qp.lower.len()).filter(|&k| qp.lower[k] == qp.upper[k]);
        let of_apexes: f64 = with_apex.map(|k| direction.y[k] * qp.lower[k]).sum();
        let scalars = sides.iter().zip(&sides.limit[..sides.scalars]).zip(&self.direction.z);
        let of_scalars: f64 = scalars.map(|(((_, sign), limit), dz)| sign * dz * limit).sum();
        primal * dot(&direction.x, &qp.linear) + dual * (of_apexes - of_scalars)
    }
}

#[cfg(test)]
mod tests {
    use faer::Mat;

    use super::super::{Aim, Strategy};
    use super::*;
    use crate::cone::Cone;
    use crate::linalg::{Sparse, Symmetric, Threads};
    use crate::program::Qp;

    #[test]
    fn a_step_across_the_gap_ends_where_it_is_zero() {
        // Three bounded columns, a matrix inequality, a range and an equality.
        let matrix = Sparse::from_dense(Mat::from_fn(5, 3, |i, j| ((i * j + i + 1) as f64).sin()).as_ref());
        let qp = Qp {
            hessian: Symmetric::zeros(3),
            linear: vec![1.0, -2.0, 0.5],
            constant: 0.0,
            matrix,
            lower: vec![-3.0, -2.0, -4.0, -1.0, 0.5, -2.0, -1.0, 0.25],
            upper: vec![2.0, 5.0, 1.0, -1.0, 0.5, -2.0, 3.0, 0.25],
            cones: vec![(0, Cone::Semidefinite(2))],
            smooth: Vec::new(),
        };
        let mut method = InteriorPoint::new(&qp, 1e-8, Threads::All, Default::default()).unwrap();
        let mut progress = method.restart(Strategy::FIRST).unwrap().unwrap();
        while progress.primal_residual.max(progress.dual_residual) > 1e-8 {
            progress = method.step(Aim::Optimum).unwrap().unwrap();
        }
        assert!(progress.gap > 1e-7);
        assert_eq!(method.landed((-0.5, -0.25)), (-0.5, -0.25));
        let lengths = method.landed((50.0, 40.0));
        method.point.advance(3, lengths, &method.direction);
        assert!(lengths.0 < 50.0 && method.assess(0.0, false).unwrap().unwrap().gap < 1e-13);
    }
}
