//! Scaling inside cones, by maps that take each cone onto itself.
//!
//! In `t ≥ ‖x‖²` with `t = 10⁸`, the cone's first two rows agree in all the digits that matter. Equilibration cannot mend that,
//! since it scales a cone's rows alike, and the data seldom show it. An iterate does: each map is the one that brings that
//! iterate's slack and multiplier closest to each other in size, entry by entry.

use super::Reduction;
use super::matrix_units::matrix_units;
use super::scaling::power_of_two;
use crate::cone::Maps;
use crate::linalg::packed::packed_place;
use crate::linalg::{Sparse, Triplet};
use crate::program::{Candidate, Kind, Qp};

/// A change of some factor by this much is worth a new run.
const NOTABLE: f64 = 16.0;

#[derive(Default)]
pub(crate) struct Balance {
    /// The rows are multiplied by each in turn. The first only adds and subtracts, so what cancels does so exactly.
    maps: Vec<Sparse>,
    /// The numbers that they were made from.
    factors: Vec<f64>,
}

impl Balance {
    pub(crate) fn at(qp: &Qp, Candidate { x, y }: &Candidate) -> Self {
        let mut slacks = vec![0.0; qp.lower.len()];
        qp.write_activities(&mut slacks, x);
        slacks.iter_mut().zip(&qp.lower).for_each(|(slack, apex)| *slack -= apex);
        Self::between(qp, &slacks, y)
    }

    /// What the [data suggest](matrix_units) before there is an iterate.
    pub(crate) fn of_data(qp: &Qp) -> Self {
        let units = matrix_units(qp);
        if units.is_empty() {
            return Self::default();
        }
        let (mut slacks, mut y) = (vec![0.0; qp.lower.len()], vec![0.0; qp.lower.len()]);
        for (span, logs) in units {
            for (i, log) in logs.into_iter().enumerate() {
                let diagonal = span.start + packed_place(i, i).0;
                (slacks[diagonal], y[diagonal]) = ((-2.0 * log).exp(), -(2.0 * log).exp());
            }
        }
        Self::between(qp, &slacks, &y)
    }

    fn between(qp: &Qp, slacks: &[f64], y: &[f64]) -> Self {
        let identity = || Vec::from_iter((0..qp.rows() as u32).map(|i| (i, i, 1.0)));
        let (mut entries, mut factors) = (Entries { maps: [identity(), identity()], first: 0 }, Vec::new());
        for (cone, span) in qp.cone_spans() {
            let z = Vec::from_iter(y[span.clone()].iter().map(|y| -y));
            entries.first = span.start - qp.columns();
            factors.extend(cone.balance(&slacks[span], &z, &mut entries));
        }
        Self {
            maps: entries.maps.iter().map(|map| Sparse::from_triplets(qp.rows(), qp.rows(), map)).collect(),
            factors,
        }
    }

    pub(crate) fn is_far_from(&self, other: &Self) -> bool {
        let others = other.factors.iter().chain(std::iter::repeat(&1.0));
        self.factors.iter().zip(others).any(|(own, other)| (own / other).max(other / own) >= NOTABLE)
    }

    /// The same for a program that has more rows after its own.
    pub(super) fn widened(&self, rows: usize) -> Self {
        let widen = |map: &Sparse| {
            let entries = map.entries().chain((map.rows()..rows).map(|i| (i, i, 1.0)));
            Sparse::from_triplets(
                rows,
                rows,
                &Vec::from_iter(entries.map(|(i, j, value)| (i as u32, j as u32, value))),
            )
        };
        Self { maps: self.maps.iter().map(widen).collect(), factors: Vec::new() }
    }

    pub(super) fn apply(&self, qp: &mut Qp) {
        let (n, in_cones) = (qp.columns(), qp.in_cones());
        for map in &self.maps {
            qp.matrix = map.times(&qp.matrix);
            let mut apexes = vec![0.0; qp.rows()];
            map.entries().for_each(|(i, j, value)| apexes[i] += value * qp.lower[n + j]);
            for (k, apex) in (n..).zip(apexes).filter(|entry| in_cones[entry.0]) {
                (qp.lower[k], qp.upper[k]) = (apex, apex);
            }
        }
    }
}

/// The entries of the two maps, which start as the identity's, and the first row of the cone that is writing to them.
struct Entries {
    maps: [Vec<Triplet>; 2],
    first: usize,
}

impl Maps for Entries {
    fn set(&mut self, map: usize, i: usize, j: usize, value: f64) {
        let entry = ((self.first + i) as u32, (self.first + j) as u32, value);
        if i == j { self.maps[map][self.first + i] = entry } else { self.maps[map].push(entry) }
    }

    /// A slack that is not yet inside its cone says nothing.
    fn factor(&self, ratio: f64, exponent: f64) -> f64 {
        if ratio > 0.0 && ratio.is_finite() { power_of_two(ratio.powf(exponent)) } else { 1.0 }
    }
}

impl Reduction for Balance {
    fn restore(&self, Candidate { x, mut y }: Candidate, _: Kind) -> Candidate {
        for map in self.maps.iter().rev() {
            let rows = y.split_off(x.len());
            y.extend((0..rows.len()).map(|i| map.column_dot(i, &rows)));
        }
        Candidate { x, y }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cone::{Cone, Space};
    use crate::linalg::Symmetric;

    /// Each slack is far off centre, and its multiplier is its partner on the central path.
    #[test]
    fn a_map_keeps_its_cone_and_brings_a_central_pair_near_the_centre() {
        let cases: [(Cone, &[f64]); 4] = [
            (Cone::SecondOrder(3), &[1e6 + 1.0, 1e3, 1.0 - 1e6]),
            (Cone::Exponential, &[19.0, 1.0, 1e9]),
            (Cone::Power(0.25), &[1e9, 1e-3, 0.5]),
            (Cone::Semidefinite(2), &[1e4, 1.0, 1e-4]),
        ];
        for (cone, s) in cases {
            let (size, mut z) = (s.len(), s.to_vec());
            cone.write_partner(&mut z, s, -1.0);
            let matrix =
                Sparse::from_triplets(size, size, &Vec::from_iter((0..size as u32).map(|k| (k, k, 1.0))));
            let (zeros, limits) = (vec![0.0; size], vec![0.0; 2 * size]);
            let (hessian, cones) = (Symmetric::zeros(size), vec![(0, cone)]);
            let mut qp = Qp {
                hessian,
                linear: zeros.clone(),
                constant: 0.0,
                matrix,
                lower: limits.clone(),
                upper: limits,
                cones,
                smooth: Vec::new(),
            };
            let balance =
                Balance::at(&qp, &Candidate { x: s.to_vec(), y: [zeros.clone(), z.clone()].concat() });
            assert!(balance.is_far_from(&Balance::default()) && !balance.is_far_from(&balance));

            balance.apply(&mut qp);
            let (mut mapped, mut partner) = (zeros.clone(), zeros.clone());
            qp.matrix.add_product(&mut mapped, s);
            cone.write_partner(&mut partner, &mapped, -1.0);
            let terms: f64 = mapped.iter().zip(&partner).map(|(s, z)| (s * z).abs()).sum();
            assert!(cone.miss(Space::Primal, &mapped) == 0.0 && terms < 20.0, "{cone}: {mapped:?}");
            let restored =
                balance.restore(Candidate { x: zeros.clone(), y: [zeros, partner].concat() }, Kind::Point);
            approx::assert_relative_eq!(restored.y[size..], z[..], max_relative = 1e-6);
        }
    }
}
