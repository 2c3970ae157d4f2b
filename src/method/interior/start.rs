//! The starting point: least-squares estimates, shifted inside as Mehrotra (1992) does.

use super::regularisation::Regularisation;
use super::sides::Sides;
use super::{Breakdown, InteriorPoint};
use crate::cone::Space;
use crate::linalg::vector::{add_scaled, dot, norm_inf};
use crate::method::kkt::Accuracy;

/// The estimates are rough, so their system is regularised enough to be safe and hardly refined.
const REGULARISATION: f64 = 1e-6;
const ROUGH: Accuracy = Accuracy { columns: 1e-3, rows: 1e-3 };

/// A side this many times further than the point's own size is probably a stand-in for infinity.
/// It would swamp the averages, so it is left out of them and given a multiplier to match.
const FAR: f64 = 1e3;

/// The least shift, for estimates that already lie on the boundary.
const LEAST_SHIFT: f64 = 1e-2;

/// The same with cones, whose steps are short unless they start well inside.
const LEAST_CONIC_SHIFT: f64 = 1.0;

/// The same with matrices, whose eigenvalues far exceed their entries. Growing takes many more steps than shrinking.
const LEAST_MATRIX_SHIFT: f64 = 10.0;

impl InteriorPoint<'_> {
    pub(super) fn start(&mut self) -> Result<(), Breakdown> {
        let (qp, sides, newton, point) = (self.qp, &self.sides, &mut self.newton, &mut self.point);
        let n = qp.columns();
        newton.weights.fill(1.0);
        for (block, (cone, _)) in newton.kkt.blocks.list.iter_mut().zip(&sides.cones) {
            let centre: Vec<f64> = (0..cone.dimension()).map(|k| cone.centre(k)).collect();
            block.update(&centre, &centre);
        }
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

        shift_inside(sides, &mut point.s, &mut point.z, horizon);
        Ok(())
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
        let misses =
            of_scalars.chain(sides.cones.iter().map(|(cone, span)| cone.miss(space, &values[span.clone()])));
        let least = match sides.cones[..] {
            [] => LEAST_SHIFT,
            _ if sides.has_matrix() => LEAST_MATRIX_SHIFT,
            _ => LEAST_CONIC_SHIFT,
        };
        add_scaled(values, misses.fold(least, |shift, miss| shift.max(1.5 * miss)), &centre);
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
