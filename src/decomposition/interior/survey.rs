//! What the blocks add to the master's objective, and what they say of the sizes of things.

use super::pass::Scale;
use crate::decomposition::piece::Piece;
use crate::decomposition::team::Team;
use crate::linalg::vector::add_scaled;
use crate::presolve::{geometric_units, power_of_two};
use crate::program::Qp;

/// A geometric mean: the sum of some exponents, and their number.
type Mean = [f64; 2];

/// What there is one mean of.
#[derive(Clone, Copy)]
enum Sort {
    RowLimits,
    Bounds,
    Costs,
    Curvatures,
}

pub(super) struct Survey {
    means: [Mean; 4],
    /// The objective's.
    pub(super) constant: f64,
    /// The costs of the master's columns in the blocks.
    pub(super) costs: Vec<f64>,
    /// The units of the master's columns and rows in the blocks that use them.
    units: Vec<Mean>,
}

fn note(mean: &mut Mean, value: f64, count: f64) {
    if value.is_normal() {
        mean[0] += count * (f64::from((value.to_bits() >> 52) as u16 & 0x7ff) - 1023.0);
        mean[1] += count;
    }
}

fn value([exponents, count]: Mean) -> Option<f64> {
    (count > 0.0).then(|| (exponents / count).round().exp2())
}

impl Survey {
    pub(super) fn new(master: &Qp) -> Self {
        let (costs, units) = (vec![0.0; master.columns()], vec![[0.0; 2]; master.lower.len()]);
        Self { means: [[0.0; 2]; 4], constant: 0.0, costs, units }
    }

    /// Its objective counts for this `share` of another piece's.
    pub(super) fn add(&mut self, piece: &Piece, units: &[f64], share: f64) {
        let qp = &piece.qp;
        self.constant += qp.constant;
        for (k, &unit) in units.iter().enumerate() {
            let sort = if k < qp.columns() { Sort::Bounds } else { Sort::RowLimits };
            note(&mut self.means[sort as usize], qp.lower[k].abs().min(qp.upper[k].abs()) / unit, 1.0);
        }
        for (cost, &unit) in qp.linear.iter().zip(units) {
            note(&mut self.means[Sort::Costs as usize], cost * unit / piece.weight, share);
        }
        let curvatures = if qp.hessian.stored() > 0 { qp.hessian.diagonal() } else { Vec::new() };
        for (entry, &unit) in curvatures.iter().zip(units) {
            note(&mut self.means[Sort::Curvatures as usize], entry * unit * unit / piece.weight, share);
        }
        let mut is_used = vec![false; if piece.linked_rows.is_empty() { 0 } else { qp.rows() }];
        if !is_used.is_empty() {
            qp.matrix.entries().for_each(|(i, _, _)| is_used[i] = true);
        }
        for (k, place) in piece.links(self.costs.len()) {
            if k.checked_sub(qp.columns()).map_or_else(|| !qp.matrix.span(k).is_empty(), |i| is_used[i]) {
                note(&mut self.units[place], units[k], 1.0);
            }
        }
        piece.linked_columns.iter().for_each(|&(j, column)| self.costs[column] += qp.linear[j]);
    }

    /// Of all the threads and all the processes.
    pub(super) fn total(team: Team<'_>, master: &Qp, surveys: impl Iterator<Item = Self>) -> Self {
        let mut total = Self::new(master);
        for survey in surveys {
            add_scaled(total.means.as_flattened_mut(), 1.0, survey.means.as_flattened());
            add_scaled(total.units.as_flattened_mut(), 1.0, survey.units.as_flattened());
            add_scaled(&mut total.costs, 1.0, &survey.costs);
            total.constant += survey.constant;
        }
        team.sum(total.means.as_flattened_mut());
        team.sum(total.units.as_flattened_mut());
        team.sum(&mut total.costs);
        Self { constant: team.total(total.constant), ..total }
    }

    /// A linking variable has the unit that the blocks give it. A row's is that of its largest term, or of the blocks' shares together.
    pub(super) fn master_units(&self, master: &Qp) -> Vec<f64> {
        let (n, mut units) = (master.columns(), geometric_units(&master.matrix.without_zeros()));
        units[..n].iter_mut().zip(&self.units).for_each(|(unit, &mean)| *unit = value(mean).unwrap_or(*unit));
        let mut rows =
            Vec::from_iter(self.units[n..].iter().map(|&mean| value(mean).unwrap_or(0.0) * mean[1].sqrt()));
        master.matrix.entries().for_each(|(i, j, entry)| rows[i] = rows[i].max(entry.abs() * units[j]));
        units[n..]
            .iter_mut()
            .zip(rows)
            .for_each(|(unit, size)| *unit = if size > 0.0 { power_of_two(size) } else { 1.0 });
        units
    }

    /// Bounds often stand for infinity, so they count only if no row has a limit but zero.
    pub(super) fn scale(&self) -> Scale {
        let [limits, bounds, costs, curvatures] = self.means.map(value);
        let primal = limits
            .or(bounds)
            .or(costs.zip(curvatures).map(|(cost, curvature)| cost / curvature))
            .unwrap_or(1.0);
        let slope = costs.or(curvatures.map(|curvature| curvature * primal)).unwrap_or(1.0);
        Scale { primal, product: slope * primal }
    }

    pub(super) fn is_quadratic(&self) -> bool {
        self.means[Sort::Curvatures as usize][1] > 0.0
    }
}
