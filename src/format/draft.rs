//! A problem as a reader collects it.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::number::{Parsed, quoted};
use super::text::legible;
use crate::error::{Error, Result};
use crate::linalg::vector::Total;
use crate::linalg::{Sparse, Triplet};
use crate::model::expr::functions::{constant, dot, quad_form};
use crate::model::expr::{Selection, Shape};
use crate::model::{Expr, Name, Problem, Relation, Sense, ToExpr, Variable};

#[derive(Default)]
pub(super) struct Draft<'a> {
    pub(super) sense: Sense,
    pub(super) columns: Vec<Column<'a>>,
    numbers: FxHashMap<&'a str, usize>,
    /// Each row's name and limits.
    pub(super) rows: Vec<(String, f64, f64)>,
    pub(super) matrix: Vec<Triplet>,
    /// Both triangles of `Q` in `½xᵀQx`.
    pub(super) hessian: Vec<Triplet>,
    /// The same for each quadratic row.
    row_hessians: BTreeMap<usize, Vec<Triplet>>,
    pub(super) constant: f64,
}

pub(super) struct Column<'a> {
    pub(super) name: &'a str,
    pub(super) cost: Total,
    /// 0 unless one is given.
    pub(super) lower: Option<f64>,
    pub(super) upper: f64,
}

/// Refuses an integer variable, unless the relaxation was asked for.
pub(super) fn allow_integer(name: &str, relax: bool) -> Parsed<()> {
    let refusal = || {
        format!(
            "{} is an integer or binary variable; only the relaxation can be solved (--relax)",
            quoted(name)
        )
    };
    if relax { Ok(()) } else { Err(refusal()) }
}

/// Refuses limits that no number can meet.
pub(super) fn allow_limits(lower: f64, upper: f64) -> Parsed<()> {
    match lower == f64::INFINITY || upper == f64::NEG_INFINITY || lower.is_nan() || upper.is_nan() {
        true => Err("a limit of 1e20 or more in size is infinite, and no number can meet this one".into()),
        false => Ok(()),
    }
}

impl<'a> Draft<'a> {
    /// The column of this name, which is added if it is new.
    pub(super) fn column(&mut self, name: &'a str) -> Parsed<usize> {
        match self.numbers.entry(name) {
            Entry::Occupied(known) => Ok(*known.get()),
            Entry::Vacant(new) => {
                let name = legible(name)?;
                self.columns.push(Column { name, cost: Total::default(), lower: None, upper: f64::INFINITY });
                Ok(*new.insert(self.columns.len() - 1))
            }
        }
    }

    pub(super) fn declared_column(&self, name: &str) -> Parsed<usize> {
        self.numbers.get(name).copied().ok_or_else(|| format!("unknown column {}", quoted(name)))
    }

    /// Adds `value·xᵢxⱼ` to a row, or to the objective.
    pub(super) fn add_product(&mut self, row: Option<usize>, i: usize, j: usize, value: f64) {
        let hessian = row.map_or(&mut self.hessian, |row| self.row_hessians.entry(row).or_default());
        hessian.extend([(i as u32, j as u32, value), (j as u32, i as u32, value)]);
    }

    pub(super) fn into_problem(self) -> Result<Problem> {
        let (n, m, mut problem) = (self.columns.len(), self.rows.len(), Problem::new());
        let names = self.columns.iter().map(|column| column.name.to_owned()).collect();
        let x: Variable = problem.add_variable(Name::listed("x", names), Shape::vector(n));
        let of_columns = |field: fn(&Column<'_>) -> f64| {
            Expr::vector(self.columns.iter().map(field).collect::<Vec<f64>>())
        };
        problem.set_bounds(
            x,
            of_columns(|column| column.lower.unwrap_or(0.0)),
            of_columns(|column| column.upper),
        );

        let mut objective = dot(constant("c", of_columns(|column| column.cost.value())), x) + self.constant;
        if !self.hessian.is_empty() {
            objective +=
                0.5 * quad_form(x, constant("Q", Expr::sparse(Sparse::from_triplets(n, n, &self.hessian))));
        }
        problem.optimize(self.sense, objective);

        let mut activities = constant("A", Expr::sparse(Sparse::from_triplets(m, n, &self.matrix)))
            .product(false, &x.to_expr());
        for (&row, hessian) in &self.row_hessians {
            let form = form_on_its_columns(x, &format!("Q[{}]", self.rows[row].0), hessian);
            activities += form.scattered(Selection::Range { start: row, len: 1 }, Shape::vector(m));
        }
        let (names, (lower, upper)): (_, (Vec<f64>, Vec<f64>)) =
            self.rows.into_iter().map(|(name, l, u)| (name, (l, u))).unzip();
        problem.add_constraint(Name::listed("rows", names), Relation::between(lower, activities, upper));
        // Every number was finite as it was read, so only a sum of them can be at fault.
        problem
            .checked()
            .map_err(|_| Error::parse(None, "repeated terms overflow to a number that is not finite"))?;
        Ok(problem)
    }
}

/// `½xᵀQx` over only the columns that `Q` has. A matrix of full order for each of many small rows would not fit in memory.
fn form_on_its_columns(x: Variable, name: &str, hessian: &[Triplet]) -> Expr {
    let mut columns = Vec::from_iter(hessian.iter().map(|entry| entry.1 as usize));
    columns.sort_unstable();
    columns.dedup();
    let place = |j: u32| columns.partition_point(|&column| column < j as usize) as u32;
    let entries = Vec::from_iter(hessian.iter().map(|&(i, j, value)| (place(i), place(j), value)));
    let matrix = Expr::sparse(Sparse::from_triplets(columns.len(), columns.len(), &entries));
    let own = if columns.len() == x.to_expr().len() { x.to_expr() } else { x.select(&columns) };
    0.5 * quad_form(own, constant(name, matrix))
}
