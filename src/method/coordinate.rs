//! Coordinate descent on a kernel dual with wide, sparse, explicit features.
//!
//! It keeps `w`, so a step costs only the point's own non-zeros. Such points are nearly orthogonal, and steps in random order
//! converge in a few passes. But one variable cannot move alone and keep its group's sum, and a feature that is far larger than the
//! rest binds it almost as tightly. So those are stated as the rows of a [`LowRank`], and met by the method of multipliers, with an
//! update after each pass. The rows are whitened, so that their units and correlations do not matter.

use std::borrow::Cow;

use faer::linalg::triangular_solve::{solve_lower_triangular_in_place, solve_upper_triangular_in_place};
use faer::{Mat, MatMut, Par};
use fastrand::Rng;

use super::low_rank::{Iterate, LowRank};
use crate::kernel::LongSums;
use crate::linalg::Sparse;
use crate::program::KernelQp;

/// Features are wide if there are this many for each that a point has.
const WIDE: usize = 32;

/// With fewer variables than this, the working set holds the whole Gram matrix, and its steps cost less.
const LEAST_VARIABLES: usize = 3000;

/// The most features that count as large. Each adds to the cost of every step.
const MOST_LARGE: usize = 64;

/// So many neighbours are visited in a row, which spares most of the misses in the cache.
const RUN: usize = 8;

/// The penalty on a row, as a share of a variable's mean curvature.
const PENALTY: f64 = 0.05;

/// A visit's work in the units of the working set: by itself, and for each number that it reads.
const VISIT_COST: [f64; 2] = [1200.0, 120.0];

/// Newton steps that make the variables meet the rows. A step falls short where a variable reaches its end.
const CORRECTIONS: usize = 3;

pub(crate) struct CoordinateDescent<'a> {
    qp: &'a KernelQp,
    /// Those that are not large.
    features: Cow<'a, Sparse>,
    pub(crate) rows: LowRank<'a>,
    /// `L`, where `LLᵀ` is the inverse of the penalty on the rows.
    factor: Mat<f64>,
    /// Each variable's column of the rows, times `L⁻¹`.
    columns: Vec<f64>,
    /// The rows' multipliers times `Lᵀ`, with what the penalty adds.
    multipliers: Vec<f64>,
    /// For each variable, its point, and the curvature along it that its own cost does not give.
    variables: Vec<(usize, f64)>,
    u: Vec<f64>,
    w: Vec<f64>,
    /// The rows times `L⁻¹`, without their softness.
    sums: Vec<f64>,
    /// The variables that are not set aside.
    active: Vec<usize>,
    /// The largest slope that called for a step in the last pass.
    pub(crate) violation: f64,
    random: Rng,
}

/// The features of which each outweighs all the smaller ones together, and those above them, in order.
fn large_features(features: &Sparse) -> Vec<usize> {
    let mut squares = vec![0.0; features.rows()];
    features.entries().for_each(|(k, _, x)| squares[k] += x * x);
    let mut order = Vec::from_iter(0..squares.len());
    let (most, by_size) =
        (MOST_LARGE.min(order.len() / 2), |a: &usize, b: &usize| squares[*b].total_cmp(&squares[*a]));
    order.select_nth_unstable_by(most, by_size);
    let mut rest: f64 = order.drain(most..).map(|k| squares[k]).sum();
    order.sort_unstable_by(by_size);
    while let Some(smallest) = order.pop_if(|k| squares[*k] <= rest) {
        rest += squares[smallest];
    }
    order.sort_unstable();
    order
}

impl<'a> CoordinateDescent<'a> {
    /// From variables that meet the sums; `None` if the dual does not suit it.
    pub(crate) fn new(qp: &'a KernelQp, u: &[f64]) -> Option<Self> {
        let (count, entries) = qp.gram.extent().filter(|_| qp.is_plain())?;
        let is_wide = count > WIDE * (entries / qp.gram.order() + 1);
        // Where the features are few, all of them can have rows.
        let all = (is_wide || LowRank::work(qp).is_none())
            .then(|| qp.gram.features())?
            .filter(|all| all.rows() > 0)?;
        let large = large_features(all);
        if large.is_empty() && !(is_wide && u.len() > LEAST_VARIABLES) {
            return None;
        }
        let (features, of_large) = if large.is_empty() {
            (Cow::Borrowed(all), Sparse::zeros(0, all.columns()))
        } else {
            let small = Vec::from_iter((0..all.rows()).filter(|k| large.binary_search(k).is_err()));
            let points = Vec::from_iter(0..all.columns());
            (Cow::Owned(all.select(&small, &points)), all.select(&large, &points))
        };
        let rows = LowRank::in_some(qp, &of_large, large.into_iter())?;
        let square = |numbers: &[f64]| numbers.iter().map(|x| x * x).sum::<f64>();
        let own = |(point, ..): (usize, usize, f64)| {
            (point, qp.weight * square(&features.values()[features.span(point)]))
        };
        let mut variables = Vec::from_iter(qp.map.entries().map(own));
        let penalty = PENALTY * variables.iter().map(|variable| variable.1).sum::<f64>();
        let (factor, order) = (rows.factor((0..u.len()).map(|j| (j, penalty.recip())))?, rows.matrix.rows());
        let mut columns = vec![0.0; order * u.len()];
        rows.matrix.entries().for_each(|(k, j, value)| columns[j * order + k] = value);
        divide(&factor, &mut columns);
        variables
            .iter_mut()
            .enumerate()
            .for_each(|(j, variable)| variable.1 += square(&columns[j * order..][..order]));
        let mut sums = rows.residuals(u, &vec![0.0; order]);
        divide(&factor, &mut sums);
        let is_curved = |(variable, cost): (&(usize, f64), _)| f64::is_normal(variable.1 + cost);
        variables.iter().zip(qp.costs.iter().map(|cost| cost.square + cost.entropy[0])).all(is_curved).then(
            || Self {
                qp,
                w: LongSums::of_product(&features, &qp.coefficients(u)).rounded(),
                features,
                rows,
                factor,
                columns,
                multipliers: vec![0.0; order],
                variables,
                u: u.to_vec(),
                sums,
                active: (0..u.len()).collect(),
                violation: f64::INFINITY,
                random: Rng::with_seed(0),
            },
        )
    }

    /// Whether it has features that would make the working set crawl.
    pub(crate) fn has_large_features(&self) -> bool {
        matches!(self.features, Cow::Owned(_))
    }

    /// In the units of the working set.
    pub(crate) fn work_of_visit(&self) -> f64 {
        let numbers = self.features.nonzeros() / self.features.columns() + self.sums.len();
        VISIT_COST[0] + VISIT_COST[1] * numbers as f64
    }

    /// The rows' multipliers.
    fn z(&self) -> Vec<f64> {
        let mut z = self.multipliers.clone();
        let column = MatMut::from_column_major_slice_mut(&mut z, self.sums.len(), 1);
        solve_upper_triangular_in_place(self.factor.transpose(), column, Par::Seq);
        z
    }

    /// Its point, moved until it meets the rows.
    pub(crate) fn iterate(&self) -> Iterate {
        let mut iterate = Iterate { u: self.u.clone(), z: self.z() };
        if self.has_large_features() {
            (0..CORRECTIONS).try_for_each(|_| self.rows.meet_rows(&mut iterate).map(drop));
        }
        iterate
    }

    /// Makes every variable active. The next pass sets none aside.
    pub(crate) fn wake(&mut self) {
        (self.active, self.violation) = ((0..self.u.len()).collect(), f64::INFINITY);
    }

    /// Visits the active variables, and returns their number and that of its steps, which is at most `most_steps`.
    pub(crate) fn pass(&mut self, most_steps: usize) -> (usize, usize) {
        let mut excesses =
            Vec::from_iter(self.z().iter().zip(&self.rows.softness).map(|(z, softness)| z * softness));
        divide(&self.factor, &mut excesses);
        let Self {
            qp, features, columns, multipliers, variables, u, w, sums, active, violation, random, ..
        } = self;
        let (order, features): (_, &Sparse) = (sums.len(), features);
        (0..order).for_each(|k| multipliers[k] += sums[k] - excesses[k]);

        active.sort_unstable();
        let mut runs = Vec::from_iter(active.chunks(RUN));
        random.shuffle(&mut runs);
        *active = runs.concat();
        let (visits, margin, mut steps) = (active.len(), std::mem::take(violation), 0);
        active.retain(|&j| {
            let ((point, curvature), cost, column) =
                (variables[j], &qp.costs[j], &columns[j * order..][..order]);
            let of_rows: f64 = column.iter().zip(&*multipliers).map(|(a, z)| a * z).sum();
            let (pull, (up, down)) = (qp.weight * features.column_dot(point, w) + of_rows, cost.slopes(u[j]));
            let slope = (pull + up).min(0.0) + (pull + down).max(0.0);
            *violation = violation.max(slope.abs());
            if slope != 0.0 && steps < most_steps {
                let moved = cost.stepped(u[j], -slope / (curvature + cost.curvature(u[j])));
                let change = moved - std::mem::replace(&mut u[j], moved);
                features.column(point).for_each(|(k, x)| w[k] += change * x);
                for ((z, sum), a) in multipliers.iter_mut().zip(sums.iter_mut()).zip(column) {
                    (*z, *sum) = (*z + change * a, *sum + change * a);
                }
                steps += 1;
            }
            pull + up <= margin || pull + down >= -margin
        });
        (visits, steps)
    }
}

/// Multiplies some columns by the inverse of a lower triangle.
fn divide(factor: &Mat<f64>, columns: &mut [f64]) {
    let (order, count) = (factor.nrows(), columns.len() / factor.nrows().max(1));
    let columns = MatMut::from_column_major_slice_mut(columns, order, count);
    solve_lower_triangular_in_place(factor.as_ref(), columns, Par::Seq);
}
