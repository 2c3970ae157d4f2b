//! The starting point: least-squares estimates, shifted inside as Mehrotra (1992) does.

use super::InteriorPoint;
use super::regularisation::Regularisation;
use super::sides::Sides;
use crate::cone::Space;
use crate::error::Result;
use crate::kkt::{Accuracy, Tangent};
use crate::linalg::vector::{add_scaled, dot, norm_inf};

/// The estimates are rough, so their system is regularised enough to be safe unrefined.
const REGULARISATION: f64 = 1e-6;

/// A side this many times further than the point's own size is probably a stand-in for infinity.
/// It would swamp the averages, so it is left out of them and given a multiplier to match.
const FAR: f64 = 1e3;

/// The least shift, for estimates that already lie on the boundary.
const LEAST_SHIFT: f64 = 1e-2;

/// The same with cones, whose steps are short unless they start well inside.
const LEAST_CONIC_SHIFT: f64 = 1.0;

/// The same with matrices, whose eigenvalues far exceed their entries. Growing takes many more steps than shrinking.
const LEAST_MATRIX_SHIFT: f64 = 10.0;

/// The weight that holds a function's arguments at their start, against 1 for each limit.
const PINNED: f64 = 1e4;

/// The start is too small if so many steps in a row go less than this share of their way.
const MOST_BLOCKED: usize = 6;
const BLOCKED: f64 = 0.1;

/// With residuals below this, short steps have some other cause.
const NEARLY_FEASIBLE: f64 = 1e-6;

/// Without an optimum every start is too small, so there are only so many more.
const MOST_STARTS: usize = 3;

impl InteriorPoint<'_> {
    /// Returns whether a start was found.
    pub(super) fn start(&mut self) -> Result<bool> {
        let (qp, sides, newton) = (self.qp, &self.sides, &mut self.newton);
        if newton.kkt.alarm.has_rung() {
            return Ok(false);
        }
        newton.scale_at_centre(sides);
        newton
            .kkt
            .blocks
            .tangents
            .iter_mut()
            .for_each(|tangent| *tangent = Tangent::flat(tangent.term, qp.columns()));
        newton.weigh(sides, Regularisation::new(REGULARISATION));
        qp.smooth.iter().flat_map(|term| term.columns.clone()).for_each(|j| newton.kkt.diagonal[j] += PINNED);
        if newton.kkt.factor().is_err() {
            return Ok(false);
        }
        self.estimate_point()?;
        self.estimate_multipliers();
        if self.newton.kkt.alarm.has_rung() {
            return Ok(false);
        }

        let (sides, point, v) = (&self.sides, &mut self.point, &self.residuals.activities);
        let distances = &mut self.change;
        sides.write_distances(distances, v);
        point.s.copy_from_slice(distances);
        shift_inside(sides, &mut point.s, &mut point.z, FAR * (1.0 + norm_inf(v)));
        // A domain's limits get their true slacks, and so are never crossed.
        let mut is_argument = vec![false; v.len()];
        qp.smooth.iter().for_each(|term| is_argument[term.columns.clone()].fill(true));
        sides.iter().enumerate().filter(|(_, (index, _))| is_argument[*index]).for_each(|(k, _)| {
            (point.s[k], point.z[k]) = (distances[k], point.z[k] * point.s[k] / distances[k]);
        });
        Ok(true)
    }

    /// Whether the start has proved far smaller than the solution. The iterate then grows by only a little in each step.
    pub(super) fn is_cramped(&mut self, (primal, dual): (f64, f64)) -> bool {
        let is_blocked = primal.max(dual) < BLOCKED && self.optimality.residual() > NEARLY_FEASIBLE;
        self.blocked_steps = if is_blocked { self.blocked_steps + 1 } else { 0 };
        self.blocked_steps == MOST_BLOCKED
            && self.later_starts < MOST_STARTS
            && self.embedding.is_none()
            && self.sides.smooth.is_empty()
    }

    /// Takes the end of a full step for its estimates (Gertz, Nocedal and Sartenaer, 2004).
    pub(super) fn start_further_out(&mut self) {
        let (point, v) = (&mut self.point, &mut self.residuals.activities);
        point.add_scaled(1.0, &self.direction);
        self.qp.write_activities(v, &point.xy[..self.qp.columns()]);
        shift_inside(&self.sides, &mut point.s, &mut point.z, FAR * (1.0 + norm_inf(v)));
        (self.has_stepped, self.blocked_steps, self.later_starts) = (false, 0, self.later_starts + 1);
    }

    /// Keeps each limited entry near the value closest to zero that its limits allow, and fills in the activities.
    fn estimate_point(&mut self) -> Result<()> {
        let (qp, newton, x, v) =
            (self.qp, &mut self.newton, &mut self.point.xy, &mut self.residuals.activities);
        let n = qp.columns();
        newton.rhs.iter_mut().enumerate().for_each(|(k, rhs)| *rhs = qp.clip(k, 0.0));
        v[n..].fill(0.0);
        for term in &qp.smooth {
            term.write_start(&mut newton.rhs);
            v[n + term.row] = term.value(&newton.rhs[term.columns.clone()])?;
            newton.rhs[n + term.row] -= v[n + term.row];
        }
        (0..n).for_each(|j| newton.rhs[j] *= newton.kkt.diagonal[j]);
        newton.kkt.solve(&newton.rhs, x, Accuracy::UNCHECKED);
        qp.smooth.iter().for_each(|term| term.write_start(x));
        v[..n].copy_from_slice(&x[..n]);
        qp.matrix.add_product(&mut v[n..], &x[..n]);
        Ok(())
    }

    /// The smallest multipliers that balance the gradient of the quadratic part.
    fn estimate_multipliers(&mut self) {
        let (qp, newton, point, y) = (self.qp, &mut self.newton, &mut self.point, &mut self.direction.xy);
        let n = qp.columns();
        newton.rhs.fill(0.0);
        newton.rhs[..n].copy_from_slice(&qp.linear);
        qp.hessian.add_product(&mut newton.rhs[..n], &point.xy[..n]);
        newton.rhs.iter_mut().for_each(|rhs| *rhs = -*rhs);
        newton.kkt.solve(&newton.rhs, y, Accuracy::UNCHECKED);
        point.xy[n..].copy_from_slice(&y[n..]);
        (0..n).for_each(|j| y[j] *= newton.kkt.diagonal[j]);
        self.sides.iter().enumerate().for_each(|(side, (k, sign))| point.z[side] = -sign * y[k]);
    }
}

/// Moves every slack and multiplier inside, along the centre of its cone, and then makes their
/// products of like size.
fn shift_inside(sides: &Sides, s: &mut [f64], z: &mut [f64], horizon: f64) {
    let mut centre: Vec<f64> = s[..sides.scalars].iter().map(|&s| f64::from(s <= horizon)).collect();
    let near: Vec<usize> = (0..s.len()).filter(|&k| centre.get(k) != Some(&0.0)).collect();
    centre.extend(sides.cones.iter().flat_map(|(cone, _)| (0..cone.dimension()).map(|k| cone.centre(k))));
    for (space, values) in [(Space::Primal, &mut *s), (Space::Dual, &mut *z)] {
        let of_scalars = near.iter().take_while(|&&k| k < sides.scalars).map(|&k| -values[k]);
        let least = match sides.cones[..] {
            [] => LEAST_SHIFT,
            _ if sides.has_matrix => LEAST_MATRIX_SHIFT,
            _ => LEAST_CONIC_SHIFT,
        };
        let (mut miss, mut moved) = (of_scalars.fold(least / 1.5, f64::max), Vec::new());
        // Most cones are inside once they have moved as far as another needs, which is quick to see.
        for (cone, span) in &sides.cones {
            values[span.clone()].clone_into(&mut moved);
            add_scaled(&mut moved, miss, &centre[span.clone()]);
            miss += cone.miss(space, &moved);
        }
        add_scaled(values, least.max(1.5 * miss), &centre);
    }
    let products: f64 = near.iter().map(|&k| s[k] * z[k]).sum();
    let (s_total, z_total) = (dot(s, &centre), dot(z, &centre));
    let mean = if near.is_empty() { 1.0 } else { products / dot(&centre, &centre) };
    if !near.is_empty() {
        add_scaled(s, 0.5 * products / z_total, &centre);
        add_scaled(z, 0.5 * products / s_total, &centre);
    }
    (0..sides.scalars).filter(|&k| centre[k] == 0.0).for_each(|k| z[k] = mean / s[k]);
    // The scaling of a cone that is not symmetric is good only near the central path.
    let mu = dot(s, z) / sides.degree as f64;
    for (cone, span) in sides.cones.iter().filter(|(cone, _)| !cone.is_symmetric()) {
        cone.write_partner(&mut z[span.clone()], &s[span.clone()], mu);
    }
}
