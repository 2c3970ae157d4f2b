//! Quadratics that are convex as a whole though their terms are not, such as `x² + xy + y²` or `(x − 2)(x − 4)`.
//!
//! Each entry is multiplied out and its square is completed, to `±‖Rx + s‖²` and an affine rest. The rules of DCP accept that.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::forms::factors;
use super::squares::root;
use crate::error::{Result, within_limit};
use crate::linalg::vector::Total;
use crate::linalg::{Sparse, Symmetric, Triplet};
use crate::model::expr::functions::stack;
use crate::model::expr::{Op, Shape};
use crate::model::{Expander, Expr, Model, Weight};

/// The most products of two coefficients in one expression: 1.6 GB of them.
const MAX_PRODUCTS: usize = 50_000_000;

/// How an entry must curve: convex for 1, concave for −1, and in any way for 0. `None` if it must be affine.
pub(super) type Sides<'a> = &'a dyn Fn(usize) -> Option<f64>;

/// One entry's quadratic terms, by the model's columns.
#[derive(Clone, Default)]
struct Polynomial {
    products: Vec<(usize, usize, f64)>,
    linear: BTreeMap<usize, Total>,
    constant: Total,
}

/// The entries' squares and the rest of their terms, by the model's columns.
#[derive(Default)]
struct Completed {
    /// As (square, column, coefficient).
    roots: Vec<Triplet>,
    shifts: Vec<f64>,
    /// The entry that each square belongs to, and its sign.
    owners: Vec<(usize, f64)>,
    /// As (entry, column, coefficient).
    linear: Vec<Triplet>,
    constants: Vec<f64>,
}

pub(super) fn is_quadratic(node: &Expr) -> bool {
    !node.traits().beyond_quadratic && !matches!(node.op(), Op::FeatureNorm(_))
}

/// Whether a quadratic term breaks the rules, or may, in a way that the others could make up for.
pub(super) fn needs_collecting(terms: &[(Expr, Vec<Weight>)], sides: Sides<'_>) -> bool {
    let quadratics = || terms.iter().filter(|term| is_quadratic(&term.0));
    let is_wrong = |weight: &Weight| sides(weight.row as usize).is_some_and(|side| side * weight.value < 0.0);
    let mut counts: FxHashMap<u32, usize> = FxHashMap::default();
    quadratics().flat_map(|term| &term.1).for_each(|weight| *counts.entry(weight.row).or_default() += 1);
    let may_be_outweighed = |weight: &Weight| is_wrong(weight) && counts[&weight.row] > 1;
    quadratics().all(|term| !term.0.traits().features)
        && quadratics()
            .any(|(node, weights)| matches!(node.op(), Op::Times(_)) || weights.iter().any(may_be_outweighed))
}

/// The same expression with its squares completed, if each entry's quadratic terms together curve as they must.
pub(super) fn with_completed_squares(model: &Model, expr: &Expr, sides: Sides<'_>) -> Result<Option<Expr>> {
    let mut completed = Completed::default();
    for (row, polynomial) in polynomials(model, expr)?.into_iter().enumerate() {
        let polynomial = if sides(row) == Some(0.0) { Polynomial::default() } else { polynomial };
        if !completed.push(polynomial, sides(row))? {
            return Ok(None);
        }
    }
    let others = expr.with_curved_nodes(|node| {
        if is_quadratic(node) { Expr::zeros(node.dimensions()) } else { node.clone() }
    });
    Ok(Some(completed.into_expr(model).reshape(expr.shape().0, expr.shape().1) + others))
}

fn polynomials(model: &Model, expr: &Expr) -> Result<Vec<Polynomial>> {
    let (mut expander, mut rows, mut count) =
        (Expander::new(model), vec![Polynomial::default(); expr.len()], 0);
    for (node, weights) in expander.terms(expr)?.curved.iter().filter(|term| is_quadratic(&term.0)) {
        let [a, b] = factors(node).unwrap_or_else(|| [(); 2].map(|()| node.op().operands()[0].clone()));
        let (left, right) = (expander.affine(&a)?, expander.affine(&b)?);
        for &Weight { index, row, value } in weights {
            let polynomial = &mut rows[row as usize];
            for k in (index as usize..a.len()).step_by(node.len()) {
                count += left.forms.span(k).len() * right.forms.span(k).len();
                within_limit("the number of products in a quadratic constraint", count, MAX_PRODUCTS)?;
                for (i, first) in left.forms.column(k) {
                    polynomial
                        .products
                        .extend(right.forms.column(k).map(|(j, second)| (i, j, value * first * second)));
                }
                for (own, other) in [(&left, &right), (&right, &left)] {
                    for (j, coefficient) in own.forms.column(k) {
                        polynomial.linear.entry(j).or_default().add(value * coefficient * other.offsets[k]);
                    }
                }
                polynomial.constant.add(value * left.offsets[k] * right.offsets[k]);
            }
        }
    }
    Ok(rows)
}

impl Completed {
    /// Adds the next entry, and tells whether it curves to that `side`.
    fn push(
        &mut self,
        Polynomial { products, linear, constant }: Polynomial,
        side: Option<f64>,
    ) -> Result<bool> {
        let (columns, mut coefficients): (Vec<usize>, Vec<f64>) =
            linear.into_iter().map(|(j, sum)| (j, sum.value())).unzip();
        let local = |column: usize| columns.partition_point(|&other| other < column) as u32;
        let halves = products.iter().flat_map(|&(i, j, value)| {
            [(local(i), local(j), value / 2.0), (local(j), local(i), value / 2.0)]
        });
        let q = Sparse::from_triplets(columns.len(), columns.len(), &Vec::from_iter(halves));
        let diagonal = Vec::from_iter((0..columns.len()).map(|j| side.unwrap_or(0.0) * q.get(j, j)));
        if q.entries().any(|(i, _, value)| value != 0.0 && diagonal[i] <= 0.0) {
            return Ok(false);
        }
        let Some((sign, root)) = root(Symmetric::Sparse(q), |_, _, _| Ok(true))? else { return Ok(false) };

        let (row, rows, mut constant) = (self.constants.len(), root.transpose(), constant);
        for k in 0..rows.columns() {
            let along = |vector: &dyn Fn(usize, f64) -> f64| {
                rows.column(k).map(|(j, r)| r * vector(j, r) / diagonal[j]).sum::<f64>()
            };
            let shift = sign * along(&|j, _| coefficients[j]) / (2.0 * along(&|_, r| r));
            rows.column(k).for_each(|(j, r)| coefficients[j] -= 2.0 * sign * shift * r);
            constant.add(-sign * shift * shift);
            self.roots.extend(rows.column(k).map(|(j, r)| (self.shifts.len() as u32, columns[j] as u32, r)));
            self.shifts.push(shift);
            self.owners.push((row, sign));
        }
        // With a square for each curved column, what is left of their coefficients is only rounding.
        let is_complete = rows.columns() == diagonal.iter().filter(|&&entry| entry > 0.0).count();
        let left =
            (0..columns.len()).filter(|&j| coefficients[j] != 0.0 && !(is_complete && diagonal[j] > 0.0));
        self.linear.extend(left.map(|j| (row as u32, columns[j] as u32, coefficients[j])));
        self.constants.push(constant.value());
        Ok(true)
    }

    fn into_expr(self, model: &Model) -> Expr {
        let (squares, shape) = (self.shifts.len(), Shape::vector(self.constants.len()));
        let (mut weights, mut shifts) =
            (Vec::from_iter(self.owners.iter().map(|owner| owner.1)), self.shifts);
        let operand = if self.roots.len() == squares {
            // Each square is of one column, which the dual can then minimise over.
            for (k, &(.., root)) in self.roots.iter().enumerate() {
                (weights[k], shifts[k]) = (weights[k] * root * root, shifts[k] / root);
            }
            let (x, roots) = in_own_variables(model, self.roots);
            x.select(roots.iter().map(|entry| entry.1 as usize))
        } else {
            linear_map(model, squares, self.roots)
        };
        let terms = Expr::vector(weights).times(&(operand + Expr::vector(shifts)).squared());
        let curved = match shape {
            Shape::SCALAR => terms.summed(),
            _ => terms.scattered(self.owners.iter().map(|owner| owner.0).collect(), shape),
        };
        curved + linear_map(model, shape.rows, self.linear) + Expr::vector(self.constants)
    }
}

/// The variables that have some of these columns, in a stack, and the coefficients by the entries of that.
fn in_own_variables(model: &Model, mut coefficients: Vec<Triplet>) -> (Expr, Vec<Triplet>) {
    let block = |column: u32| model.variable_at(column as usize).expect("there is no feature vector");
    let mut used =
        BTreeMap::from_iter(coefficients.iter().map(|entry| (block(entry.1).start, (block(entry.1), 0))));
    used.values_mut().fold(0, |start, (block, own)| {
        *own = start;
        start + block.body.len()
    });
    for (_, column, _) in &mut coefficients {
        let (block, start) = used[&block(*column).start];
        *column = (start + *column as usize - block.start) as u32;
    }
    (stack(used.values().map(|(block, _)| &block.body)), coefficients)
}

fn linear_map(model: &Model, rows: usize, coefficients: Vec<Triplet>) -> Expr {
    match in_own_variables(model, coefficients) {
        (x, _) if x.len() == 0 => Expr::zeros(Shape::vector(rows)),
        (x, coefficients) => {
            Expr::sparse(Sparse::from_triplets(rows, x.len(), &coefficients)).product(false, &x)
        }
    }
}
