//! The numbers of a Lagrangian at some multipliers.

use crate::linalg::vector::NoisySum;

/// `L = constant + Σ reduced_costsⱼ·xⱼ + Σ weightsₖ·entryₖ`, where an entry is that of a nonlinear node.
pub(super) struct Coefficients {
    pub(super) constant: f64,
    pub(super) reduced_costs: Vec<NoisySum>,
    pub(super) weights: Vec<NoisySum>,
    /// The objective's part of each reduced cost.
    pub(super) costs: Vec<f64>,
    /// What stands for 1 beside the objective.
    pub(super) unit: f64,
    pub(super) tolerance: f64,
}

impl Coefficients {
    /// The most of a column's reduced cost that is taken for zero: the tolerance times the size of its terms, and what the
    /// multipliers add up to the tolerance times the unit, since they may be all noise.
    pub(super) fn threshold(&self, column: usize) -> f64 {
        let size = self.reduced_costs[column].size;
        self.tolerance * size + (size - self.costs[column].abs()).min(self.tolerance * self.unit)
    }
}
