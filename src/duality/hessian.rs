//! The Hessian `P(λ)` of some weighted quadratic terms, as an expression in their weights that keeps the names of the data.

use nalgebra::DMatrix;

use super::adjoint::Weighted;
use super::symmetry::symmetrised;
use crate::error::Result;
use crate::model::expr::functions::diagonal_matrix;
use crate::model::expr::{Op, Shape};
use crate::model::{Block, Expander, Expr, Model};

/// The dual holds the Hessian in a semidefinite cone, which is quick up to about this order.
const MOST_COLUMNS: usize = 60;

/// Each entry of a term adds to every entry of the Hessian, and this is the most such products.
const MOST_PRODUCTS: usize = 2_000_000;

/// The most entries of a term with a weight for each, which then form a diagonal matrix.
const MOST_WEIGHTS: usize = 1000;

/// With a larger condition number the cone has too little interior for a solve.
const LARGEST_CONDITION: f64 = 1e8;

/// The value of an affine expression at the origin.
pub(super) fn at_zero(affine: &Expr) -> Expr {
    affine.with_variables(|_, variable| Expr::zeros(variable.dimensions())).simplified()
}

pub(super) fn linear_part(affine: &Expr) -> Expr {
    (affine - at_zero(affine)).simplified()
}

/// By the entries of `blocks`, in order. `None` if it is large or always nearly singular, or if it would lose a parameter.
pub(super) fn hessian(
    expander: &mut Expander<'_>,
    dual: &Model,
    blocks: &[&Block],
    terms: &[Weighted],
) -> Result<Option<Expr>> {
    let order: usize = blocks.iter().map(|block| block.body.len()).sum();
    let entries: usize = terms.iter().map(|term| term.0.op().operands()[0].len()).sum();
    if order > MOST_COLUMNS || entries * order * order > MOST_PRODUCTS {
        return Ok(None);
    }
    let shape = Shape::new(order, order);
    let (mut named, mut plain, mut probe) =
        (Expr::zeros(shape), DMatrix::zeros(order, order), DMatrix::zeros(order, order));
    for (node, weight) in terms {
        let operands = node.op().operands();
        let (left, middle, right) = match node.op() {
            Op::QuadForm([x, matrix]) => (x, Some(matrix), x),
            _ => (&operands[0], None, &operands[operands.len() - 1]),
        };
        let (Some((left, is_named)), Some((right, _))) =
            (jacobian(expander, blocks, left)?, jacobian(expander, blocks, right)?)
        else {
            return Ok(None);
        };
        let around =
            |middle: &Expr| left.product(true, &middle.matrix_times(&right)).scaled(2.0).simplified();
        let unit = middle.map_or_else(|| left.product(true, &right).scaled(2.0).simplified(), around);
        let mut numbers = |matrix: &Expr| {
            expander.values(matrix).map(|values| DMatrix::from_column_slice(order, order, &values))
        };
        let is_plain = !(is_named || unit.traits().parameters);
        let term = match weight.as_repeated() {
            Some(scalar) if is_plain => scalar.times(&Expr::dense(numbers(&unit)?.as_slice(), shape)),
            Some(scalar) => scalar.times(&unit),
            None if weight.len() > MOST_WEIGHTS => return Ok(None),
            None => around(&diagonal_matrix(weight.slice(..))),
        };
        // A term whose weight varies is convex, whichever sign that weight has.
        let sample = numbers(if weight.is_data() { &term } else { &unit })?;
        probe += &sample * if weight.is_data() { 1.0 } else { sample.trace().signum() };
        if is_plain && term.is_data() && !term.traits().parameters { plain += sample } else { named += term }
    }
    let values = (&probe + probe.transpose())
        .try_symmetric_eigen(f64::EPSILON, 100 * order)
        .map(|eigen| eigen.eigenvalues);
    if !values.is_some_and(|values| values.min() > 0.0 && values.max() <= LARGEST_CONDITION * values.min()) {
        return Ok(None);
    }
    let plain = (&plain + plain.transpose()) / 2.0;
    let total = if plain.amax() == 0.0 { named } else { Expr::dense(plain.as_slice(), shape) + named };
    Ok(Some(symmetrised(dual, &total)?.simplified()))
}

/// The `J` of `u = Jx + b`, and whether it is written in the problem's own data.
fn jacobian(expander: &mut Expander<'_>, blocks: &[&Block], operand: &Expr) -> Result<Option<(Expr, bool)>> {
    let linear = linear_part(operand);
    let is_whole = |x: &Expr| matches!(x.op(), Op::Variable(_)) && x.shape().1 == 1 && blocks.len() == 1;
    let (factor, rest) = linear.split_scale();
    let named = match rest.op() {
        _ if is_whole(rest) => Expr::identity(rest.len()),
        Op::Product { transposed, factors: [matrix, x] } if is_whole(x) => {
            if *transposed {
                matrix.transposed()
            } else {
                matrix.clone()
            }
        }
        _ if linear.traits().parameters => return Ok(None),
        _ => {
            let columns = Vec::from_iter(blocks.iter().flat_map(|block| block.span()));
            let (forms, shape) = (expander.affine(&linear)?.forms, Shape::new(linear.len(), columns.len()));
            let entries = columns.iter().flat_map(|&j| (0..linear.len()).map(move |k| (j, k)));
            return Ok(Some((
                Expr::dense(Vec::from_iter(entries.map(|(j, k)| forms.get(j, k))), shape),
                false,
            )));
        }
    };
    Ok(Some((named.scaled(factor), true)))
}
