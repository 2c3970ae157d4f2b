//! The system of the constraints that bind at a point, and the directions in which it is nearly singular.
//!
//! A regularised solve removes a residual, except for its share along such a direction. That share comes back divided by the
//! regularisation, so a second solve, on what the first has left, gives the direction itself. This is inverse iteration.

use super::{Accuracy, Kkt};
use crate::linalg::ZeroPivot;
use crate::linalg::vector::{dot, norm_inf};
use crate::program::Candidate;

/// It keeps a step short where the face has many points. The step is tiny, so this costs little accuracy.
pub(crate) const FACE_REGULARISATION: f64 = 1e-8;

/// A solve's relative error is the unit roundoff over the square of its regularisation. With this one, so many rounds of refinement
/// leave only rounding.
const FIRM_REGULARISATION: f64 = 1e-6;
const REFINEMENTS: usize = 3;

/// The weight that stands for none. Its square is still a normal number.
pub(crate) const ABSENT: f64 = 1e-40;

/// So little is left of a residual, in a scaled program, that not even a dependence to the last digit could make it matter.
const NEGLIGIBLE: f64 = 1e-20;

/// The residuals of the rows are cleared by moving the variables, and those of the columns by moving the multipliers.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Equations {
    Rows,
    Columns,
}

impl Equations {
    pub(crate) const BOTH: &[Self] = &[Self::Rows, Self::Columns];
}

/// A combination of those equations in which the unknowns all but cancel, with 1 for its largest entry. Its `residual` is positive.
pub(crate) struct NearRay {
    pub(crate) equations: Equations,
    /// One for each entry of `(x, Ax)`. Only the rows, or the columns, have any.
    pub(crate) weights: Vec<f64>,
    pub(crate) residual: f64,
}

impl Kkt<'_> {
    /// Factors the system in which these entries of `(x, Ax)` are held at a limit, and the cones keep their present scaling.
    pub(crate) fn factor_on_face(&mut self, binds: &[bool]) -> Result<(), ZeroPivot> {
        self.factor_regularised(binds, FACE_REGULARISATION)
    }

    fn factor_regularised(&mut self, binds: &[bool], regularisation: f64) -> Result<(), ZeroPivot> {
        let n = self.qp.columns();
        for (k, (entry, &binds)) in self.diagonal.iter_mut().zip(binds).enumerate() {
            let weight = if binds { regularisation.recip() } else { ABSENT };
            *entry = if k < n { regularisation + weight } else { -weight.recip() };
        }
        self.factor()
    }

    /// What binds, if the factors are those of a face. The rows of cones always count.
    pub(crate) fn face(&self) -> Vec<bool> {
        let (n, diagonal) = (self.qp.columns(), &self.diagonal[..self.qp.lower.len()]);
        let mut binds =
            Vec::from_iter(diagonal.iter().enumerate().map(|(k, entry)| (entry.abs() > 1.0) == (k < n)));
        self.qp.cone_spans().for_each(|(_, span)| binds[span].fill(true));
        binds
    }

    /// The near rays of that face, among the `wanted` equations, along which this point's residuals cannot be cleared.
    pub(crate) fn near_rays(&mut self, point: &Candidate, wanted: &[Equations]) -> Vec<NearRay> {
        let (qp, n, mut binds) = (self.qp, self.qp.columns(), self.face());
        let y = point.y.iter().zip(&binds).map(|(&y, &binds)| if binds { y } else { 0.0 }).collect();
        let mut on_face = Candidate { x: point.x.clone(), y };
        let mut rhs = qp.precise_gradient(&on_face, |j| !binds[j] && wanted.contains(&Equations::Columns));
        rhs.resize(binds.len(), 0.0);
        qp.cone_spans().for_each(|(_, span)| binds[span].fill(false));
        if wanted.contains(&Equations::Rows) {
            (0..n).filter(|&j| binds[j]).for_each(|j| on_face.x[j] = qp.nearer_limit(j, point.x[j]));
            let rows = qp.precise_activities(&on_face.x).into_iter().enumerate().skip(n);
            rows.filter(|row| binds[row.0])
                .for_each(|(k, v)| rhs[k] = v.above(qp.nearer_limit(k, v.value())));
        }
        rhs.iter_mut().for_each(|residual| *residual = -*residual);
        let mut first = rhs.clone();
        self.solve(&rhs, &mut first, Accuracy::UNCHECKED);

        let rays = wanted.iter().filter_map(|&equations| {
            let is_own = |k: usize| if equations == Equations::Rows { binds[k] } else { k < n && !binds[k] };
            let is_left =
                |k: usize| is_own(k) && (first[k] * self.diagonal[k].abs().min(1.0)).abs() > NEGLIGIBLE;
            (0..binds.len()).any(is_left).then_some(())?;
            // A bound that binds is a row which has been folded into its column.
            let is_bound = |k: usize| k < n && binds[k];
            let left =
                Vec::from_iter(first.iter().zip(&self.diagonal).enumerate().map(|(k, (step, entry))| {
                    f64::from(is_own(k)) * step * if is_bound(k) { -entry } else { *entry }
                }));
            let mut weights = left.clone();
            self.solve(&left, &mut weights, Accuracy::UNCHECKED);
            (0..binds.len()).filter(|&k| is_bound(k) || !is_own(k)).for_each(|k| weights[k] = 0.0);
            let size = norm_inf(&weights);
            weights.iter_mut().for_each(|weight| *weight /= size);
            let residual = dot(&rhs, &weights).abs();
            residual.is_finite().then_some(NearRay { equations, weights, residual })
        });
        rays.collect()
    }

    /// Clears the weights of a near ray of the rows of the solves' errors, which would make exactly dependent rows seem only nearly so.
    pub(crate) fn refine_weights(&mut self, u: &mut [f64]) -> Result<(), ZeroPivot> {
        let (qp, n, mut binds) = (self.qp, self.qp.columns(), self.face());
        self.factor_regularised(&binds, FIRM_REGULARISATION)?;
        // A cone's rows could cancel whatever is left in their columns.
        qp.cone_spans().for_each(|(_, span)| binds[span].fill(false));
        let (mut left, mut step) = (vec![0.0; u.len()], u.to_vec());
        for _ in 0..REFINEMENTS {
            (0..n).filter(|&j| !binds[j]).for_each(|j| left[j] = -qp.matrix.column_dot(j, &u[n..]));
            self.solve(&left, &mut step, Accuracy::UNCHECKED);
            (n..u.len()).filter(|&k| binds[k]).for_each(|k| u[k] += step[k]);
        }
        Ok(())
    }
}
