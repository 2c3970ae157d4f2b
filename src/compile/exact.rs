//! Conic forms that round nothing, for proofs.

use crate::enclosure::{Proved, Unproved, diagonal_support};
use crate::model::expr::functions::{hstack, vstack};
use crate::model::expr::{Selection, Shape};
use crate::model::{Expr, Problem, Relation};

/// The most variables in a quadratic form in a constraint. Its cone has that order.
const MAX_COUPLED: usize = 500;

/// A variable that is at least `xᵀQx`, if `Q ⪰ 0`: by Schur's complement, `[t, xᵀQ; Qx, Q] ⪰ 0`, on the entries that `Q` uses.
pub(super) fn above_form(problem: &mut Problem, x: &Expr, matrix: &Expr) -> Proved<Expr> {
    let (order, used) = (x.len(), diagonal_support(problem.model(), matrix)?);
    if used.len() > MAX_COUPLED {
        return Err(Unproved::Unsupported("a quadratic form of over 500 variables in a constraint"));
    }
    let places: Selection = used.iter().flat_map(|&j| used.iter().map(move |&i| i + order * j)).collect();
    let block = matrix.selected(places, Shape::new(used.len(), used.len()));
    let (inner, t) = ((block.transposed() + block).scaled(0.5), problem.auxiliary(Shape::SCALAR));
    let image = inner.product(false, &x.select(used));
    problem.require(Relation::semidefinite(vstack([
        hstack([&t, &image.transposed()]),
        hstack([&image, &inner]),
    ])));
    Ok(t)
}
