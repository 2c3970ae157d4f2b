//! A linear program in the form that the simplex method works on, and in units that make its numbers about 1.

use crate::linalg::Sparse;
use crate::presolve::{geometric_units, power_of_two, quantile_size};
use crate::program::Qp;

/// Minimise `cᵀv` subject to `[A −I]v = 0` and `lower ≤ v ≤ upper`. The units are powers of two, so nothing is rounded.
pub(super) struct Form {
    pub(super) matrix: Sparse,
    /// Its transpose.
    pub(super) rows: Sparse,
    pub(super) costs: Vec<f64>,
    pub(super) lower: Vec<f64>,
    pub(super) upper: Vec<f64>,
    pub(super) is_fixed: Vec<bool>,
    /// What 1 stands for in each variable, and in the objective.
    pub(super) units: Vec<f64>,
    pub(super) cost_unit: f64,
}

impl Form {
    /// `x` is near the solution, and shows which limits say something about its size.
    pub(super) fn new(qp: &Qp, x: &[f64]) -> Self {
        let (n, m) = (qp.columns(), qp.rows());
        let mut matrix = qp.matrix.without_zeros();
        let mut units = geometric_units(&matrix);
        let factors = Vec::from_iter(units[n..].iter().map(|unit| unit.recip()));
        for (j, unit) in units[..n].iter_mut().enumerate().filter(|(j, _)| !matrix.span(*j).is_empty()) {
            let largest = matrix.column(j).fold(0.0, |most, (i, value)| (value.abs() * factors[i]).max(most));
            *unit = power_of_two(largest.recip());
        }
        matrix.scale(&factors, &units[..n]);
        (0..m).for_each(|i| matrix.push_column([(i, -1.0)]));

        // A limit that is far beyond the point may stand for infinity.
        let mut values = vec![0.0; n + m];
        qp.write_activities(&mut values, x);
        let reached = (0..n + m).flat_map(|k| {
            [qp.lower[k], qp.upper[k]]
                .map(|limit| if limit.abs() <= 2.0 * values[k].abs() { limit / units[k] } else { 0.0 })
        });
        let size = power_of_two(quantile_size(reached, 0.5).unwrap_or(1.0));
        units.iter_mut().for_each(|unit| *unit *= size);
        let costs = qp.linear.iter().zip(&units).map(|(cost, unit)| cost * unit);
        let cost_unit = power_of_two(quantile_size(costs, 0.5).unwrap_or(size));

        let (rows, zeros) = (matrix.transpose(), || vec![0.0; n + m]);
        let mut form = Self {
            matrix,
            rows,
            costs: zeros(),
            lower: zeros(),
            upper: zeros(),
            is_fixed: vec![false; n + m],
            units,
            cost_unit,
        };
        form.follow_vectors(qp);
        form
    }

    /// Takes new costs and limits, in the same units.
    pub(super) fn follow_vectors(&mut self, qp: &Qp) {
        for (k, unit) in self.units.iter().enumerate() {
            (self.lower[k], self.upper[k]) = (qp.lower[k] / unit, qp.upper[k] / unit);
            self.is_fixed[k] = self.lower[k] == self.upper[k];
            self.costs[k] = qp.linear.get(k).map_or(0.0, |cost| cost * unit / self.cost_unit);
        }
    }

    /// The number of all the variables.
    pub(super) fn width(&self) -> usize {
        self.units.len()
    }

    /// The number of those that are not rows.
    pub(super) fn columns(&self) -> usize {
        self.width() - self.matrix.rows()
    }

    /// Where a variable rests if it is not basic: at its nearer limit, or at zero if it has none.
    pub(super) fn resting_place(&self, k: usize, value: f64) -> f64 {
        let nearer =
            if value - self.lower[k] <= self.upper[k] - value { self.lower[k] } else { self.upper[k] };
        if nearer.is_finite() { nearer } else { 0.0 }
    }
}
