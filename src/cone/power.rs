//! The power cone `x^α·y^β ≥ |z|`, with `β = 1 − α`. Its dual is `ψ = φ − w² ≥ 0`, where
//! `φ = (u/α)^2α·(v/β)^2β`; the barrier is Chares's (2009).

use std::fmt;

use nalgebra::Matrix3;

use super::barrier::{Barrier, Point, climb};
use super::geometry::{Definition, DualMap, Maps, bisect};
use super::scaling::Space;
use crate::error::{Error, Result};

pub(super) struct Power(pub(super) f64);

impl Power {
    fn mean(&self, x: f64, y: f64) -> f64 {
        // One power does for two, unless the ratio is out of range.
        if (x / y).is_normal() { y * (x / y).powf(self.0) } else { x.powf(self.0) * y.powf(1.0 - self.0) }
    }

    fn dual_mean(&self, z: &Point) -> f64 {
        self.mean(z.x / self.0, z.y / (1.0 - self.0))
    }

    /// The gradient of `log φ`, and `(1/u, 1/v, 0)`, by which it is differentiated again.
    fn log_slope(&self, z: &Point) -> (Point, Point) {
        let inverse = Point::new(1.0 / z.x, 1.0 / z.y, 0.0);
        (2.0 * inverse.component_mul(&Point::new(self.0, 1.0 - self.0, 0.0)), inverse)
    }
}

impl fmt::Display for Power {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the power cone of {}", self.0)
    }
}

impl Definition for Power {
    fn validate(&self, _: usize) -> Result<()> {
        match self.0 > 0.0 && self.0 < 1.0 {
            true => Ok(()),
            false => Err(Error::argument("the exponent of a power cone", "between 0 and 1", self.0)),
        }
    }

    /// `(u/α, v/β, w)`.
    fn dual_map(&self) -> Option<DualMap> {
        Some([vec![(0, self.0)], vec![(1, 1.0 - self.0)], vec![(2, 1.0)]])
    }

    fn balance(&self, s: &[f64], z: &[f64], maps: &mut dyn Maps) -> Vec<f64> {
        let tilt = maps.factor(s[1] / s[0], 0.5) * maps.factor(z[0] / z[1], 0.5);
        maps.set(1, 0, 0, tilt.powf(1.0 - self.0));
        maps.set(1, 1, 1, tilt.powf(-self.0));
        vec![tilt]
    }
}

impl Barrier for Power {
    fn central_point(&self) -> Point {
        Point::new((1.0 + self.0).sqrt(), (2.0 - self.0).sqrt(), 0.0)
    }

    fn has_inside(&self, space: Space, p: &Point) -> bool {
        p.x > 0.0
            && p.y > 0.0
            && p.z.abs() < if space == Space::Primal { self.mean(p.x, p.y) } else { self.dual_mean(p) }
    }

    /// Given the size `r` of its last entry, the other two follow; and they must have the mean `r` (Hien, 2015).
    fn nearest(&self, p: &Point) -> Point {
        let sides = |r: f64, rest: f64| {
            [(p.x, self.0), (p.y, 1.0 - self.0)].map(|(x, weight)| {
                let root = x.hypot(2.0 * (weight * r * rest).sqrt());
                if x >= 0.0 { x.midpoint(root) } else { 2.0 * weight * r * rest / (root - x) }
            })
        };
        // By the logarithm of r over the rest of |z|, so that neither is lost beside the other.
        let split = |odds: f64| [-odds, odds].map(|odds| p.z.abs() / (1.0 + odds.exp()));
        let [r, rest] = split(bisect(-600.0, 600.0, 100, |odds| {
            let [r, rest] = split(odds);
            let [x, y] = sides(r, rest);
            self.mean(x, y) > r
        }));
        let [x, y] = sides(r, rest);
        Point::new(x, y, r.copysign(p.z))
    }

    fn is_on_flat_face(&self, _: Space, p: &Point) -> Option<bool> {
        (p.z == 0.0).then_some(p.x >= 0.0 && p.y >= 0.0)
    }

    fn outwards(&self, _: Space, p: &Point) -> Point {
        Point::new(0.0, 0.0, p.z)
    }

    fn loosened(&self, p: &Point, by: &Point) -> impl IntoIterator<Item = Point> {
        [Point::new(p.x + by.x, p.y + by.y, (p.z.abs() - by.z).max(0.0))]
    }

    fn curvature(&self, s: &Point, z: &Point, t: &Point) -> f64 {
        if s.x == 0.0 || s.y == 0.0 {
            return f64::INFINITY;
        }
        self.0 * (1.0 - self.0) * (s.z * z.z).abs() * (t.x / s.x - t.y / s.y).powi(2)
    }

    fn leave_axes(&self, p: &mut Point, noise: f64) {
        if p.z.abs() < noise {
            p.z = noise;
        }
    }

    fn log_weights(&self) -> Point {
        Point::new(1.0 - self.0, self.0, 0.0)
    }

    fn psi(&self, z: &Point) -> (f64, Point, Matrix3<f64>) {
        let (mean, (g, inverse)) = (self.dual_mean(z), self.log_slope(z));
        let mut curvature =
            mean * mean * (g * g.transpose() - Matrix3::from_diagonal(&g.component_mul(&inverse)));
        curvature[(2, 2)] = -2.0;
        ((mean - z.z) * (mean + z.z), mean * mean * g - Point::new(0.0, 0.0, 2.0 * z.z), curvature)
    }

    fn psi_third(&self, z: &Point, a: &Point, b: &Point) -> Point {
        let (phi, (g, inverse)) = (self.dual_mean(z).powi(2), self.log_slope(z));
        let (second, ab) = (-g.component_mul(&inverse), a.component_mul(b));
        let (ga, gb) = (g.dot(a), g.dot(b));
        let mixed = second.component_mul(&(a * gb + b * ga - 2.0 * inverse.component_mul(&ab)));
        phi * (g * (ga * gb + second.dot(&ab)) + mixed)
    }

    /// With `t = w²/ψ`, the three equations come down to one in `t`, whose left side falls convexly.
    fn partner(&self, s: &Point) -> Point {
        let (alpha, beta) = (self.0, 1.0 - self.0);
        let margin = 2.0 * (self.mean(s.x, s.y) / s.z.abs()).ln();
        let newton = |t: f64| {
            let (p, mut value, mut slope) = (1.0 + t, t.recip().ln_1p() - margin, 1.0 / (t * (1.0 + t)));
            for (own, other) in [(alpha, beta), (beta, alpha)] {
                value += 2.0 * own * (other / (2.0 * own * p)).ln_1p();
                slope += 2.0 * own * other / (p * (2.0 * own * p + other));
            }
            value / slope
        };
        let t = climb(margin.exp_m1().recip(), newton);
        let p = 1.0 + t;
        Point::new(
            (2.0 * alpha * p + beta) / s.x,
            (2.0 * beta * p + alpha) / s.y,
            if t > 0.0 { -2.0 * t / s.z } else { 0.0 },
        )
    }
}
