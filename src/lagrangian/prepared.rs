//! What the dual function needs of a Lagrangian at any multipliers, found once.

use std::collections::hash_map::Entry;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::Lagrangian;
use super::components::{Components, Members};
use super::part::Part;
use super::separable::{Closed, Separable, Term};
use super::table::Table;
use super::whole::{Form, Whole};
use crate::error::{Error, Result};
use crate::linalg::vector::{NoisySum, compensated_sum};
use crate::model::{Expander, Multipliers, Problem, Side};

/// Beyond this many components to solve, neighbours share a solve, whose fixed cost would be most of theirs.
const MAX_PARTS: usize = 256;

pub(crate) struct Prepared {
    structure: Structure,
    /// What stands for 1 beside the objective.
    unit: f64,
    /// There is none with a feature vector, or if a supplied variable is tied to another.
    pub(crate) split: Option<Split>,
}

/// The Lagrangian in numbers. Limits are for all the columns and then all the rows, the lower ones first.
pub(super) struct Structure {
    pub(super) table: Table,
    /// As the problem states them, and whether each is relaxed.
    limits: [Vec<f64>; 2],
    is_relaxed: [Vec<bool>; 2],
    /// Those that are kept, with a row of one column moved to that column.
    pub(super) kept: [Vec<f64>; 2],
    /// For each entry of the table, whether a multiplier weighs it.
    pub(super) varies: Vec<bool>,
}

/// The independent blocks, by how each is minimised.
pub(crate) struct Split {
    components: Components,
    separable: Separable,
    wholes: Vec<Whole>,
    pub(crate) solved: Vec<Part>,
    /// All that the user's minimisers decide.
    pub(crate) supplied: Option<Part>,
}

/// `L = constant + Σ slopesⱼxⱼ + Σ weightsₖ·entryₖ`, at some multipliers.
pub(crate) struct Coefficients {
    pub(crate) constant: f64,
    pub(crate) reduced_costs: Vec<NoisySum>,
    pub(super) weights: Vec<NoisySum>,
    /// The objective's part of each reduced cost.
    costs: Vec<f64>,
    pub(crate) unit: f64,
    pub(crate) tolerance: f64,
}

/// Fills a cell without holding its lock: `make` may wait on rayon, whose other jobs may want the same cell.
pub(crate) fn cached<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}

impl Prepared {
    pub(crate) fn new(lagrangian: &Lagrangian, unit: f64) -> Result<Self> {
        let (structure, rows) = Structure::new(lagrangian)?;
        let is_plain = lagrangian.problem.model().features.is_empty();
        let split = if is_plain { Split::new(lagrangian, &structure, &rows)? } else { None };
        Ok(Self { structure, unit, split })
    }

    /// One product with the rows whose multipliers are not zero.
    #[track_caller]
    pub(crate) fn at(&self, lagrangian: &Lagrangian, multipliers: &Multipliers) -> Result<Coefficients> {
        let (Structure { table, limits, is_relaxed, .. }, model) =
            (&self.structure, lagrangian.problem.model());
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
                constants.push(-y * limits[side][index]);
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
            // This names the multiplier of an absent limit, if that is the cause.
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

    /// The minimum over each column that has a closed form.
    pub(crate) fn closed(&self, split: &Split, at: &Coefficients) -> impl Iterator<Item = (usize, Closed)> {
        split
            .separable
            .minima(at, &self.structure.kept)
            .chain(split.wholes.iter().flat_map(|whole| whole.minima(at)))
    }

    /// Parts for those of them whose closed form has failed.
    pub(crate) fn parts_for(&self, split: &Split, whole: &Problem, columns: &[usize]) -> Vec<Part> {
        parts(whole, &self.structure, &split.components, columns)
    }
}

impl Coefficients {
    /// The most of a column's reduced cost that is taken for zero: the tolerance times the size of its terms, and what the
    /// multipliers add up to the tolerance times the unit, since they may be all noise.
    pub(crate) fn leeway(&self, column: usize) -> f64 {
        let size = self.reduced_costs[column].size;
        self.tolerance * size + (size - self.costs[column].abs()).min(self.tolerance * self.unit)
    }
}

impl Structure {
    /// With the rows that stay kept, each with the first row of its cone, or itself.
    fn new(lagrangian: &Lagrangian) -> Result<(Self, Vec<(usize, usize)>)> {
        let model = lagrangian.problem.checked()?;
        let (table, n, limits) = (Table::new(model)?, model.columns(), Expander::new(model).limits()?);
        let mut kept = [f64::NEG_INFINITY, f64::INFINITY].map(|absent| vec![absent; n + model.rows()]);
        let mut is_relaxed = [(); 2].map(|()| vec![false; n + model.rows()]);
        let (mut rows, mut varies) = (Vec::new(), vec![false; table.entries()]);
        for (target, block, span) in model.blocks() {
            for (k, side) in [Side::Lower, Side::Upper].into_iter().enumerate() {
                match lagrangian.kept.has(target, side) {
                    true => kept[k][span.clone()].copy_from_slice(&limits[k][span.clone()]),
                    false => is_relaxed[k][span.clone()].fill(true),
                }
            }
            let cone = block.limits.cone().map(|cone| cone.dimension());
            for row in span.filter_map(|index| index.checked_sub(n)) {
                if (0..2).any(|k| is_relaxed[k][n + row] && limits[k][n + row].is_finite()) {
                    table.weights.column(row).for_each(|(entry, _)| varies[entry] = true);
                }
                if kept.iter().any(|side| side[n + row].is_finite())
                    && (cone.is_some() || !as_bound(&table, &mut kept, row))
                {
                    rows.push((row, row - (row - block.start) % cone.unwrap_or(1)));
                }
            }
        }
        Ok((Self { table, limits, is_relaxed, kept, varies }, rows))
    }
}

/// Moves the limits of a row of one column to that column. Limits that would cross, as rounding can make them, stay.
fn as_bound(table: &Table, [lower, upper]: &mut [Vec<f64>; 2], row: usize) -> bool {
    let (index, mut form) = (table.forms.rows() + row, table.forms.column(row));
    let (Some((j, factor)), None, 0) = (form.next(), form.next(), table.weights.span(row).len()) else {
        return false;
    };
    let ends = [lower[index], upper[index]].map(|limit| (limit - table.offsets[row]) / factor);
    let [low, high] = if factor > 0.0 { ends } else { [ends[1], ends[0]] };
    let overflows = ends
        .iter()
        .zip([lower[index], upper[index]])
        .any(|(end, limit)| end.is_finite() != limit.is_finite());
    let fits = !overflows && low.max(lower[j]) <= high.min(upper[j]);
    if fits {
        (lower[j], upper[j]) = (low.max(lower[j]), high.min(upper[j]));
    }
    fits
}

impl Split {
    fn new(lagrangian: &Lagrangian, structure: &Structure, rows: &[(usize, usize)]) -> Result<Option<Self>> {
        let (whole, model, table) = (&lagrangian.problem, lagrangian.problem.model(), &structure.table);
        let mut is_term = structure.varies.clone();
        table.weights.column(model.rows()).for_each(|(entry, _)| is_term[entry] = true);
        let components = Components::new(table, &is_term, rows);
        let (mut separable, own) = Separable::new(&mut Expander::new(model), table, &is_term)?;
        let mut owners = vec![None; model.columns()];
        for (k, oracle) in lagrangian.oracles.iter().enumerate() {
            owners[oracle.columns(model)?].fill(Some(k));
        }

        let (mut solved, mut supplied, mut wholes, mut forms) =
            (Vec::new(), Vec::new(), Vec::new(), FxHashMap::default());
        let mut as_whole = |members: &Members| -> Result<Option<Whole>> {
            let is_free = |&j: &usize| structure.kept.iter().all(|side| side[j].is_infinite());
            let mut terms = members.entries.iter().filter(|&&entry| is_term[entry]);
            let (Some(&entry), None, true) =
                (terms.next(), terms.next(), members.rows.is_empty() && members.columns.iter().all(is_free))
            else {
                return Ok(None);
            };
            let form = match forms.entry(table.node_of(entry)) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => {
                    let form = Form::of(&mut Expander::new(model), &table.nodes[*new.key()].expr)?;
                    new.insert(form.map(Arc::new))
                }
            };
            Ok(form.as_ref().and_then(|form| Whole::new(form, table, entry, members)))
        };
        for (component, members) in components.iter() {
            let Members { columns, entries, rows } = &members;
            let owner = columns.first().and_then(|&j| owners[j]);
            if columns.iter().any(|&j| owners[j] != owner) {
                return Ok(None);
            }
            let terms: Option<Vec<Term>> = entries.iter().filter(|&&k| is_term[k]).map(|&k| own[k]).collect();
            match (&columns[..], terms) {
                _ if owner.is_some() => supplied.push(component),
                (&[j], Some(terms))
                    if rows.is_empty()
                        && structure.kept[0][j] <= structure.kept[1][j]
                        && separable.admit(j, &terms) => {}
                _ if let Some(whole) = as_whole(&members)? => wholes.push(whole),
                _ => solved.push(component),
            }
        }
        let supplied =
            (!supplied.is_empty()).then(|| Part::new(whole, structure, components.members(&supplied)));
        let solved = parts(whole, structure, &components, &solved);
        Ok(Some(Self { components, separable, wholes, solved, supplied }))
    }
}

fn parts(whole: &Problem, structure: &Structure, components: &Components, chosen: &[usize]) -> Vec<Part> {
    let bundles = chosen.chunks(chosen.len().div_ceil(MAX_PARTS).max(1));
    bundles.map(|bundle| Part::new(whole, structure, components.members(bundle))).collect()
}
