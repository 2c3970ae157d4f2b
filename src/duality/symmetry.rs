//! Symmetric matrices, which stay whole in a dual.

use crate::error::Result;
use crate::model::expr::Op;
use crate::model::{Expander, Expr, Model};

/// Whether it equals its transpose, whatever its variables and parameters are.
pub(super) fn is_symmetric(model: &Model, matrix: &Expr) -> Result<bool> {
    if matrix.shape().0 != matrix.shape().1 || matrix.traits().curved {
        return Ok(false);
    }
    let skew = (matrix - matrix.transposed()).simplified();
    if skew.is_zero() || skew.traits().parameters {
        return Ok(skew.is_zero());
    }
    let mut terms = Expander::new(model).terms(&skew)?;
    Ok(terms.constant_values().iter().all(|&entry| entry == 0.0)
        && terms.like_terms().all(|term| term.2 == 0.0))
}

/// `(M + Mᵀ)/2`, or `M` as it stands if that is the same.
pub(super) fn symmetrised(model: &Model, matrix: &Expr) -> Result<Expr> {
    Ok(if is_symmetric(model, matrix)? { matrix.clone() } else { (matrix + matrix.transposed()).scaled(0.5) })
}

/// Whether a term is the same function of a symmetric matrix and of its transpose. Symmetric slopes then lose nothing, and have
/// half the entries. The weight is in the variables of `dual`.
pub(super) fn has_symmetric_slopes(model: &Model, node: &Expr, dual: &Model, weight: &Expr) -> Result<bool> {
    let (operand, others) = node.op().operands().split_first().expect("a term has an operand");
    let is_norm =
        matches!(node.op(), Op::Atom(atom, _) if atom.homogeneity(0).is_some_and(|own| own.is_even));
    Ok(operand.len() > 1
        && (node.dimensions() == operand.dimensions() || (node.len() == 1 && others.is_empty() && is_norm))
        && others.iter().all(|other| other.as_uniform().is_some())
        && operand.variables().any(|key| model.variables[key.index].name.symmetric_order().is_some())
        && is_symmetric(model, operand)?
        && is_symmetric(dual, weight)?)
}
