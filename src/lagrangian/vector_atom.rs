//! The minimum over columns whose one term is an atom of them all, such as a norm, `log_sum_exp` or `log_det`.
//!
//! With the reduced costs `r` and the term `w·F(a∘x + b)`, the slope must be `ν = −r/aw`. If that is within the domain of the
//! conjugate, the operand is `∇F*(ν)`. If its size is beyond them, the Lagrangian falls along the gradient of that size.

use std::cmp::Ordering;
use std::sync::Arc;

use super::coefficients::Coefficients;
use super::components::Members;
use super::separable::Closed;
use super::table::{Node, Table};
use crate::duality::conjugate;
use crate::error::{Error, Result};
use crate::linalg::vector::{all_finite, dot};
use crate::model::atom::{Conjugator, Scope, abs};
use crate::model::expr::{Op, Selection, Shape};
use crate::model::{Affine, Expander, Expr, Point, Problem, ToExpr};

/// The conjugate of one entry of a node, at a weight of 1.
pub(super) struct Form {
    /// Its one variable is the slope, and it has all its constraints but that on the size.
    dual: Problem,
    price: Expr,
    /// The size of the slope, how that must compare with a number, and the number.
    gauge: Option<(Expr, Ordering, f64)>,
    /// −1 if the node is the negative of a convex function.
    sign: f64,
    /// The operand, for all the node's entries.
    operand: Affine,
}

/// `factor·x[column] + offset`, an entry of the operand.
#[derive(Clone, Copy, PartialEq)]
struct Line {
    column: usize,
    factor: f64,
    offset: f64,
}

pub(super) struct VectorAtom {
    form: Arc<Form>,
    entry: usize,
    lines: Vec<Line>,
    /// For each line, how many have its column: two off the diagonal of a symmetric variable.
    shares: Vec<f64>,
}

impl Form {
    pub(super) fn of(expander: &mut Expander<'_>, node: &Expr) -> Result<Option<Self>> {
        let Op::Atom(atom, operands) = node.op() else { return Ok(None) };
        if operands.len() > 1 || operands[0].len() == node.len() || atom.given_name().is_some() {
            return Ok(None);
        }
        let mut conjugated = |node: &Expr| {
            let mut dual = Problem::new();
            (
                conjugate(expander, node, Conjugator::new(&mut dual, Expr::uniform(1.0, node.dimensions()))),
                dual,
            )
        };
        let operand = conjugated(node).0.slopes.swap_remove(0).operand;
        if operand.traits().curved {
            return Ok(None);
        }
        // Every row has the same conjugate, so a row of stand-ins serves for them all.
        let (mut own, mut dual) = match atom.scope() {
            Scope::Whole => conjugated(node),
            Scope::Rows(length) => {
                let row = Problem::new().matrix("", 1, length).to_expr();
                let is_fused = operands[0].traits().curved;
                conjugated(&Expr::node(
                    Op::Atom(atom.clone(), [if is_fused { abs(row) } else { row }].into()),
                    Shape::SCALAR,
                ))
            }
        };
        own.constraints.truncate(own.constraints.len() - usize::from(own.gauge.is_some()));
        own.constraints.into_iter().for_each(|constraint| dual.require(constraint));
        let gauge = own.gauge.and_then(|gauge| Some((gauge.size, gauge.order, gauge.weight.as_uniform()?)));
        let (price, sign) = (own.price.summed(), atom.curvature().sign());
        Ok(Some(Self { dual, price, gauge, sign, operand: expander.affine(&operand)? }))
    }
}

impl VectorAtom {
    /// The block of these members, if each line of the entry's operand is a column of its own, or of its mirror image too.
    pub(super) fn new(form: &Arc<Form>, table: &Table, entry: usize, members: &Members) -> Option<Self> {
        let Node { expr, first_entry, .. } = &table.nodes[table.node_of(entry)];
        let line = |k: usize| match (form.operand.forms.column(k).next(), form.operand.forms.span(k).len()) {
            (Some((column, factor)), 1) if factor.is_normal() => {
                Some(Line { column, factor, offset: form.operand.offsets[k] })
            }
            _ => None,
        };
        let places = (entry - first_entry..form.operand.offsets.len()).step_by(expr.len());
        let lines: Vec<Line> = places.map(line).collect::<Option<_>>()?;
        let slope = &form.dual.model().variables[0];
        let shape = slope.layout().shape();
        let is_mirrored = shape.rows == shape.columns
            && members.columns.len() == shape.rows * (shape.rows + 1) / 2
            && Selection::transposing(shape).iter().enumerate().all(|(k, image)| lines[k] == lines[image]);
        let shares = (0..lines.len())
            .map(|k| if is_mirrored && !k.is_multiple_of(shape.rows + 1) { 2.0 } else { 1.0 })
            .collect();
        let is_distinct = members.columns.len() == lines.len() && slope.name.symmetric_order().is_none();
        (is_mirrored || is_distinct).then(|| Self { form: Arc::clone(form), entry, lines, shares })
    }

    /// The minimum over each column, with the whole value on the first. If it is not known, only the first column is told.
    pub(super) fn minima(&self, at: &Coefficients) -> Vec<(usize, Closed)> {
        let first = self.lines.iter().map(|line| line.column).min().expect("an atom has an operand");
        let mut minima = self.by_lines(at).ok().flatten().unwrap_or_else(|| vec![(first, Closed::Unknown)]);
        minima.sort_by_key(|minimum| minimum.0);
        minima.dedup_by_key(|minimum| minimum.0);
        minima
    }

    fn by_lines(&self, at: &Coefficients) -> Result<Option<Vec<(usize, Closed)>>> {
        let (Form { dual, price, gauge, sign, .. }, lines) =
            (&*self.form, || self.lines.iter().zip(&self.shares));
        let (model, weight) = (dual.checked()?, sign * at.weights[self.entry].value());
        let (slope, cost) = (&model.variables[0], |line: &Line| at.reduced_costs[line.column].value());
        let mut nu =
            Vec::from_iter(lines().map(|(line, share)| -cost(line) / (line.factor * weight * share)));
        if weight <= 0.0 || !all_finite(&nu) {
            return Ok(None);
        }
        let gradient = |of: &Expr, nu: &[f64]| {
            let stored = slope.variable().stored_value(nu);
            let mut there = Expander::at(model, &stored);
            Ok::<_, Error>((there.values(of)?[0], slope.layout().written_multipliers(there.gradient(of)?)))
        };

        // A size that misses its bound by no more than the threshold is scaled to meet it, and the difference is forgiven.
        let mut scale = 1.0;
        if let Some((size, order, bound)) = gauge
            && let (found, rise) = gradient(size, &nu)?
            && ![Some(*order), Some(Ordering::Equal)].contains(&found.partial_cmp(bound))
        {
            let excuse = |((line, share), rise): ((&Line, &f64), &f64)| {
                (rise * at.threshold(line.column) / (line.factor * weight * share)).abs()
            };
            if all_finite(&rise) && (found - bound).abs() > lines().zip(&rise).map(excuse).sum() {
                let step = |(line, rise): (&Line, &f64)| {
                    (line.column, Closed::Unbounded((found - bound).signum() * rise / line.factor))
                };
                return Ok(Some(self.lines.iter().zip(&rise).map(step).collect()));
            }
            scale = bound / found;
        }
        nu.iter_mut().for_each(|nu| *nu *= scale);
        let (stored, forgiven) =
            (slope.variable().stored_value(&nu), |line: &Line| cost(line) * (1.0 - scale));
        let is_excused =
            scale > 0.0 && self.lines.iter().all(|line| forgiven(line).abs() <= at.threshold(line.column));
        if !is_excused || !dual.is_feasible(&Point::from_columns(dual, stored), 0.0)? {
            return Ok(None);
        }
        let (price, u) = gradient(price, &nu)?;
        let x = Vec::from_iter(self.lines.iter().zip(&u).map(|(line, u)| (u - line.offset) / line.factor));
        let linear: f64 = lines().zip(&x).map(|((line, share), x)| cost(line) * x / share).sum();
        let mut value = linear + weight * (dot(&nu, &u) - price);
        if !value.is_finite() {
            return Ok(None);
        }
        let attained = |(line, x): (&Line, f64)| {
            (line.column, Closed::Attained { x, value: std::mem::take(&mut value), forgiven: forgiven(line) })
        };
        Ok(Some(self.lines.iter().zip(x).map(attained).collect()))
    }
}
