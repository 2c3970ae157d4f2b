//! Conic forms that round nothing, for proofs.

use super::lower::symmetric_part;
use crate::error::{Error, Result};
use crate::model::expr::functions::{hstack, vstack};
use crate::model::expr::{Selection, Shape};
use crate::model::{Expander, Expr, Problem, Relation};

/// The most variables in a quadratic form that is limited. Its cone has that order.
const MAX_COUPLED: usize = 500;

/// The refusal of something that has no exact form. A proof gives the `advice` as its reason.
pub(super) fn inexact(what: &'static str) -> Error {
    Error::Unsupported { what: "an exact conic form".into(), advice: what }
}

/// A variable that is at least `xᵀQx`, if `Q ⪰ 0`: by Schur's complement, `[t, xᵀQ; Qx, Q] ⪰ 0`, on the entries that `Q` uses.
pub(super) fn above_form(problem: &mut Problem, x: &Expr, matrix: &Expr) -> Result<Expr> {
    let (order, diagonal) =
        (x.len(), symmetric_part(&mut Expander::new(problem.model()), matrix)?.diagonal());
    let used = Vec::from_iter((0..order).filter(|&j| diagonal[j] != 0.0));
    if used.len() > MAX_COUPLED {
        return Err(inexact("a quadratic form of over 500 variables in a constraint"));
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
