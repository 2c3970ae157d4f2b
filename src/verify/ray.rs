//! Judges a ray, and names the equations that it misses.

use super::confirm;
use super::point::Judge;
use super::report::{ClaimKind, Verification, every, ranked};
use super::signs::Signed;
use crate::error::{Error, Result};
use crate::linalg::vector::{compensated_sum, dot};
use crate::program::Program;
use crate::solver::Ray;

impl Judge<'_> {
    fn conic(&self) -> Result<&Program> {
        self.stated.as_ref().ok_or_else(|| Error::Unsupported {
            what: "verifying a ray of a problem with atoms or quadratic constraints".into(),
            advice: "state it with cones, as converting it to CBF does",
        })
    }

    pub(super) fn farkas_ray(&self, rows: &[f64], bounds: Option<&[f64]>) -> Result<Verification> {
        let (stated, model) = (self.conic()?, self.problem.model());
        let (qp, n) = (&stated.qp, stated.qp.columns());
        // The two weights of crossed bounds cancel, so net multipliers cannot show this ray.
        if let Some(k) = qp.first_crossed() {
            let margin = Some(qp.lower[k] - qp.upper[k]);
            return Ok(Verification { margin, ..Verification::new(ClaimKind::Infeasible, true, None) });
        }
        let mut signed = Signed::new(model, [&qp.lower, &qp.upper], rows, bounds);
        let (sign_error, y) = (signed.residual(0.0), &mut signed.multipliers);
        let mut residuals = Vec::from_iter((0..n).map(|j| qp.matrix.column_dot(j, &y[n..])));
        for (j, residual) in residuals.iter_mut().enumerate() {
            if bounds.is_none() {
                y[j] = qp.clip_multiplier(j, -*residual);
            }
            *residual += y[j];
        }
        let weighed = y.iter().enumerate().filter(|entry| *entry.1 != 0.0);
        let margin = compensated_sum(weighed.map(|(k, &y)| -y * qp.weighed_bound(k, y)));
        let is_verified =
            sign_error <= self.tolerance && confirm::ray(self.problem, stated, &Ray::Farkas(y.clone()))?;
        Ok(Verification {
            margin: Some(margin),
            dual_feasibility: ranked(model, &signed.faults, every),
            stationarity: ranked(model, &residuals, every),
            ..Verification::new(ClaimKind::Infeasible, is_verified, None)
        })
    }

    pub(super) fn improving_ray(&self, direction: &[f64]) -> Result<Verification> {
        let (stated, model) = (self.conic()?, self.problem.model());
        let (qp, squares, n) = (&stated.qp, &stated.squares, direction.len());
        let mut steps = [direction, &vec![0.0; qp.rows()]].concat();
        qp.matrix.add_product(&mut steps[n..], direction);
        let mut blocked =
            Vec::from_iter(steps.iter().enumerate().map(|(k, &step)| step - qp.clip_direction(k, step)));
        for (cone, span) in qp.cone_spans() {
            blocked[span.clone()].fill(cone.distance(&steps[span]));
        }
        let mut curvature = vec![0.0; n];
        qp.hessian.add_product(&mut curvature, direction);
        let of_squares = squares
            .weights
            .iter()
            .enumerate()
            .map(|(k, weight)| 2.0 * weight * squares.forms.column_dot(k, direction));
        squares.forms.add_product(&mut curvature, &Vec::from_iter(of_squares));
        let is_verified = confirm::ray(self.problem, stated, &Ray::Improving(direction.to_vec()))?;
        Ok(Verification {
            margin: Some(0.0 - dot(&qp.linear, direction)),
            primal_feasibility: ranked(model, &blocked, every),
            stationarity: ranked(model, &curvature, every),
            ..Verification::new(ClaimKind::Unbounded, is_verified, None)
        })
    }
}
