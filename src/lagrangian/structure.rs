//! A Lagrangian in numbers, apart from its multipliers.

use std::ops::Range;

use super::Lagrangian;
use super::coefficients::Coefficients;
use super::table::{Node, Table};
use crate::error::{Error, Result};
use crate::linalg::vector::{NoisySum, compensated_sum};
use crate::model::expr::Op;
use crate::model::{Expander, Multipliers, Side};

/// Bounds are listed for all the columns and then all the rows, the lower ones first.
pub(super) struct Structure {
    pub(super) table: Table,
    /// As the problem states them, and whether each is relaxed.
    bounds: [Vec<f64>; 2],
    is_relaxed: [Vec<bool>; 2],
    /// Those that are kept, with a row of one column moved to that column.
    pub(super) kept: [Vec<f64>; 2],
    /// The other kept rows, each with the first row of its cone, or itself.
    pub(super) kept_rows: Vec<(usize, usize)>,
    /// For each entry of the table, whether a multiplier weighs it.
    pub(super) varies: Vec<bool>,
    /// The entries of the atoms that have a domain.
    with_domain: Vec<Range<usize>>,
    unit: f64,
}

impl Structure {
    pub(super) fn new(lagrangian: &Lagrangian, unit: f64) -> Result<Self> {
        let model = lagrangian.problem.checked()?;
        let (table, n, bounds) = (Table::new(model)?, model.columns(), Expander::new(model).bounds()?);
        let mut kept = [f64::NEG_INFINITY, f64::INFINITY].map(|absent| vec![absent; n + model.rows()]);
        let mut is_relaxed = [(); 2].map(|()| vec![false; n + model.rows()]);
        let (mut kept_rows, mut varies) = (Vec::new(), vec![false; table.entries()]);
        for (target, block, span) in model.blocks() {
            for (k, side) in [Side::Lower, Side::Upper].into_iter().enumerate() {
                match lagrangian.kept.has(target, side) {
                    true => kept[k][span.clone()].copy_from_slice(&bounds[k][span.clone()]),
                    false => is_relaxed[k][span.clone()].fill(true),
                }
            }
            let cone = block.bounds.cone().map(|cone| cone.dimension());
            for row in span.filter_map(|index| index.checked_sub(n)) {
                if (0..2).any(|k| is_relaxed[k][n + row] && bounds[k][n + row].is_finite()) {
                    table.weights.column(row).for_each(|(entry, _)| varies[entry] = true);
                }
                if kept.iter().any(|side| side[n + row].is_finite())
                    && (cone.is_some() || !as_bound(&table, &mut kept, row))
                {
                    kept_rows.push((row, row - (row - block.start) % cone.unwrap_or(1)));
                }
            }
        }
        let has_domain = |node: &&Node| matches!(node.expr.op(), Op::Atom(atom, operands) if !atom.domain(operands).is_empty());
        let with_domain = table.nodes.iter().filter(has_domain).map(Node::entries).collect();
        Ok(Self { table, bounds, is_relaxed, kept, kept_rows, varies, with_domain, unit })
    }

    /// Whether an entry that has a domain is not itself a term of the Lagrangian.
    pub(super) fn may_drop_a_domain(&self, at: &Coefficients) -> bool {
        self.with_domain.iter().cloned().flatten().any(|entry| at.weights[entry].value() == 0.0)
    }

    /// The coefficients at these multipliers, by one product with the rows whose multipliers are not zero.
    #[track_caller]
    pub(super) fn at(&self, lagrangian: &Lagrangian, multipliers: &Multipliers) -> Result<Coefficients> {
        let (Self { table, bounds, is_relaxed, .. }, model) = (self, lagrangian.problem.model());
        multipliers.check_in(model)?;
        let (n, objective) = (model.columns(), model.rows());
        let (mut reduced_costs, mut weights) =
            (vec![NoisySum::default(); n], vec![NoisySum::default(); table.entries()]);
        let (mut constants, mut costs) = (vec![table.offsets[objective]], vec![0.0; n]);
        table.weights.column(objective).for_each(|(entry, weight)| weights[entry].add(weight));
        for (j, cost) in table.forms.column(objective) {
            reduced_costs[j].add(cost);
            costs[j] = cost;
        }
        let sides = multipliers.lower.iter().zip(&multipliers.upper).enumerate();
        for (index, (&lower, &upper)) in sides.filter(|(_, (lower, upper))| **lower != 0.0 || **upper != 0.0)
        {
            let mut net = 0.0;
            for (side, y) in
                [(0, -lower), (1, upper)].into_iter().filter(|&(side, y)| y != 0.0 && is_relaxed[side][index])
            {
                net += y;
                constants.push(-y * bounds[side][index]);
            }
            match index.checked_sub(n) {
                _ if net == 0.0 => {}
                None => reduced_costs[index].add(net),
                Some(row) => {
                    table.forms.column(row).for_each(|(j, value)| reduced_costs[j].add(net * value));
                    table.weights.column(row).for_each(|(entry, value)| weights[entry].add(net * value));
                    constants.push(net * table.offsets[row]);
                }
            }
        }
        let constant = compensated_sum(constants);
        if !(constant.is_finite() && reduced_costs.iter().chain(&weights).all(|total| total.size.is_finite()))
        {
            // This names the multiplier of an absent bound, if that is the cause.
            lagrangian.terms(multipliers)?;
            return Err(Error::Overflow { what: "the Lagrangian".into() });
        }
        Ok(Coefficients {
            constant,
            reduced_costs,
            weights,
            costs,
            unit: self.unit,
            tolerance: lagrangian.tolerance,
        })
    }
}

/// Moves the bounds of a row of one column to that column. Bounds that would cross, as rounding can make them, stay.
fn as_bound(table: &Table, [lower, upper]: &mut [Vec<f64>; 2], row: usize) -> bool {
    let (index, mut form) = (table.forms.rows() + row, table.forms.column(row));
    let (Some((j, factor)), None, 0) = (form.next(), form.next(), table.weights.span(row).len()) else {
        return false;
    };
    let ends = [lower[index], upper[index]].map(|bound| (bound - table.offsets[row]) / factor);
    let [low, high] = if factor > 0.0 { ends } else { [ends[1], ends[0]] };
    let overflows = ends
        .iter()
        .zip([lower[index], upper[index]])
        .any(|(end, bound)| end.is_finite() != bound.is_finite());
    let fits = !overflows && low.max(lower[j]) <= high.min(upper[j]);
    if fits {
        (lower[j], upper[j]) = (low.max(lower[j]), high.min(upper[j]));
    }
    fits
}
