//! The starting point: least-squares estimates, shifted inside as Mehrotra (1992) does.

use super::regularisation::Regularisation;
use super::{Breakdown, InteriorPoint};
use crate::linalg::vector::norm_inf;
use crate::method::kkt::Accuracy;

/// The estimates are rough, so their system is regularised enough to be safe and hardly refined.
const REGULARISATION: f64 = 1e-6;
const ROUGH: Accuracy = Accuracy { columns: 1e-3, rows: 1e-3 };

/// A side this many times further than the point's own size is probably a stand-in for infinity.
/// It would swamp the averages, so it is left out of them and given a multiplier to match.
const FAR: f64 = 1e3;

/// The least shift, for estimates that already lie on the boundary.
const LEAST_SHIFT: f64 = 1e-2;

impl InteriorPoint<'_> {
    pub(super) fn start(&mut self) -> Result<(), Breakdown> {
        let (qp, sides, newton, point) = (self.qp, &self.sides, &mut self.newton, &mut self.point);
        let n = qp.columns();
        newton.weights.fill(1.0);
        newton.factor(sides, Regularisation::new(REGULARISATION)).map_err(|_| Breakdown)?;

        // x keeps each limited entry near the value closest to zero that its limits allow.
        newton.rhs.iter_mut().enumerate().for_each(|(k, rhs)| *rhs = qp.clip(k, 0.0));
        (0..n).for_each(|j| newton.rhs[j] *= newton.kkt.diagonal[j]);
        newton.kkt.solve(&newton.rhs, &mut point.xy, ROUGH);
        let v = &mut self.residuals.activities;
        v[..n].copy_from_slice(&point.xy[..n]);
        v[n..].fill(0.0);
        qp.matrix.add_product(&mut v[n..], &point.xy[..n]);
        point.s.iter_mut().zip(sides.distances(v)).for_each(|(s, distance)| *s = distance);
        let horizon = FAR * (1.0 + norm_inf(v));

        // The multipliers are the smallest that balance the gradient there.
        newton.rhs.fill(0.0);
        newton.rhs[..n].copy_from_slice(&qp.linear);
        qp.hessian.add_product(&mut newton.rhs[..n], &point.xy[..n]);
        newton.rhs.iter_mut().for_each(|rhs| *rhs = -*rhs);
        let y = &mut self.direction.xy;
        newton.kkt.solve(&newton.rhs, y, ROUGH);
        point.xy[n..].copy_from_slice(&y[n..]);
        (0..n).for_each(|j| y[j] *= newton.kkt.diagonal[j]);
        point.z.iter_mut().zip(sides.iter()).for_each(|(z, (k, sign))| *z = -sign * y[k]);

        shift_inside(&mut point.s, &mut point.z, horizon);
        Ok(())
    }
}

/// Makes every slack and multiplier positive, and then their products of like size.
fn shift_inside(s: &mut [f64], z: &mut [f64], horizon: f64) {
    let near: Vec<usize> = (0..s.len()).filter(|&k| s[k] <= horizon).collect();
    let shift = |values: &[f64]| near.iter().fold(LEAST_SHIFT, |shift, &k| shift.max(-1.5 * values[k]));
    let (s_shift, z_shift) = (shift(s), shift(z));
    let (mut products, mut s_total, mut z_total) = (0.0, 0.0, 0.0);
    for &k in &near {
        let (s, z) = (s[k] + s_shift, z[k] + z_shift);
        (products, s_total, z_total) = (products + s * z, s_total + s, z_total + z);
    }
    let (s_shift, z_shift) = (s_shift + 0.5 * products / z_total, z_shift + 0.5 * products / s_total);
    let mean = if near.is_empty() { 1.0 } else { products / near.len() as f64 };
    for (s, z) in s.iter_mut().zip(z) {
        (*s, *z) = if *s <= horizon { (*s + s_shift, *z + z_shift) } else { (*s, mean / *s) };
    }
}
