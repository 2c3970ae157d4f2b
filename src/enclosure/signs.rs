//! The signs that a conic form relies on. In `f64` a weight that cancels may come out as zero, or with the wrong sign.

use super::expand::Expander;
use super::{Proved, Unproved};
use crate::interval::Interval;
use crate::model::{Expr, Model, Weight};

/// Each curved node of an expression, with numbers that have the exact signs of its weights.
pub(crate) fn signed_weights(model: &Model, expr: &Expr) -> Proved<Vec<(Expr, Vec<Weight>)>> {
    let signed = |(row, index, weight): (usize, usize, Interval)| {
        let value = match weight {
            Interval::ZERO => 0.0,
            _ if weight.low() > 0.0 => 1.0,
            _ if weight.high() < 0.0 => -1.0,
            _ => return Err(Unproved::Unsupported("an atom whose weight is within rounding of zero")),
        };
        Ok(Weight { index: index as u32, row: row as u32, value })
    };
    let curved = Expander::new(model).terms(expr)?.curved.into_iter();
    curved
        .map(|(node, weights)| Ok((node, weights.into_iter().map(signed).collect::<Proved<_>>()?)))
        .collect()
}

/// Whether what an expression adds to its curved nodes is a constant that is surely not negative.
pub(crate) fn has_nonnegative_rest(model: &Model, expr: &Expr) -> Proved<bool> {
    let rest = Expander::new(model).terms(expr)?.affine;
    Ok(rest.entries().next().is_none() && rest.offsets.iter().all(|constant| constant.low() >= 0.0))
}

/// The places on a square matrix's diagonal that are not surely zero.
pub(crate) fn diagonal_support(model: &Model, matrix: &Expr) -> Proved<Vec<usize>> {
    let part = Expander::new(model).symmetric_part(matrix, Interval::ONE)?;
    Ok(part.entries().filter(|(i, j, _)| i == j).map(|entry| entry.0).collect())
}
