//! How each cone ties its rows near a solution.
//!
//! A slack `s` and its multiplier `z` are nearly complementary. Projecting `w = s − z` on the cone and on its polar gives the exact
//! pair that they stand for (Moreau, 1962). The slack is then held rigidly along the normals of its face. Where the boundary curves
//! it is held with the compliance `radius/‖z‖`, and along its own ray it is free. This is the Jacobian of the projection, in its
//! eigenvectors.

use nalgebra::Vector3;

use super::ties::Ties;
use crate::cone::Cone;
use crate::error::{Error, Result};
use crate::linalg::dense::eigenpairs;
use crate::linalg::packed::{packing, unpack};
use crate::linalg::vector::{dot, norm_inf};
use crate::linalg::{Threads, claim};

/// A part of the projection below this share of `w` is rounding.
const NOISE: f64 = 1e-13;

/// One cone at a solution, in units that make its slack and its multiplier comparable.
pub(super) struct Face<'a> {
    pub(super) first_row: usize,
    pub(super) w: &'a [f64],
    /// How far `w` may be from that of the true solution.
    pub(super) doubt: f64,
}

impl Face<'_> {
    /// Adds the ties, and tells whether another face lies within the doubt.
    pub(super) fn tie(&self, cone: Cone, ties: &mut Ties, threads: Threads) -> Result<bool> {
        match cone {
            Cone::SecondOrder(_) => Ok(self.second_order(ties)),
            Cone::Semidefinite(order) => self.semidefinite(order, ties, threads),
            Cone::Exponential | Cone::Power(_) => Ok(self.three_dimensional(cone, ties)),
        }
    }

    fn second_order(&self, ties: &mut Ties) -> bool {
        let (head, tail) = (self.w[0], &self.w[1..]);
        let radius = dot(tail, tail).sqrt();
        let (slack, multiplier) = (radius + head, radius - head);
        if slack <= 0.0 {
            ties.hold(self.first_row..self.first_row + self.w.len());
        } else if multiplier > 0.0 {
            let ray = tail.iter().map(|entry| entry / radius);
            ties.push(self.first_row, [-1.0].into_iter().chain(ray.clone()), 0.0);
            ties.hold_across(self.first_row + 1, ray, slack / multiplier);
        }
        slack.abs().min(multiplier.abs()) <= self.doubt
    }

    /// In the eigenvectors of `w`, the block of the negative eigenvalues is held, and that of the positive ones is free.
    fn semidefinite(&self, order: usize, ties: &mut Ties, threads: Threads) -> Result<bool> {
        let (values, q) = eigenpairs(&unpack(self.w), threads.par((order as f64).powi(3)))
            .ok_or_else(|| Error::Overflow { what: "a semidefinite matrix".into() })?;
        let negative = values.partition_point(|&value| value < 0.0);
        // The ties are dense, and so is the block of the system that they give.
        let count = negative * (2 * order + 1 - negative) / 2;
        claim("the derivative of a semidefinite cone", 40.0 * count as f64 * (count + self.w.len()) as f64)?;
        for (a, b) in (0..negative).flat_map(|a| (a..order).map(move |b| (a, b))) {
            let product = |(i, j, weight): (usize, usize, f64)| {
                weight * (q[(i, a)] * q[(j, b)] + q[(i, b)] * q[(j, a)])
            };
            let length = if a == b { 2.0 } else { std::f64::consts::SQRT_2 };
            let compliance = values[b].max(0.0) / -values[a];
            ties.push(self.first_row, packing(order).map(|entry| product(entry) / length), compliance);
        }
        Ok(values.iter().any(|value| value.abs() <= self.doubt))
    }

    /// The boundary has one normal, one ray, and so one direction left in which to curve.
    fn three_dimensional(&self, cone: Cone, ties: &mut Ties) -> bool {
        let mut w = Vector3::from_column_slice(self.w);
        let noise = NOISE * norm_inf(self.w);
        // On the power cone's two axes the curvature is a limit.
        if matches!(cone, Cone::Power(_)) && w.z.abs() < noise {
            w.z = noise;
        }
        let split = |w: Vector3<f64>| {
            let mut s = w;
            cone.project(s.as_mut_slice());
            [s, s - w].map(|part| Some(part).filter(|part| part.amax() > 4.0 * noise))
        };
        match split(w) {
            [_, None] => {}
            [None, _] => ties.hold(self.first_row..self.first_row + 3),
            [Some(s), Some(z)] => {
                let across = z.normalize().cross(&s.normalize());
                ties.push(self.first_row, z.normalize().iter().copied(), 0.0);
                ties.push(self.first_row, across.iter().copied(), curvature(cone, &s, &z, &across).recip());
            }
        }
        let shift = self.doubt * Vector3::from_fn(|k, _| cone.centre(k));
        let [inwards, outwards] = [w + shift, w - shift].map(|w| split(w).map(|part| part.is_some()));
        inwards != outwards
    }
}

/// The second derivative along the unit vector `t` of the constraint's term in the Lagrangian.
fn curvature(cone: Cone, s: &Vector3<f64>, z: &Vector3<f64>, t: &Vector3<f64>) -> f64 {
    match cone {
        Cone::Power(_) if s.x == 0.0 || s.y == 0.0 => f64::INFINITY,
        Cone::Power(alpha) => alpha * (1.0 - alpha) * (s.z * z.z).abs() * (t.x / s.x - t.y / s.y).powi(2),
        _ if s.y > 0.0 => (-z.x).max(0.0) / s.y * (t.x - s.x / s.y * t.y).powi(2),
        // The exponential cone's flat face, and then its two edges.
        _ if s.z > 0.0 && z.x == 0.0 => 0.0,
        _ => f64::INFINITY,
    }
}
