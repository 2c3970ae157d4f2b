//! Coordinate descent on a kernel dual with wide, sparse, explicit features.
//!
//! It keeps `w`, so a step costs only the point's own non-zeros. Such points are nearly orthogonal, and steps in random order
//! converge in a few passes. One variable cannot move alone and keep its group's sum, so the sums are met by the method of
//! multipliers, with an update after each pass.

use fastrand::Rng;

use crate::error::Result;
use crate::kernel::LongSums;
use crate::linalg::Sparse;
use crate::program::{GROUPS, KernelQp};

/// Features are wide if there are this many for each that a point has,
const WIDE: usize = 32;
/// and with fewer variables than this, the working set holds the whole Gram matrix, and its steps cost less.
const LEAST_VARIABLES: usize = 3000;

/// So many neighbours are visited in a row, which spares most of the misses in the cache.
const RUN: usize = 8;

/// The penalty on a group's sum, as a share of a variable's mean curvature.
const PENALTY: f64 = 0.05;

pub(crate) struct CoordinateDescent<'a> {
    qp: &'a KernelQp,
    features: &'a Sparse,
    /// For each variable, its point, and the curvature along it.
    variables: Vec<(usize, f64)>,
    pub(crate) u: Vec<f64>,
    w: Vec<f64>,
    penalty: f64,
    /// For each group, where its slopes meet, and by how much its sum is too large.
    levels: [f64; GROUPS],
    excesses: [f64; GROUPS],
    /// The variables that are not set aside.
    active: Vec<usize>,
    /// The largest slope that called for a step in the last pass.
    pub(crate) violation: f64,
    random: Rng,
}

impl<'a> CoordinateDescent<'a> {
    /// From variables that meet the sums; `None` if the dual does not suit it.
    pub(crate) fn new(qp: &'a KernelQp, u: &[f64]) -> Result<Option<Self>> {
        let is_wide = |(count, entries): (usize, usize)| count > WIDE * (entries / qp.gram.order() + 1);
        let suits = u.len() > LEAST_VARIABLES
            && qp.is_plain()
            && qp.costs.iter().all(|cost| !cost.has_entropy())
            && qp.gram.extent().is_some_and(is_wide);
        let Some(features) = suits.then(|| qp.gram.features()).flatten() else { return Ok(None) };
        let diagonal = qp.gram.diagonal()?;
        let penalty = PENALTY * qp.weight * diagonal.iter().sum::<f64>() / diagonal.len() as f64;
        let variable = |(point, j, _): (usize, usize, f64)| {
            let of_sum = if usize::from(qp.groups[j]) < GROUPS { penalty } else { 0.0 };
            (point, qp.weight * diagonal[point] + qp.costs[j].square + of_sum)
        };
        let variables = Vec::from_iter(qp.map.entries().map(variable));
        Ok(variables.iter().all(|variable| variable.1.is_normal()).then(|| Self {
            qp,
            features,
            variables,
            u: u.to_vec(),
            w: LongSums::of_product(features, &qp.coefficients(u)).rounded(),
            penalty,
            levels: [0.0; GROUPS],
            excesses: [0.0; GROUPS],
            active: (0..u.len()).collect(),
            violation: f64::INFINITY,
            random: Rng::with_seed(0),
        }))
    }

    pub(crate) fn levels(&self) -> [f64; GROUPS] {
        self.levels
    }

    /// Makes every variable active. The next pass sets none aside.
    pub(crate) fn wake(&mut self) {
        (self.active, self.violation) = ((0..self.u.len()).collect(), f64::INFINITY);
    }

    /// Visits the active variables, and returns their number and that of its steps, which is at most `most_steps`.
    pub(crate) fn pass(&mut self, most_steps: usize) -> (usize, usize) {
        let Self { qp, features, variables, u, w, penalty, levels, excesses, active, violation, random } =
            self;
        active.sort_unstable();
        let mut runs = Vec::from_iter(active.chunks(RUN));
        random.shuffle(&mut runs);
        *active = runs.concat();
        let (visits, margin, mut steps) = (active.len(), std::mem::take(violation), 0);
        active.retain(|&j| {
            let ((point, curvature), cost, group) = (variables[j], &qp.costs[j], usize::from(qp.groups[j]));
            let level = if group < GROUPS { levels[group] - *penalty * excesses[group] } else { 0.0 };
            let (pull, (up, down)) = (qp.weight * features.column_dot(point, w) - level, cost.slopes(u[j]));
            let slope = (pull + up).min(0.0) + (pull + down).max(0.0);
            *violation = violation.max(slope.abs());
            if slope != 0.0 && steps < most_steps {
                let moved = (u[j] - slope / curvature).max(cost.stop(u[j], false)).min(cost.stop(u[j], true));
                let change = moved - std::mem::replace(&mut u[j], moved);
                features.column(point).for_each(|(k, x)| w[k] += change * x);
                excesses.get_mut(group).into_iter().for_each(|excess| *excess += change);
                steps += 1;
            }
            pull + up <= margin || pull + down >= -margin
        });
        levels.iter_mut().zip(*excesses).for_each(|(level, excess)| *level -= *penalty * excess);
        (visits, steps)
    }
}
