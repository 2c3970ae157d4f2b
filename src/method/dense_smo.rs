//! Sequential minimal optimization on a kernel dual so small that its whole Gram matrix is at hand.
//!
//! It takes the steps of the [working set](super::working_set), with second-order selection (Fan, Chen and Lin, 2005), but has
//! none of its set-up, which on twenty variables would cost several times the steps.

use std::hint::select_unpredictable;
use std::ops::Range;

use crate::linalg::vector::{dot, larger};
use crate::program::{GROUPS, KernelQp, SeparableCost};

/// Along a pair with less curvature than this, the step goes to a bound.
const LEAST_CURVATURE: f64 = 1e-12;

pub(crate) struct DenseSmo<'a> {
    qp: &'a KernelQp,
    /// The Gram matrix, row by row.
    matrix: &'a [f64],
    /// The variables of each group.
    spans: [Range<usize>; GROUPS],
    pub(crate) u: Vec<f64>,
    variables: Vec<Variable>,
    pub(crate) steps: usize,
}

#[derive(Clone, Copy)]
struct Variable {
    slope: f64,
    curvature: f64,
    /// What is added to the slope of a move up, and of a move down: infinite at a bound, and otherwise zero.
    walls: [f64; 2],
}

fn walls(cost: &SeparableCost, u: f64) -> [f64; 2] {
    [if u < cost.upper { 0.0 } else { f64::INFINITY }, if u > cost.lower { 0.0 } else { f64::NEG_INFINITY }]
}

impl<'a> DenseSmo<'a> {
    /// Whether each variable is one point's coefficient, with a linear cost, and each group's variables come together.
    pub(crate) fn suits(qp: &KernelQp) -> bool {
        let is_linear = |cost: &SeparableCost| cost.square == 0.0 && cost.kink == 0.0 && !cost.has_entropy();
        qp.is_plain()
            && qp.map.rows() == qp.costs.len()
            && qp.map.entries().all(|(point, j, _)| point == j && qp.offsets[j] == 0.0)
            && qp.costs.iter().all(is_linear)
            && qp.groups.is_sorted()
            && qp.groups.iter().all(|&group| usize::from(group) < GROUPS)
    }

    /// At a point that meets the groups' sums.
    pub(crate) fn new(qp: &'a KernelQp, matrix: &'a [f64], u: Vec<f64>) -> Self {
        let (order, middle) = (u.len(), qp.groups.partition_point(|&group| group == 0));
        let variables =
            matrix.chunks_exact(order).zip(&qp.costs).enumerate().map(|(j, (row, cost))| Variable {
                slope: qp.weight * dot(row, &u) + cost.linear,
                curvature: row[j],
                walls: walls(cost, u[j]),
            });
        Self { qp, matrix, spans: [0..middle, middle..order], variables: variables.collect(), u, steps: 0 }
    }

    /// A group's variable with the least slope upwards, that slope, and the greatest slope downwards.
    #[inline]
    fn extremes(&self, group: usize) -> (usize, f64, f64) {
        let (mut riser, mut rising, mut falling) = (0, f64::INFINITY, f64::NEG_INFINITY);
        for (j, Variable { slope, walls, .. }) in
            self.spans[group].clone().zip(&self.variables[self.spans[group].clone()])
        {
            (riser, rising) =
                select_unpredictable(slope + walls[0] < rising, (j, slope + walls[0]), (riser, rising));
            falling = larger(slope + walls[1], falling);
        }
        (riser, rising, falling)
    }

    /// Steps until no two slopes call for a step by more than `tolerance`, and tells whether it got there within `most_steps` in all.
    pub(crate) fn run(&mut self, tolerance: f64, most_steps: usize) -> bool {
        loop {
            let [first, second] = [0, 1].map(|group| self.extremes(group));
            let group = usize::from(second.2 - second.1 > first.2 - first.1);
            let (riser, rising, falling) = [first, second][group];
            if falling - rising <= tolerance {
                return true;
            } else if self.steps == most_steps || !self.step(group, riser) {
                return false;
            }
            self.steps += 1;
        }
    }

    /// Raises one variable, and lowers the partner with which that gains most. Tells whether there was one.
    #[inline]
    fn step(&mut self, group: usize, riser: usize) -> bool {
        let (order, span, own) = (self.u.len(), self.spans[group].clone(), self.variables[riser]);
        let row = &self.matrix[riser * order..][..order];
        let curvature = |other: &Variable, value: f64| {
            larger(own.curvature + other.curvature - 2.0 * value, LEAST_CURVATURE)
        };
        let (mut faller, mut most) = (riser, 0.0);
        for (j, (other, &value)) in span.clone().zip(self.variables[span.clone()].iter().zip(&row[span])) {
            let gain =
                larger(other.slope + other.walls[1] - own.slope, 0.0).powi(2) / curvature(other, value);
            (faller, most) = select_unpredictable(gain > most, (j, gain), (faller, most));
        }
        let (other, costs, weight) = (self.variables[faller], &self.qp.costs, self.qp.weight);
        let (to_top, to_bottom) = (costs[riser].upper - self.u[riser], self.u[faller] - costs[faller].lower);
        let length = ((other.slope - own.slope) / (weight * curvature(&other, row[faller])))
            .min(to_top)
            .min(to_bottom);
        self.u[riser] = if length < to_top { self.u[riser] + length } else { costs[riser].upper };
        self.u[faller] = if length < to_bottom { self.u[faller] - length } else { costs[faller].lower };
        for j in [riser, faller] {
            self.variables[j].walls = walls(&costs[j], self.u[j]);
        }
        for (variable, (up, down)) in
            self.variables.iter_mut().zip(row.iter().zip(&self.matrix[faller * order..]))
        {
            variable.slope += weight * length * (up - down);
        }
        faller != riser
    }

    /// Where each group's slopes meet: the mean of the free variables', or else between the extremes.
    pub(crate) fn levels(&self) -> [f64; GROUPS] {
        std::array::from_fn(|group| {
            let free = self.variables[self.spans[group].clone()]
                .iter()
                .filter(|variable| variable.walls == [0.0; 2]);
            let (count, sum) =
                free.fold((0.0, 0.0), |(count, sum), variable| (count + 1.0, sum + variable.slope));
            let (_, rising, falling) = self.extremes(group);
            [sum / count, rising.midpoint(falling), rising, falling]
                .into_iter()
                .find(|level| level.is_finite())
                .unwrap_or(0.0)
        })
    }
}
