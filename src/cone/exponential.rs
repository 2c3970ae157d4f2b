//! The exponential cone `y·exp(x/y) ≤ z`. Its dual is `u < 0`, `w > 0`, `ψ = v − u − u·log(−w/u) ≥ 0`.

use std::fmt;

use nalgebra::Matrix3;

use super::barrier::{Barrier, Point, climb};
use super::geometry::{Definition, DualMap, Maps, bisect};
use super::scaling::Space;

pub(super) struct Exponential;

/// `log(a/b)`, even if the ratio is out of range.
fn log_ratio(a: f64, b: f64) -> f64 {
    if (a / b).is_normal() { (a / b).ln() } else { a.ln() - b.ln() }
}

/// `log(z/y) − x/y`, which is positive in the interior.
fn margin(s: &Point) -> f64 {
    log_ratio(s.z, s.y) - s.x / s.y
}

impl fmt::Display for Exponential {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the exponential cone")
    }
}

impl Definition for Exponential {
    /// `(u − v, −u, w)`.
    fn dual_map(&self) -> Option<DualMap> {
        Some([vec![(0, 1.0), (1, -1.0)], vec![(0, -1.0)], vec![(2, 1.0)]])
    }

    fn balance(&self, s: &[f64], z: &[f64], maps: &mut dyn Maps) -> Vec<f64> {
        let level = maps.factor(s[2] / s[1], 0.5) * maps.factor(-z[0] / z[2], 0.5);
        maps.set(1, 0, 1, -level.ln());
        maps.set(1, 2, 2, level.recip());
        vec![level]
    }
}

impl Barrier for Exponential {
    fn central_point(&self) -> Point {
        Point::new(-1.051_383_943_750_229, 0.556_409_618_604_338_5, 1.258_967_886_464_460_2)
    }

    fn has_inside(&self, space: Space, p: &Point) -> bool {
        match space {
            Space::Primal => p.y > 0.0 && p.z > 0.0 && margin(p) > 0.0,
            Space::Dual => p.x < 0.0 && p.z > 0.0 && p.y - p.x - p.x * log_ratio(p.z, -p.x) > 0.0,
        }
    }

    /// The point is `a·(ρ, 1, e^ρ) + b·(1, 1 − ρ, −e^−ρ)`, on the two boundaries. Its first two entries give `a` and `b`,
    /// and its third then rises with `ρ` wherever both are positive (Friberg, 2023).
    fn nearest(&self, p: &Point) -> Point {
        /// Further than this, `e^ρ` is out of range.
        const REACH: f64 = 750.0;
        let (a_is_zero, b_is_zero) = ((1.0 - p.y / p.x).min(1e100), (p.x / p.y).max(-1e100));
        let (low, high) = match (p.x > 0.0, p.y > 0.0) {
            (false, false) => return Point::new(p.x, 0.0, p.z.max(0.0)),
            (true, false) => (a_is_zero, a_is_zero + REACH),
            (false, true) => (b_is_zero - REACH, b_is_zero),
            (true, true) => (a_is_zero.max(-REACH), b_is_zero.min(REACH)),
        };
        let parts = |rho: f64| {
            [(rho - 1.0) * p.x + p.y, p.x - rho * p.y].map(|part| part.max(0.0) / (rho * rho - rho + 1.0))
        };
        let rho = bisect(low, high, 100, |rho| {
            let [a, b] = parts(rho);
            (a.ln() + rho).exp() - (b.ln() - rho).exp() < p.z
        });
        let [a, b] = parts(rho);
        if rho > 0.0 {
            Point::new(a * rho, a, (p.z + b * (-rho).exp()).max(0.0))
        } else {
            a * Point::new(rho, 1.0, rho.exp())
        }
    }

    fn is_on_flat_face(&self, space: Space, p: &Point) -> Option<bool> {
        match space {
            Space::Primal => (p.y == 0.0).then_some(p.x <= 0.0 && p.z >= 0.0),
            Space::Dual => (p.x == 0.0).then_some(p.y >= 0.0 && p.z >= 0.0),
        }
    }

    fn outwards(&self, space: Space, p: &Point) -> Point {
        match space {
            Space::Primal => Point::new(p.x.abs(), 0.0, -p.z),
            Space::Dual => Point::new(0.0, -p.y.abs(), -p.z),
        }
    }

    fn loosened(&self, p: &Point, by: &Point) -> impl IntoIterator<Item = Point> {
        [p.y, p.y + by.y, (p.y - by.y).max(0.0)].map(|y| Point::new(p.x - by.x, y, p.z + by.z))
    }

    fn curvature(&self, s: &Point, z: &Point, t: &Point) -> f64 {
        if s.y > 0.0 {
            return (-z.x).max(0.0) / s.y * (t.x - s.x / s.y * t.y).powi(2);
        }
        // The flat face, or else one of its two edges.
        if s.z > 0.0 && z.x == 0.0 { 0.0 } else { f64::INFINITY }
    }

    fn log_weights(&self) -> Point {
        Point::new(1.0, 0.0, 1.0)
    }

    fn psi(&self, z: &Point) -> (f64, Point, Matrix3<f64>) {
        let (u, v, w, log) = (z.x, z.y, z.z, (-z.z / z.x).ln());
        let curvature = Matrix3::new(1.0 / u, 0.0, -1.0 / w, 0.0, 0.0, 0.0, -1.0 / w, 0.0, u / (w * w));
        (v - u - u * log, Point::new(-log, 1.0, -u / w), curvature)
    }

    fn psi_third(&self, z: &Point, a: &Point, b: &Point) -> Point {
        let (u, w) = (z.x, z.z);
        Point::new(
            a.z * b.z / (w * w) - a.x * b.x / (u * u),
            0.0,
            (a.x * b.z + a.z * b.x - 2.0 * u * a.z * b.z / w) / (w * w),
        )
    }

    /// With `t = −1/(uy)`, the three equations come down to `t + log(1 + t) = margin`.
    fn partner(&self, s: &Point) -> Point {
        let margin = margin(s);
        let t = climb(margin / 2.0, |t| (margin - t - t.ln_1p()) / (1.0 + 1.0 / (1.0 + t)));
        let (u, w) = (-1.0 / (t * s.y), (1.0 + 1.0 / t) / s.z);
        Point::new(u, 1.0 / s.y + u + u * (-w / u).ln(), w)
    }
}
