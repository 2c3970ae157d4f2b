//! Finds the conjugate of a term, fusing its pieces where one slope can serve a composition of atoms.
//!
//! A *ramp* is `pos(u)`, `|u|` or `pos(|u| − ε)`. What is applied to it decides the size of `ν`: as it stands, `|ν| ≤ w`; squared,
//! a price of `ν²/4w`; in Huber's function, that price and `|ν| ≤ 2mw`. The largest of the sizes `|uᵢ|` bound `‖ν‖₁`.

use std::cmp::Ordering;

use super::sign::signs;
use crate::model::atom::{Conjugate, Conjugator, Domain, Piece, Ramp, abs};
use crate::model::expr::Op;
use crate::model::{Expander, Expr};

/// That of a square or an atom, negated if it is concave.
pub(crate) fn conjugate(expander: &mut Expander<'_>, node: &Expr, mut of: Conjugator<'_>) -> Conjugate {
    let weight = of.weight.clone();
    match (node.op(), piece(node)) {
        (Op::Square(inner), _) => of.ramp(size(expander, inner), None, true),
        (_, Some((Piece::Huber(threshold), [inner]))) => {
            of.ramp(size(expander, inner), Some(weight.scaled(2.0 * threshold)), true)
        }
        _ if let Some(ramp) = ramp(expander, node) => of.ramp(ramp, Some(weight), false),
        // Two multiples of one operand, as in a quantile's loss.
        (_, Some((Piece::Maximum, [a, b])))
            if let ((p, u), (q, v)) = (a.split_scale(), b.split_scale())
                && u.serial() == v.serial() =>
        {
            of.slope(u, Domain::All);
            of.bound(Some(weight.scaled(p.value.min(q.value))), Some(weight.scaled(p.value.max(q.value))));
            of.conjugate.argument = Some(Expr::zeros(u.dimensions()));
        }
        (Op::Atom(atom, _), Some((Piece::Largest(count), [sizes])))
            if let Some((Piece::Abs, [inner])) = piece(sizes) =>
        {
            let (nu, cap) = (of.slope(inner, Domain::All), (count > 1).then(|| weight.clone()));
            of.bound(cap.as_ref().map(|cap| -cap), cap);
            of.gauge(atom.scope().sums(&abs(nu)), Ordering::Less, weight.scaled(count as f64));
        }
        (Op::Atom(atom, operands), _) => atom.conjugate(operands, &mut of),
        _ => unreachable!("the rules of DCP leave no other curved node"),
    }
    of.conjugate
}

fn piece(node: &Expr) -> Option<(Piece, &[Expr])> {
    if let Op::Atom(atom, operands) = node.op() { Some((atom.piece()?, operands)) } else { None }
}

/// The ramp that an even function of `operand` is a function of.
fn size<'a>(expander: &mut Expander<'_>, operand: &'a Expr) -> Ramp<'a> {
    ramp(expander, operand).unwrap_or(Ramp::abs(operand))
}

fn ramp<'a>(expander: &mut Expander<'_>, node: &'a Expr) -> Option<Ramp<'a>> {
    match piece(node).filter(|_| !node.is_data())? {
        (Piece::Abs, [operand]) => Some(size(expander, operand)),
        (Piece::Maximum, [operand, floor] | [floor, operand]) if floor.is_zero() => {
            Some(match operand.op() {
                Op::Add([size, shift] | [shift, size])
                    if shift.is_data()
                        && !signs(expander, shift).ok()?.positive
                        && let Some(inner @ Ramp { is_two_sided: true, dead_zone: None, .. }) =
                            ramp(expander, size) =>
                {
                    Ramp { dead_zone: Some(shift), ..inner }
                }
                _ => ramp(expander, operand).unwrap_or(Ramp { is_two_sided: false, ..Ramp::abs(operand) }),
            })
        }
        _ => None,
    }
}
