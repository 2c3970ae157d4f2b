//! Positive semidefinite matrices, a cone that is its own dual. They are [packed](crate::linalg::packed).
//!
//! The scaling is that of Helmberg, Kojima and Monteiro: `H(X)` is the symmetric part of `Z⁻¹XS`. Unlike Nesterov
//! and Todd's it needs no eigenvectors, and a sparse `X` saves one of its two products.

use std::cell::RefCell;
use std::fmt;

use faer::{Mat, Par};

use super::geometry::{Definition, DualMap, Geometry, Maps};
use super::scaling::{Scaling, Space};
use super::ties::{Face, Ties};
use crate::error::{Error, Result};
use crate::linalg::dense::{cholesky, eigenpairs, eigenvalues, factor_in_place, lower_product};
use crate::linalg::packed::{
    Multiplier, add_packed, diagonal_and_radii, nonzeros, packed_order, packed_place, packing, unpack,
    unpack_reversed, unpacked_place, write_lower, write_whole,
};
use crate::linalg::padded::Padded;
use crate::linalg::vector::{add_scaled, norm_inf};
use crate::linalg::{Alarm, Pivoting, Root, Sparse, SparseLdl, Threads, claim, least_eigenvalue};

/// The largest order of a semidefinite cone. Each of its entries is a row, so memory runs out long before.
pub(crate) const MAX_MATRIX_ORDER: usize = 40_000;

/// Up to this order a factorisation costs far less than an eigenvalue, and is tried first to see if a step fits.
const LARGEST_TRIED_ORDER: usize = 32;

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
        if let Some(mut ldl) = sparse_factor(x, discs.len()) {
            let diagonal = Vec::from_iter(discs.iter().map(|disc| disc.0));
            return ldl.factor(&diagonal, Pivoting::Exact).is_ok()
                && ldl.pivots().all(|(_, pivot)| pivot > 0.0);
        }
        let mut matrix = unpack_reversed(x);
        discs.iter().rev().enumerate().for_each(|(j, disc)| matrix[(j, j)] = disc.0);
        cholesky(matrix, Par::Seq).is_some()
    }
}

/// The analysis of a large matrix with few entries, if its factor costs far less than a dense one.
fn sparse_factor(x: &[f64], order: usize) -> Option<SparseLdl> {
    const LEAST_ORDER: usize = 400;
    const MOST_PER_ROW: usize = 20;
    let lower = (order >= LEAST_ORDER).then(|| nonzeros(x, MOST_PER_ROW * order))??;
    let upper = lower.into_iter().filter(|(i, j, _)| i != j).map(|(i, j, value)| (j, i, value));
    let upper = Sparse::from_triplets(
        order,
        order,
        &Vec::from_iter(upper.chain((0..order as u32).map(|j| (j, j, 1.0)))),
    );
    SparseLdl::analyse(upper, Threads::AtMost(1))
        .ok()
        .filter(|ldl| 30.0 * ldl.flops() < (order as f64).powi(3))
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

struct Congruence {
    /// The Cholesky factors of `S` and of `Z`, or of where a step that was confirmed takes them.
    roots: [Root; 2],
    s: Padded,
    z_inverse: Padded,
    /// The predictor's `dS`.
    predicted: Padded,
    scratch: RefCell<Scratch>,
    par: Par,
    alarm: Alarm,
}

/// Scratch storage for a product, for one of its factors, and for a point along a step.
struct Scratch {
    product: Padded,
    factor: Padded,
    moved: Vec<f64>,
}

impl Scratch {
    fn move_along(&mut self, point: &[f64], step: f64, direction: &[f64]) -> &[f64] {
        point.clone_into(&mut self.moved);
        add_scaled(&mut self.moved, step, direction);
        &self.moved
    }
}

impl Congruence {
    /// It has no use until it is updated.
    fn new(order: usize, threads: Threads) -> Self {
        let (zeros, par) = (|| Padded::zeros(order, order), threads.par((order as f64).powi(3)));
        Self {
            roots: [Root::new(order, par), Root::new(order, par)],
            s: zeros(),
            z_inverse: zeros(),
            predicted: zeros(),
            scratch: RefCell::new(Scratch { product: zeros(), factor: zeros(), moved: Vec::new() }),
            par,
            alarm: Alarm::default(),
        }
    }

    /// Adds `factor` times the symmetric part of `Z⁻¹·x·right`, for a symmetric `right`.
    fn add_sandwich(&self, out: &mut [f64], factor: f64, x: &[f64], right: &Padded) {
        let Scratch { product, factor: spare, .. } = &mut *self.scratch.borrow_mut();
        if !self.alarm.has_rung() {
            Multiplier::new(x).write_premultiplied(product, right, spare, self.par);
        }
        // Solving keeps the rounding out of the directions in which S is small, which `z_inverse` would not.
        self.roots[1].divide(product);
        if self.alarm.has_rung() {
            return out.fill(f64::NAN);
        }
        product.symmetrise(|above, below| (above + below) / 2.0);
        add_packed(out, factor, product.as_ref().transpose());
    }

    /// Whether a matrix of small order is definite after this step.
    fn fits(&self, point: &[f64], step: f64, direction: &[f64]) -> bool {
        let scratch = &mut *self.scratch.borrow_mut();
        scratch.move_along(point, step, direction);
        write_lower(scratch.factor.as_mut(), &scratch.moved);
        factor_in_place(scratch.factor.as_mut(), Par::Seq)
    }
}

impl Scaling for Congruence {
    fn heed(&mut self, alarm: &Alarm) {
        if self.s.rows() > LARGEST_DECOMPOSED_ORDER {
            (self.alarm, self.roots[1].alarm) = (alarm.clone(), alarm.clone());
        }
    }

    fn update(&mut self, s: &[f64], z: &[f64]) {
        write_whole(&mut self.s, s);
        let is_inside = self.roots[0].factor(s) && self.roots[1].factor(z);
        if is_inside && !self.alarm.has_rung() {
            self.roots[1].write_inverse(&mut self.z_inverse);
        }
        if !is_inside || self.alarm.has_rung() {
            // Rounding has put a matrix on the boundary, or time is up. The factorisation will notice.
            self.z_inverse.as_mut().fill(f64::NAN);
        }
    }

    fn add_product(&self, out: &mut [f64], factor: f64, x: &[f64]) {
        self.add_sandwich(out, factor, x, &self.s);
    }

    /// `μZ⁻¹ − S − Z⁻¹·dZ·dS`.
    fn aim(&mut self, change: &mut [f64], s: &[f64], mu: f64, predicted: Option<(&[f64], &[f64])>) {
        change.iter_mut().zip(s).for_each(|(change, s)| *change = -s);
        add_packed(change, mu, self.z_inverse.as_ref().transpose());
        if let Some((ds, dz)) = predicted {
            write_whole(&mut self.predicted, ds);
            self.add_sandwich(change, -1.0, dz, &self.predicted);
        }
    }

    /// From the least eigenvalue of `L⁻¹·direction·L⁻ᵀ`. Its estimate can only err towards too long a step.
    fn step_to_boundary(&self, space: Space, point: &[f64], direction: &[f64], most: f64) -> f64 {
        let order = self.s.rows();
        if order <= LARGEST_TRIED_ORDER && self.fits(point, most, direction) {
            return most;
        }
        let (root, direction) = (&self.roots[usize::from(space == Space::Dual)], Multiplier::new(direction));
        let mut solved = vec![0.0; self.s.height()];
        let least = least_eigenvalue(order, most.recip(), |v| {
            solved.copy_from_slice(v);
            root.solve_upper(&mut solved);
            direction.write_product(v, &solved);
            root.solve_lower(v);
        });
        (-least).max(most.recip()).recip()
    }

    /// The factor that shows it is kept for the next update.
    fn confirms(&mut self, space: Space, point: &[f64], step: f64, direction: &[f64]) -> bool {
        let moved = self.scratch.get_mut().move_along(point, step, direction);
        !self.alarm.has_rung() && self.roots[usize::from(space == Space::Dual)].factor(moved)
    }

    fn entries(&self, visit: &mut dyn FnMut(usize, usize, f64)) {
        let entries = packing(self.s.rows()).enumerate();
        let term = |a: (usize, usize), b: (usize, usize)| {
            self.s[a] * self.z_inverse[b] + self.s[b] * self.z_inverse[a]
        };
        for (column, (k, l, column_weight)) in entries.clone() {
            for (row, (i, j, row_weight)) in entries.clone().take(column + 1) {
                let mean = (term((i, k), (j, l)) + term((i, l), (j, k))) / 4.0;
                visit(row, column, -row_weight * column_weight * mean);
            }
        }
    }

    fn congruence(&self) -> Option<[&Padded; 2]> {
        Some([&self.z_inverse, &self.s])
    }
}
