//! A problem as a reader collects it.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::mem::take;

use rustc_hash::FxHashMap;

use super::cone_row::ConeRow;
use super::number::{Parsed, quoted};
use super::terms::{Terms, exact_sum, unfolded_product};
use super::text::legible;
use crate::error::{Error, Result};
use crate::interval::Interval;
use crate::linalg::{Sparse, Triplet, claim};
use crate::model::expr::functions::{constant, dot, quad_form};
use crate::model::expr::{Selection, Shape};
use crate::model::{Expr, Name, Problem, Relation, Sense, ToExpr, Variable};

/// The bytes that each entry of a matrix takes while a sum of matrices is evaluated.
const BYTES_PER_SUMMED_ENTRY: f64 = 80.0;

/// Terms may repeat in any of its lists.
#[derive(Default)]
pub(super) struct Draft<'a> {
    pub(super) sense: Sense,
    pub(super) columns: Vec<Column<'a>>,
    numbers: FxHashMap<&'a str, usize>,
    pub(super) rows: Vec<Row>,
    /// The objective's terms, as a column.
    costs: Vec<Triplet>,
    pub(super) matrix: Vec<Triplet>,
    /// The terms `value·xᵢxⱼ` of the objective, with `i ≥ j`.
    products: Vec<Triplet>,
    /// The same for each quadratic row.
    row_products: BTreeMap<usize, Vec<Triplet>>,
    /// The objective's.
    pub(super) constants: Vec<f64>,
}

pub(super) struct Column<'a> {
    pub(super) name: &'a str,
    /// 0 unless one is given.
    pub(super) lower: Option<f64>,
    pub(super) upper: f64,
}

/// Its terms and constants add up to something within its limits.
pub(super) struct Row {
    pub(super) name: String,
    pub(super) limits: (f64, f64),
    pub(super) constants: Vec<f64>,
}

impl Row {
    /// Moves the constants into the limits, unless that would round.
    fn fold(&mut self) {
        let moved = |limit: f64| match limit.is_finite() {
            true => exact_sum(self.constants.iter().map(|value| -value).chain([limit])),
            false => Some(limit),
        };
        if let Some(limits) = moved(self.limits.0).zip(moved(self.limits.1)) {
            (self.limits, self.constants) = (limits, Vec::new());
        }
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
                self.columns.push(Column { name, lower: None, upper: f64::INFINITY });
                Ok(*new.insert(self.columns.len() - 1))
            }
        }
    }

    pub(super) fn declared_column(&self, name: &str) -> Parsed<usize> {
        self.numbers.get(name).copied().ok_or_else(|| format!("unknown column {}", quoted(name)))
    }

    /// Adds `value·xⱼ` to a row, or to the objective.
    pub(super) fn add_term(&mut self, row: Option<usize>, j: usize, value: f64) {
        match row {
            Some(row) => self.matrix.push((row as u32, j as u32, value)),
            None => self.costs.push((j as u32, 0, value)),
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

        let (activities, rounding) = self.activities(x)?;
        let (names, (lower, upper)): (_, (Vec<f64>, Vec<f64>)) =
            self.rows.into_iter().map(|row| (row.name, row.limits)).unzip();
        problem.add_constraint(Name::listed("rows", names), Relation::between(lower, activities, upper));
        problem.edit().rounding = rounding;
        // Every number was finite as it was read, so only a sum or a double of them can be at fault.
        let overflow = |_| Error::parse(None, "terms overflow to a number that is not finite");
        problem.checked().map_err(overflow)?;
        Ok(problem)
    }

    fn objective(&mut self, x: Variable) -> Expr {
        let (n, costs, products) =
            (self.columns.len(), Terms::of(take(&mut self.costs)), Terms::of(take(&mut self.products)));
        let constants = Terms::of(self.constants.iter().map(|&value| (0, 0, value)).collect());
        let mut objective = dot(constant("c", costs.folded_vector(n)), x)
            + unfolded_product(
                &Vec::from_iter(costs.apart.iter().map(|&(j, _, value)| (0, j, value))),
                1,
                &x.to_expr(),
            )
            + constants.folded_vector(1)
            + unfolded_product(&constants.apart, 1, &Expr::from(1.0));
        if !products.folded.is_empty() {
            let hessian = Sparse::from_triplets(n, n, &hessian(&products.folded));
            objective += 0.5 * quad_form(x, constant("Q", Expr::sparse(hessian)));
        }
        if !products.apart.is_empty() {
            let factors = |column: fn(&Triplet) -> u32| {
                x.select(products.apart.iter().map(|term| column(term) as usize))
            };
            let weights = Vec::from_iter((0..).zip(&products.apart).map(|(k, term)| (0, k, term.2)));
            objective +=
                unfolded_product(&weights, 1, &factors(|term| term.0).times(&factors(|term| term.1)));
        }
        objective
    }

    /// The rows' bodies, and the relative error of their coefficients. The limits are changed to suit them.
    fn activities(&mut self, x: Variable) -> Result<(Expr, f64)> {
        let (n, m, linear) = (self.columns.len(), self.rows.len(), Terms::of(take(&mut self.matrix)));
        self.rows.iter_mut().filter(|row| !row.constants.is_empty()).for_each(Row::fold);
        let constants = Vec::from_iter(
            (0..).zip(&self.rows).flat_map(|(i, row)| row.constants.iter().map(move |&value| (i, 0, value))),
        );
        let mut activities = constant("A", linear.folded_matrix(m, n)).product(false, &x.to_expr())
            + unfolded_product(&linear.apart, m, &x.to_expr())
            + unfolded_product(&constants, m, &Expr::from(1.0));

        let (mut has_terms, mut rounding) = (vec![false; m], 0.0_f64);
        linear
            .folded
            .iter()
            .chain(&linear.apart)
            .chain(&constants)
            .for_each(|term| has_terms[term.0 as usize] = true);
        for (i, products) in take(&mut self.row_products) {
            let products = Terms::of(products);
            let body = match (!has_terms[i]).then(|| self.as_cone(i, &products, x)).flatten() {
                Some((sign, cone)) => {
                    self.rows[i].limits =
                        if sign > 0.0 { (f64::NEG_INFINITY, 0.0) } else { (0.0, f64::INFINITY) };
                    rounding = rounding.max(cone.rounding);
                    sign * cone.excess
                }
                None => form_on_its_columns(x, &self.rows[i].name, &products)?,
            };
            activities += body.scattered(Selection::Range { start: i, len: 1 }, Shape::vector(m));
        }
        Ok((activities, rounding))
    }

    /// The cone that a row of these products alone states, with 1 if the row is a `≤` and −1 if it is a `≥`.
    fn as_cone(&self, row: usize, products: &Terms, x: Variable) -> Option<(f64, ConeRow)> {
        let (sign, limit) = match self.rows[row].limits {
            (f64::NEG_INFINITY, upper) if upper.is_finite() => (1.0, upper),
            (lower, f64::INFINITY) if lower.is_finite() => (-1.0, lower),
            _ => return None,
        };
        let products =
            products.folded.iter().chain(&products.apart).map(|&(i, j, value)| (i, j, sign * value));
        let sign_of = |j: u32| {
            let column = &self.columns[j as usize];
            (column.lower.unwrap_or(0.0) >= 0.0).then_some(1.0).or((column.upper <= 0.0).then_some(-1.0))
        };
        Some((sign, ConeRow::of(&Vec::from_iter(products), -sign * limit, x, sign_of)?))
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
fn form_on_its_columns(x: Variable, row: &str, products: &Terms) -> Result<Expr> {
    let all = products.folded.iter().chain(&products.apart);
    let mut columns = Vec::from_iter(all.flat_map(|&(i, j, _)| [i as usize, j as usize]));
    columns.sort_unstable();
    columns.dedup();
    let (order, place) =
        (columns.len(), |j: u32| columns.partition_point(|&column| column < j as usize) as u32);
    if order == 0 {
        return Ok(Expr::zeros(Shape::SCALAR));
    }
    let entries =
        |products: &[Triplet]| hessian(products).into_iter().map(|(i, j, value)| (place(i), place(j), value));
    let folded = Sparse::from_triplets(order, order, &Vec::from_iter(entries(&products.folded)));
    let mut matrix = constant(format!("Q[{row}]"), Expr::sparse(folded));
    if !products.apart.is_empty() {
        claim("a quadratic row with repeated terms", BYTES_PER_SUMMED_ENTRY * (order as f64).powi(2))?;
        let flat =
            Vec::from_iter(entries(&products.apart).map(|(i, j, value)| (i + order as u32 * j, 0, value)));
        matrix += unfolded_product(&flat, order * order, &Expr::from(1.0)).reshape(order, order);
    }
    let own = if order == x.to_expr().len() { x.to_expr() } else { x.select(&columns) };
    Ok(0.5 * quad_form(own, matrix))
}
