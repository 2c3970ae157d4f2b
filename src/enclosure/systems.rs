//! The three systems whose solutions bound a program: its points, its multipliers, and its directions of recession.

use super::affine::Affine;
use super::bounds::Reading;
use super::{Enclosed, System};
use crate::cone::Space;
use crate::interval::Interval;

const FREE: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];

impl Enclosed {
    /// Over `x`. Each feature vector is the one that was read, times the number in its first column.
    pub(super) fn primal_system(&self, readings: &[Reading]) -> System {
        let bounds = self.bounds.iter().map(|[lower, upper]| [lower.high(), upper.low()]).collect();
        let Some((_, first)) = self.features.first() else { return self.system(self.rows.clone(), bounds) };
        let mut stretch = Affine::empty(self.columns());
        (0..first.start).for_each(|j| stretch.push([(j, Interval::ONE)], Interval::ZERO));
        for ((_, columns), reading) in self.features.iter().zip(readings) {
            reading.values.iter().for_each(|&value| stretch.push([(columns.start, value)], Interval::ZERO));
        }
        self.system(self.rows.after(&stretch), bounds)
    }

    /// The point of that system which stands for the one that was read.
    pub(crate) fn unstretched(&self, x: &[f64]) -> Vec<f64> {
        let mut x = x.to_vec();
        self.features.iter().for_each(|(_, columns)| x[columns.clone()].fill(1.0));
        x
    }

    /// Over a direction that meets no bound and no curvature, and moves no feature vector and no function's arguments.
    pub(super) fn recession_system(&self) -> System {
        let unless_absent = |bound: f64| if bound.is_finite() { 0.0 } else { bound };
        let mut bounds = Vec::from_iter(
            self.bounds.iter().map(|[lower, upper]| [lower.high(), upper.low()].map(unless_absent)),
        );
        let arguments = self.functions.iter().map(|term| term.columns());
        self.features
            .iter()
            .map(|w| w.1.clone())
            .chain(arguments)
            .for_each(|columns| bounds[columns].fill([0.0; 2]));
        let mut rows = self.rows.clone();
        rows.append(&self.objective.inner.after(&self.objective.arguments));
        bounds.resize(self.columns() + rows.rows(), [0.0; 2]);
        self.system(rows.linear(), bounds)
    }

    fn system(&self, rows: Affine, bounds: Vec<[f64; 2]>) -> System {
        let n = self.columns();
        let cones =
            self.cones.iter().map(|(cone, rows)| (*cone, Space::Primal, n + rows.start..n + rows.end));
        System { rows, bounds, cones: cones.collect() }
    }

    /// Over a multiplier `z` for each row, and a point `ū` for the tangent of `uᵀSu`. Its rows are the reduced costs
    /// `q + 2FᵀSū − Aᵀz`, where `u = Fx + g`. A positive multiplier or reduced cost needs a lower bound, and a negative one an upper.
    pub(super) fn dual_system(&self) -> System {
        let (n, m, objective) = (self.columns(), self.rows(), &self.objective);
        let half_gradient = objective.inner.after(&objective.arguments);
        let entries = self.rows.entries().map(|(i, j, value)| (j, i, -value));
        let entries = entries.chain(half_gradient.entries().map(|(k, j, value)| (j, m + k, value * 2.0)));
        let mut costs = vec![Interval::ZERO; n];
        objective.linear.row(0).for_each(|(j, cost)| costs[j] = cost);

        let signs = |[lower, upper]: &[Interval; 2]| {
            [if upper.is_finite() { FREE[0] } else { 0.0 }, if lower.is_finite() { FREE[1] } else { 0.0 }]
        };
        let mut bounds = Vec::from_iter(self.bounds[n..].iter().map(signs));
        self.cones.iter().for_each(|(_, rows)| bounds[rows.clone()].fill(FREE));
        bounds.resize(m + half_gradient.rows(), FREE);
        let first = bounds.len();
        bounds.extend(self.bounds[..n].iter().map(signs));
        for ((_, columns), _) in
            self.features.iter().zip(&objective.weights).filter(|pair| pair.1.low() > 0.0)
        {
            bounds[first..][columns.clone()].fill(FREE);
        }
        let cones = self.cones.iter().map(|(cone, rows)| (*cone, Space::Dual, rows.clone())).collect();
        System { rows: Affine::new(first, entries, costs), bounds, cones }
    }
}
