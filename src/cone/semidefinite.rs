//! Positive semidefinite matrices, a cone that is its own dual. They are [packed](crate::linalg::packed).

use std::fmt;

use faer::{Mat, Par};

use super::congruence::Congruence;
use super::geometry::{Definition, DualMap, Geometry, Maps};
use super::scaling::{Scaling, Space};
use super::ties::{Face, Ties};
use crate::error::{Error, Result};
use crate::linalg::dense::{cholesky, eigenpairs, eigenvalues, lower_product};
use crate::linalg::packed::{
    Multiplier, add_packed, diagonal_and_radii, nonzeros, packed_order, packed_place, packing, unpack,
    unpack_reversed, unpacked_place,
};
use crate::linalg::vector::norm_inf;
use crate::linalg::{Pivoting, SparseLdl, Threads, claim, least_eigenvalue};

/// The largest order of a semidefinite cone. Each of its entries is a row, so memory runs out long before.
pub(crate) const MAX_MATRIX_ORDER: usize = 40_000;

/// Above this order eigenvalues take tenths of a second, and soon many seconds, in which no time limit holds. A factorisation
/// takes a twentieth of that.
const LARGEST_DECOMPOSED_ORDER: usize = 800;

/// An estimate of the least eigenvalue is usually within this factor. If not, bisection finds it to within the second.
const ESTIMATE_MARGIN: f64 = 1.01;
const BISECTION_MARGIN: f64 = 2.0;

/// With its order.
pub(super) struct Semidefinite(pub(super) usize);

impl fmt::Display for Semidefinite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the semidefinite cone")
    }
}

impl Definition for Semidefinite {
    fn validate(&self, _: usize) -> Result<()> {
        match (1..=MAX_MATRIX_ORDER).contains(&self.0) {
            true => Ok(()),
            false => {
                Err(Error::argument("the order of a semidefinite cone", "from 1 to 40,000", self.0 as f64))
            }
        }
    }

    fn dual_map(&self) -> Option<DualMap> {
        None
    }

    /// A congruence with a diagonal matrix.
    fn balance(&self, s: &[f64], z: &[f64], maps: &mut dyn Maps) -> Vec<f64> {
        let mut units = Vec::from_iter(self.diagonal().map(|k| maps.factor(z[k] / s[k], 0.25)));
        let mean = maps.factor((units.iter().map(|unit| unit.ln()).sum::<f64>() / self.0 as f64).exp(), 1.0);
        units.iter_mut().for_each(|unit| *unit /= mean);
        packing(self.0).enumerate().for_each(|(k, (i, j, _))| maps.set(1, k, k, units[i] * units[j]));
        units
    }
}

impl Geometry for Semidefinite {
    fn dimension(&self) -> usize {
        self.0 * (self.0 + 1) / 2
    }

    fn degree(&self) -> usize {
        self.0
    }

    fn centre(&self, index: usize) -> f64 {
        f64::from(matches!(unpacked_place(index), (i, j) if i == j))
    }

    fn miss(&self, _: Space, x: &[f64]) -> f64 {
        if is_definite(x) { 0.0 } else { least_shift(x).max(0.0) }
    }

    fn project(&self, x: &mut [f64]) {
        if !is_definite(x) {
            map_eigenvalues(x, |value| value.max(0.0));
        }
    }

    fn holds_within(&self, x: &[f64], allowance: impl Fn(usize) -> f64) -> bool {
        let mut moved = x.to_vec();
        self.diagonal().for_each(|k| moved[k] += allowance(k));
        is_definite_on_its_face(&moved, 0.0)
    }

    fn surely_holds(&self, _: Space, x: &[f64]) -> bool {
        is_definite_on_its_face(x, 8.0 * f64::EPSILON * (self.0 * self.0) as f64)
    }

    fn write_partner(&self, z: &mut [f64], s: &[f64]) {
        z.copy_from_slice(s);
        map_eigenvalues(z, f64::recip);
    }

    fn is_symmetric(&self) -> bool {
        true
    }

    fn scaling(self, threads: Threads) -> Box<dyn Scaling> {
        Box::new(Congruence::new(self.0, threads))
    }

    /// In the eigenvectors of `w`, the block of the negative eigenvalues is held, and that of the positive ones is free.
    fn tie(
        &self,
        &Face { first_row, w, doubt }: &Face<'_>,
        ties: &mut Ties,
        threads: Threads,
    ) -> Result<bool> {
        let order = self.0;
        let (values, q) = eigenpairs(&unpack(w), threads.par((order as f64).powi(3)))
            .ok_or_else(|| Error::Overflow { what: "a semidefinite matrix".into() })?;
        let negative = values.partition_point(|&value| value < 0.0);
        // The ties are dense, and so is the block of the system that they give.
        let count = negative * (2 * order + 1 - negative) / 2;
        claim("the derivative of a semidefinite cone", 40.0 * count as f64 * (count + w.len()) as f64)?;
        for (a, b) in (0..negative).flat_map(|a| (a..order).map(move |b| (a, b))) {
            let product = |(i, j, weight): (usize, usize, f64)| {
                weight * (q[(i, a)] * q[(j, b)] + q[(i, b)] * q[(j, a)])
            };
            let length = if a == b { 2.0 } else { std::f64::consts::SQRT_2 };
            let compliance = values[b].max(0.0) / -values[a];
            ties.push(first_row, packing(order).map(|entry| product(entry) / length), compliance);
        }
        Ok(values.iter().any(|value| value.abs() <= doubt))
    }
}

impl Semidefinite {
    /// The places of the diagonal's entries.
    fn diagonal(&self) -> impl Iterator<Item = usize> {
        (0..self.0).map(|i| packed_place(i, i).0)
    }
}

fn is_definite(x: &[f64]) -> bool {
    is_definite_with(x, |diagonal, _| diagonal)
}

/// Whether it is definite, with its diagonal lowered by the share `doubt`, apart from rows that are exactly zero.
fn is_definite_on_its_face(x: &[f64], doubt: f64) -> bool {
    is_definite_with(
        x,
        |diagonal, radius| if (diagonal, radius) == (0.0, 0.0) { 1.0 } else { (1.0 - doubt) * diagonal },
    )
}

/// With each diagonal entry replaced by a function of it and of its Gershgorin radius. The discs often save the factorisation.
fn is_definite_with(x: &[f64], replace: impl Fn(f64, f64) -> f64) -> bool {
    let mut discs = diagonal_and_radii(x);
    discs.iter_mut().for_each(|disc| disc.0 = replace(disc.0, disc.1));
    let rounding = 1.0 + discs.len() as f64 * f64::EPSILON;
    if discs.iter().all(|&(centre, radius)| centre.is_finite() && centre > rounding * radius) {
        return true;
    }
    discs.iter().all(|disc| disc.0 > 0.0) && {
        if let Some(mut ldl) = SparseLdl::instead_of_dense(discs.len(), |most| nonzeros(x, most)) {
            let diagonal = Vec::from_iter(discs.iter().map(|disc| disc.0));
            return ldl.factor(&diagonal, Pivoting::Exact).is_ok()
                && ldl.pivots().all(|(_, pivot)| pivot > 0.0);
        }
        let mut matrix = unpack_reversed(x);
        discs.iter().rev().enumerate().for_each(|(j, disc)| matrix[(j, j)] = disc.0);
        cholesky(matrix, Par::Seq).is_some()
    }
}

/// Minus the least eigenvalue of a matrix that is not definite, or for a large one a little more. Beside a huge eigenvalue
/// that is lost in rounding, though the diagonal may still show it.
pub(super) fn least_shift(x: &[f64]) -> f64 {
    if packed_order(x.len()) > LARGEST_DECOMPOSED_ORDER {
        return sufficient_shift(x);
    }
    let matrix = unpack(x);
    let least = eigenvalues(&matrix, Par::Seq).map_or(f64::NEG_INFINITY, |values| values[0]);
    -(0..matrix.ncols()).map(|j| matrix[(j, j)]).fold(least, f64::min)
}

/// A shift of the diagonal that makes the matrix semidefinite, and is at most twice the least that does.
pub(super) fn sufficient_shift(x: &[f64]) -> f64 {
    let (discs, multiplier, mut factor) = (diagonal_and_radii(x), Multiplier::new(x), Vec::new());
    let mut high = discs.iter().fold(0.0, |most, (centre, radius)| f64::max(most, radius - centre));
    let noise = (f64::EPSILON * norm_inf(x)).max(f64::MIN_POSITIVE);
    if high <= noise {
        return high;
    }
    let estimate = least_eigenvalue(discs.len(), noise, |v| {
        v.clone_into(&mut factor);
        multiplier.write_product(v, &factor);
    });
    let mut trial = ESTIMATE_MARGIN * discs.iter().fold(noise.max(-estimate), |most, disc| most.max(-disc.0));
    let mut low = trial;
    while trial < high {
        *(if is_definite_with(x, |diagonal, _| diagonal + trial) { &mut high } else { &mut low }) = trial;
        trial =
            if high > BISECTION_MARGIN * low && high.is_finite() { low.sqrt() * high.sqrt() } else { high };
    }
    high
}

/// Replaces each eigenvalue by a function of it.
fn map_eigenvalues(x: &mut [f64], function: impl Fn(f64) -> f64) {
    let Some((values, vectors)) = eigenpairs(&unpack(x), Par::Seq) else { return x.fill(f64::NAN) };
    let weighted = Mat::from_fn(values.len(), values.len(), |i, k| vectors[(i, k)] * function(values[k]));
    x.fill(0.0);
    add_packed(x, 1.0, lower_product(weighted.as_ref(), vectors.as_ref(), Par::Seq).as_ref());
}
