//! Polishing: a step straight onto the face that the iterates are closing in on (Mehrotra and Ye, 1993).
//!
//! Each side is guessed to bind, and becomes an equality, or not to, and is left out. What remains is a linear system with
//! the Newton system's pattern. If the guess is right, its solution has no gap, and exact zeros.

use super::InteriorPoint;
use super::regularisation::Regularisation;
use super::state::{Iterate, Optimality, Residuals};
use crate::kkt::{ABSENT, Accuracy, FACE_REGULARISATION};
use crate::linalg::ZeroPivot;
use crate::linalg::vector::{dot, norm_inf};
use crate::program::Candidate;

/// Each round removes what the regularisation left of the last. One that does not shrink the error by this much is the last.
const MOST_ROUNDS: usize = 5;
const WORTHWHILE_GAIN: f64 = 10.0;

/// What counts as the error before the first round. A right guess leaves far less.
const HOPELESS: f64 = 1e-5;

/// An error, or an entry beside the largest, that is only rounding.
const NOISE: f64 = 1e-14;

/// Scaling makes entries about 1. One beyond this must not make noise of all the others.
const LARGEST_TYPICAL: f64 = 1e2;

/// A residual below this share of the largest plays no part in why that one stays.
const MINOR: f64 = 1e-3;

impl InteriorPoint<'_> {
    /// It takes a step to tell which sides bind.
    pub(super) fn can_polish(&self) -> bool {
        (self.has_stepped || self.sides.len() == 0) && self.sides.is_polyhedral()
    }

    /// Moves to the polished point. Whether or not there is one, [`Self::unpolish`] goes back.
    pub(super) fn polish(&mut self) -> Option<Optimality> {
        self.trial.copy_from(&self.point);
        self.has_stepped = false;
        // With only equalities, the last factorisation serves.
        if self.sides.len() > 0 {
            // In the last step a vanishing quantity fell by far more than its partner did (Tapia's indicator).
            self.guess_face(|[s, z], [ds, dz]| ds * z < dz * s).ok()?;
        }
        self.step_onto_face(HOPELESS, Self::settle)
    }

    /// Takes full steps with the present factors, and `settle`s the point after each, while the `error` falls.
    fn step_onto_face(&mut self, mut error: f64, settle: impl Fn(&mut Self)) -> Option<Optimality> {
        self.change.fill(0.0);
        self.residuals.update(self.qp, &self.sides, &self.point, &[]);
        let mut optimality = None;
        for _ in 0..MOST_ROUNDS {
            let state = (&self.sides, &self.point, &self.residuals);
            self.newton.solve(state, &self.change, Accuracy::UNCHECKED, &mut self.direction);
            self.point.advance(self.qp.columns(), (1.0, 1.0), &self.direction);
            settle(self);
            let reached = self.residuals.update(self.qp, &self.sides, &self.point, &[]);
            let before = std::mem::replace(&mut error, reached.residual());
            optimality = Some(reached);
            if error <= NOISE || WORTHWHILE_GAIN * error > before || error.is_nan() {
                break;
            }
        }
        optimality.filter(|optimality| optimality.gap.is_finite())
    }

    /// `binds` is given a side's `s` and `z`, and their last changes.
    fn guess_face(&mut self, binds: impl Fn([f64; 2], [f64; 2]) -> bool) -> Result<(), ZeroPivot> {
        for k in 0..self.sides.scalars {
            let (s, z) = (&mut self.point.s[k], &mut self.point.z[k]);
            let binds = binds([*s, *z], [self.direction.s[k], self.direction.z[k]]);
            self.newton.weights[k] = if binds { FACE_REGULARISATION.recip() } else { ABSENT };
            *(if binds { s } else { z }) = 0.0;
        }
        self.newton.factor_without_complementarity(&self.sides, Regularisation::new(FACE_REGULARISATION))
    }

    /// Moves to the point that has no residuals on the guessed face, if no cone and no sign stands in the way. A program without
    /// an interior has one nearby. One with nearly dependent rows or columns has none, or one that is far away. Whether or not
    /// there is one, [`Self::unpolish`] goes back.
    pub(super) fn remove_residuals(&mut self) -> Option<Optimality> {
        self.trial.copy_from(&self.point);
        self.newton.scale_at_centre(&self.sides);
        self.guess_face(|[s, z], _| s < z).ok()?;
        self.step_onto_face(f64::INFINITY, Self::measure_slacks)
    }

    /// Multipliers that weigh each violated limit by its residual, if that is not far below the largest.
    pub(super) fn violations(&self) -> Candidate {
        let Residuals { equations, sides, .. } = &self.residuals;
        let weights = Iterate { xy: equations.clone(), s: Vec::new(), z: sides.iter().map(|r| -r).collect() };
        let mut ray = Candidate::zero(self.qp);
        weights.net_multipliers(&self.sides, &mut ray.y);
        let most = norm_inf(&ray.y);
        ray.y.iter_mut().for_each(|y| *y = if y.abs() > MINOR * most { *y / most } else { 0.0 });
        ray
    }

    /// The iterate, with `x` carried on along the last step until the gap has closed. It may leave the cones by about as much as
    /// the iterate is inside them. That is far less than the tolerance where the least eigenvalues are all but lost to rounding.
    pub(super) fn extrapolated(&self) -> Option<Candidate> {
        let (qp, mut point) = (self.qp, Candidate::default());
        (self.has_stepped && qp.hessian.stored() == 0).then_some(())?;
        self.write_point(&mut point);
        let (mut step, mut gap) = (self.direction.xy[..qp.columns()].to_vec(), self.optimality.signed_gap);
        // A variable that reaches a bound stays there, and the others make up for it.
        for _ in 0..MOST_ROUNDS {
            let length = -gap / dot(&qp.linear, &step);
            for (j, (x, step)) in point.x.iter_mut().zip(&mut step).enumerate().filter(|_| length.is_normal())
            {
                let (old, target) = (*x, *x + length * *step);
                *x = qp.clip(j, target);
                gap += qp.linear[j] * (*x - old);
                *step *= f64::from(*x == target);
            }
        }
        Some(point)
    }

    /// The relative dual residual that rounding alone leaves, where huge multipliers cancel.
    pub(super) fn dual_rounding(&self) -> f64 {
        let y = &self.residuals.multipliers[self.qp.columns()..];
        let terms =
            (0..self.qp.columns()).map(|j| self.qp.matrix.column(j).map(|(i, a)| (a * y[i]).abs()).sum());
        2.0 * f64::EPSILON * terms.fold(0.0, f64::max) / self.residuals.dual.1
    }

    pub(super) fn unpolish(&mut self) {
        std::mem::swap(&mut self.point, &mut self.trial);
        self.residuals.update(self.qp, &self.sides, &self.point, &[]);
    }

    /// Makes complementarity and the signs exact. A wrong guess then shows in the residuals.
    fn settle(&mut self) {
        let (n, point) = (self.qp.columns(), &mut self.point);
        let noise = NOISE * norm_inf(&point.xy[..n]).min(LARGEST_TYPICAL);
        point.xy[..n].iter_mut().for_each(|x| *x = if x.abs() <= noise { 0.0 } else { *x });
        for (z, &weight) in point.z.iter_mut().zip(&self.newton.weights) {
            *z = if weight == ABSENT { 0.0 } else { z.max(0.0) };
        }
        for run in &self.sides.runs {
            let bounds = run.sides.clone().zip(run.entries.start..run.entries.end.min(n));
            bounds
                .filter(|&(k, _)| self.newton.weights[k] != ABSENT)
                .for_each(|(k, j)| point.xy[j] = self.sides.limit[k]);
        }
        self.measure_slacks();
        self.point.s.iter_mut().for_each(|s| *s = s.max(0.0));
    }

    /// Gives each side its true slack, or none if it is guessed to bind.
    fn measure_slacks(&mut self) {
        let (point, v) = (&mut self.point, &mut self.residuals.activities);
        self.qp.write_activities(v, &point.xy[..self.qp.columns()]);
        self.sides.write_distances(&mut point.s, v);
        let binding = point.s.iter_mut().zip(&self.newton.weights).filter(|side| *side.1 != ABSENT);
        binding.for_each(|side| *side.0 = 0.0);
    }
}
