//! A problem as a reader collects it.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::mem::take;

use rustc_hash::FxHashMap;

use super::cone_row::cone_excess;
use super::number::{Parsed, quoted};
use super::terms::{row_sums, sum};
use super::text::legible;
use crate::error::{Error, Result};
use crate::interval::{Ball, Interval};
use crate::linalg::Triplet;
use crate::model::expr::functions::{constant, dot, quad_form};
use crate::model::expr::{Selection, Shape};
use crate::model::{Expr, Name, Problem, Relation, Sense, ToExpr, Variable};

/// Terms may repeat in any of its lists.
#[derive(Default)]
pub(super) struct Draft<'a> {
    pub(super) sense: Sense,
    pub(super) columns: Vec<Column<'a>>,
    numbers: FxHashMap<&'a str, usize>,
    pub(super) rows: Vec<Row>,
    costs: Vec<(usize, f64)>,
    pub(super) matrix: Vec<Triplet>,
    /// The terms `value·xᵢxⱼ` of the objective, with `i ≥ j`.
    products: Vec<Triplet>,
    /// The same for each quadratic row.
    row_products: BTreeMap<usize, Vec<Triplet>>,
    /// The objective's.
    pub(super) constants: Vec<f64>,
    /// What an MPS file calls the objective's row and its right-hand sides. A stochastic file uses those names.
    pub(super) objective_name: Option<&'a str>,
    pub(super) right_side_set: Option<&'a str>,
}

pub(super) struct Column<'a> {
    pub(super) name: &'a str,
    /// 0 unless one is given.
    pub(super) lower: Option<f64>,
    pub(super) upper: f64,
}

/// Its terms and constants add up to something within its bounds.
pub(super) struct Row {
    pub(super) name: String,
    pub(super) bounds: (f64, f64),
    pub(super) constants: Vec<f64>,
}

impl Row {
    /// Moves the constants into the bounds, unless that would round. Returns the constant that stays.
    fn fold(&mut self) -> Ball {
        let (constants, (lower, upper)) = (self.constants.iter().copied(), self.bounds);
        let less = |bound: f64| sum(constants.clone().chain([-bound]));
        let moved = |bound: f64| {
            if bound.is_finite() { less(bound).exact().map(|rest| 0.0 - rest) } else { Some(bound) }
        };
        if let Some(bounds) = moved(lower).zip(moved(upper)) {
            self.bounds = bounds;
            return Ball::ZERO;
        }
        // Several constants may cancel with a row's one bound, so that joins their sum.
        let has_one_bound = lower == upper || lower.is_infinite() || upper.is_infinite();
        let shift = match has_one_bound && self.constants.len() > 1 {
            true => {
                if lower.is_finite() {
                    lower
                } else {
                    upper
                }
            }
            false => 0.0,
        };
        self.bounds = (lower - shift, upper - shift);
        less(shift)
    }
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

/// Refuses bounds that no number can meet.
pub(super) fn allow_bounds(lower: f64, upper: f64) -> Parsed<()> {
    match lower == f64::INFINITY || upper == f64::NEG_INFINITY || lower.is_nan() || upper.is_nan() {
        true => Err("a bound of 1e20 or more in size is infinite, and no number can meet this one".into()),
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
                self.columns.push(Column { name, lower: None, upper: f64::INFINITY });
                Ok(*new.insert(self.columns.len() - 1))
            }
        }
    }

    /// Turns the last column into a constant of the objective, if it has this name, is fixed at 1, and has only a cost.
    pub(super) fn take_as_constant(&mut self, name: &str) {
        let Some((last, others)) = self.columns.split_last() else { return };
        let (j, products) = (others.len(), self.row_products.values().flatten().chain(&self.products));
        let mut used = self.matrix.iter().map(|entry| entry.1).chain(products.map(|entry| entry.0));
        if (last.name, last.lower, last.upper) == (name, Some(1.0), 1.0)
            && used.all(|used| used as usize != j)
        {
            self.constants.extend(self.costs.extract_if(.., |cost| cost.0 == j).map(|cost| cost.1));
            self.columns.pop();
        }
    }

    pub(super) fn declared_column(&self, name: &str) -> Parsed<usize> {
        self.numbers.get(name).copied().ok_or_else(|| format!("unknown column {}", quoted(name)))
    }

    /// Adds `value·xⱼ` to a row, or to the objective.
    pub(super) fn add_term(&mut self, row: Option<usize>, j: usize, value: f64) {
        match row {
            Some(row) => self.matrix.push((row as u32, j as u32, value)),
            None => self.costs.push((j, value)),
        }
    }

    /// Adds `value·xᵢxⱼ/divisor` to a row, or to the objective.
    pub(super) fn add_product(
        &mut self,
        row: Option<usize>,
        (i, j): (usize, usize),
        value: f64,
        divisor: f64,
    ) -> Parsed<()> {
        let quotient = value / divisor;
        // Intervals take every product near underflow for inexact, and a half is exact even there.
        let is_exact = match divisor {
            1.0 | 2.0 => quotient * divisor == value,
            _ => Interval::from(quotient) * divisor == Interval::from(value),
        };
        if !is_exact {
            return Err(format!(
                "{value:?} / {divisor:?} cannot be held exactly; write the quotient as one number"
            ));
        }
        let products = row.map_or(&mut self.products, |row| self.row_products.entry(row).or_default());
        products.push((i.max(j) as u32, i.min(j) as u32, quotient));
        Ok(())
    }

    pub(super) fn into_problem(mut self) -> Result<Problem> {
        let mut problem = Problem::new();
        let names = self.columns.iter().map(|column| column.name.to_owned()).collect();
        let x: Variable = problem.add_variable(Name::listed("x", names), Shape::vector(self.columns.len()));
        let bounds = self.columns.iter().map(|column| (column.lower.unwrap_or(0.0), column.upper));
        let (lower, upper): (Vec<f64>, Vec<f64>) = bounds.unzip();
        problem.set_bounds(x, Expr::vector(lower), Expr::vector(upper));
        problem.optimize(self.sense, self.objective(x));

        let activities = self.activities(x);
        let (names, (lower, upper)): (_, (Vec<f64>, Vec<f64>)) =
            self.rows.into_iter().map(|row| (row.name, row.bounds)).unzip();
        problem.add_constraint(Name::listed("rows", names), Relation::between(lower, activities, upper));
        // Every number was finite as it was read, so only a sum or a double of them can be at fault.
        let overflow = |_| Error::parse(None, "terms overflow to a number that is not finite");
        problem.checked().map_err(overflow)?;
        Ok(problem)
    }

    fn objective(&mut self, x: Variable) -> Expr {
        let n = self.columns.len();
        let affine = dot(Expr::computed("c", &row_sums(take(&mut self.costs), n)), x)
            + Expr::uniform(sum(self.constants.iter().copied()), Shape::SCALAR);
        match self.products.is_empty() {
            true => affine,
            false => {
                affine
                    + 0.5 * quad_form(x, constant("Q", Expr::from_triplets(n, n, &hessian(&self.products))))
            }
        }
    }

    /// The rows' bodies. Their bounds are changed to suit them.
    fn activities(&mut self, x: Variable) -> Expr {
        let (n, m) = (self.columns.len(), self.rows.len());
        let mut activities =
            constant("A", Expr::from_triplets(m, n, &self.matrix)).product(false, &x.to_expr());
        let constants = Vec::from_iter(self.rows.iter_mut().map(Row::fold));
        let mut has_terms = Vec::from_iter(constants.iter().map(|&constant| constant != Ball::ZERO));
        if has_terms.contains(&true) {
            activities += Expr::computed("b", &constants);
        }
        self.matrix.iter().for_each(|term| has_terms[term.0 as usize] |= term.2 != 0.0);
        for (i, products) in take(&mut self.row_products) {
            let cone = (!has_terms[i]).then(|| self.as_cone(i, &products, x)).flatten();
            let body = cone.unwrap_or_else(|| form_on_its_columns(x, &self.rows[i].name, &products));
            activities += body.scattered(Selection::Range { start: i, len: 1 }, Shape::vector(m));
        }
        activities
    }

    /// The body of a row of these products alone, if it states a cone. Its bound then becomes 0.
    fn as_cone(&mut self, row: usize, products: &[Triplet], x: Variable) -> Option<Expr> {
        let (sign, bound, bounds) = match self.rows[row].bounds {
            (f64::NEG_INFINITY, upper) if upper.is_finite() => (1.0, upper, (f64::NEG_INFINITY, 0.0)),
            (lower, f64::INFINITY) if lower.is_finite() => (-1.0, lower, (0.0, f64::INFINITY)),
            _ => return None,
        };
        let sign_of = |j: u32| {
            let column = &self.columns[j as usize];
            (column.lower.unwrap_or(0.0) >= 0.0).then_some(1.0).or((column.upper <= 0.0).then_some(-1.0))
        };
        let products = products.iter().map(|&(i, j, value)| (i, j, sign * value)).collect();
        let excess = cone_excess(products, -sign * bound, x, sign_of)?;
        self.rows[row].bounds = bounds;
        Some(sign * excess)
    }
}

/// The entries of the `Q` for which the products add up to `½xᵀQx`.
fn hessian(products: &[Triplet]) -> Vec<Triplet> {
    let entries = |&(i, j, value): &Triplet| match i == j {
        true => [Some((i, i, 2.0 * value)), None],
        false => [Some((i, j, value)), Some((j, i, value))],
    };
    products.iter().flat_map(entries).flatten().collect()
}

/// `½xᵀQx` over only the columns that `Q` has. A matrix of full order for each of many small rows would not fit in memory.
fn form_on_its_columns(x: Variable, row: &str, products: &[Triplet]) -> Expr {
    let mut entries = hessian(products);
    let mut columns = Vec::from_iter(entries.iter().map(|entry| entry.1 as usize));
    columns.sort_unstable();
    columns.dedup();
    let place = |j: u32| columns.partition_point(|&column| column < j as usize) as u32;
    entries.iter_mut().for_each(|(i, j, _)| (*i, *j) = (place(*i), place(*j)));
    let matrix = Expr::from_triplets(columns.len(), columns.len(), &entries);
    let own = if columns.len() == x.to_expr().len() { x.to_expr() } else { x.select(&columns) };
    0.5 * quad_form(own, constant(format!("Q[{row}]"), matrix))
}
