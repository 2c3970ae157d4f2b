//! Some components of a Lagrangian, as a problem of their own whose size is theirs.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::coefficients::Coefficients;
use super::components::Members;
use super::once::cached;
use super::structure::Structure;
use super::table::Table;
use crate::compile::conic_form;
use crate::error::Result;
use crate::linalg::Sparse;
use crate::model::expr::{Selection, Shape};
use crate::model::{Bounds, Expr, Membership, Problem, Relation, Sense, ToExpr};

pub(super) struct Part {
    /// The whole problem's columns that its one variable stands for.
    pub(super) columns: Vec<usize>,
    /// With the kept constraints, and no objective.
    problem: Problem,
    x: Expr,
    /// Each curved node, and the table's entries that it stands for.
    nodes: Vec<(Expr, Vec<usize>)>,
    /// The conic form without the linear terms, if no multiplier weighs a curved one.
    fixed_form: Option<OnceLock<Option<Problem>>>,
}

/// Writes the table's lines in a part's variable.
struct Writer<'a> {
    table: &'a Table,
    columns: &'a [usize],
    x: Expr,
    nodes: Vec<(Expr, Vec<usize>)>,
    /// For each entry, its node among those and its place in that node.
    places: FxHashMap<usize, (usize, usize)>,
}

impl Part {
    pub(super) fn new(whole: &Problem, structure: &Structure, members: Members) -> Self {
        let (Members { columns, entries, rows }, model) = (members, whole.model());
        let mut problem = whole.with_same_parameters();
        let variable = problem.vector("x", columns.len());
        let bounds = |indices: &[usize], offset: usize| {
            structure
                .kept
                .each_ref()
                .map(|all| Expr::vector(Vec::from_iter(indices.iter().map(|k| all[offset + k]))))
        };
        if columns.iter().any(|&j| structure.kept.iter().any(|side| side[j].is_finite())) {
            let [lower, upper] = bounds(&columns, 0);
            problem.set_bounds(variable, lower, upper);
        }
        let (table, x) = (&structure.table, variable.to_expr());
        let mut writer =
            Writer { table, columns: &columns, x, nodes: Vec::new(), places: FxHashMap::default() };
        writer.write_nodes(&entries);

        let block_of = |row: usize| model.constraints.partition_point(|block| block.span().end <= row);
        for run in rows.chunk_by(|&a, &b| block_of(a) == block_of(b)) {
            let (block, body) = (&model.constraints[block_of(run[0])], writer.lines(run));
            let relation = match (block.bounds.cone(), bounds(run, model.columns())) {
                (Some(cone), _) => {
                    let set = Membership { cone, is_rotated: false, parts: Vec::new() };
                    Relation { body, bounds: Bounds::Cone(Arc::new(set)) }
                }
                (None, [lower, upper]) => Relation::between(lower, body, upper),
            };
            problem.constrain(&block.name.text, relation);
        }
        let fixed_form = (!entries.iter().any(|&entry| structure.varies[entry])).then(OnceLock::new);
        let Writer { x, nodes, .. } = writer;
        Self { columns, problem, x, nodes, fixed_form }
    }

    /// The minimisation of its terms.
    pub(super) fn stated(&self, at: &Coefficients) -> Problem {
        minimising(&self.problem, self.curved(at).plus(&self.linear(at)))
    }

    /// The conic form of what is `stated`, unless that is conic already.
    pub(super) fn conic(&self, stated: &Problem, at: &Coefficients) -> Result<Option<Problem>> {
        let Some(cell) = &self.fixed_form else { return conic_form(stated) };
        let form = cached(cell, || conic_form(&minimising(&self.problem, self.curved(at))))?;
        Ok(form.as_ref().map(|form| minimising(form, form.model().objective.plus(&self.linear(at)))))
    }

    /// Whether its curved terms are the same at all multipliers.
    pub(super) fn has_fixed_curvature(&self) -> bool {
        self.fixed_form.is_some()
    }

    fn linear(&self, at: &Coefficients) -> Expr {
        Expr::vector(Vec::from_iter(self.columns.iter().map(|&j| at.reduced_costs[j].value())))
            .inner_product(&self.x)
    }

    fn curved(&self, at: &Coefficients) -> Expr {
        let weighed = |(node, entries): &(Expr, Vec<usize>)| {
            Expr::vector(Vec::from_iter(entries.iter().map(|&entry| at.weights[entry].value())))
                .inner_product(node)
        };
        self.nodes.iter().map(weighed).sum()
    }
}

fn minimising(problem: &Problem, objective: Expr) -> Problem {
    let mut problem = problem.clone();
    problem.optimize(Sense::Minimize, objective);
    problem
}

impl Writer<'_> {
    /// Copies the nodes of these entries, with no other entry, and operands before their users.
    fn write_nodes(&mut self, entries: &[usize]) {
        let table = self.table;
        let mut runs: Vec<&[usize]> =
            entries.chunk_by(|&a, &b| table.node_of(a) == table.node_of(b)).collect();
        runs.sort_by_key(|run| table.nodes[table.node_of(run[0])].expr.serial());
        for run in runs {
            let node = &table.nodes[table.node_of(run[0])];
            let mut op = node.expr.op().clone();
            for (operand, all) in op.operands_mut().iter_mut().zip(&node.operands) {
                let lines: Vec<usize> = run.iter().flat_map(|&entry| node.lines(all, entry)).collect();
                let by_entry = Shape::new(lines.len() / run.len(), run.len());
                let shape = if node.expr.len() == 1 { operand.dimensions() } else { by_entry.transposed() };
                let written = if operand.is_data() { self.offsets(&lines) } else { self.lines(&lines) };
                *operand = written.selected(Selection::transposing(by_entry), shape);
            }
            self.places.extend(run.iter().enumerate().map(|(k, &entry)| (entry, (self.nodes.len(), k))));
            self.nodes.push((Expr::node(op, Shape::vector(run.len())), run.to_vec()));
        }
    }

    fn offsets(&self, lines: &[usize]) -> Expr {
        Expr::vector(Vec::from_iter(lines.iter().map(|&line| self.table.offsets[line])))
    }

    /// A vector with an entry for each of these lines.
    fn lines(&self, lines: &[usize]) -> Expr {
        let (mut forms, mut uses) = (Sparse::with_capacity(self.columns.len(), lines.len(), 0), Vec::new());
        let local = |(j, value): (usize, f64)| (self.columns.partition_point(|&own| own < j), value);
        for (k, &line) in lines.iter().enumerate() {
            forms.push_column(self.table.forms.column(line).map(local));
            uses.extend(
                self.table.weights.column(line).map(|(entry, weight)| (self.places[&entry], k, weight)),
            );
        }
        uses.sort_by_key(|((node, _), ..)| *node);
        let affine = Expr::sparse(forms).product(true, &self.x).plus(&self.offsets(lines));
        uses.chunk_by(|a, b| a.0.0 == b.0.0).fold(affine, |sum, run| {
            let chosen = self.nodes[run[0].0.0].0.part(&run.iter().map(|term| term.0.1).collect());
            let weighed = Expr::vector(Vec::from_iter(run.iter().map(|term| term.2))).times(&chosen);
            sum.plus(&weighed.scattered(run.iter().map(|term| term.1).collect(), Shape::vector(lines.len())))
        })
    }
}
