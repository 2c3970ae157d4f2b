//! Finds the conjugate of a term of the objective, fusing its pieces where it is a composition.
//!
//! A *ramp* is `pos(u)`, `|u|` or `pos(|u| − ε)`. It decides the signs of `ν`, and its dead zone costs `ε|ν|`. What is
//! applied to the ramp decides the rest: as it stands, `|ν| ≤ w`; squared, a price of `ν²/4w`; in Huber's function,
//! that price and `|ν| ≤ 2mw`.

use super::sign::signs;
use crate::model::atom::{Conjugate, Domain, Piece, abs};
use crate::model::expr::Op;
use crate::model::{Expander, Expr};

struct Ramp<'a> {
    operand: &'a Expr,
    is_two_sided: bool,
    dead_zone: Option<&'a Expr>,
}

/// The conjugate of `⟨weight, node⟩`, which must be convex with no weight of zero, if it has a closed form.
pub(crate) fn conjugate(expander: &mut Expander<'_>, node: &Expr, weight: &Expr) -> Option<Conjugate> {
    match node.op() {
        Op::Square(inner) => Some(size(expander, inner)?.conjugate(None, Some(weight))),
        _ if let Some((Piece::Huber(threshold), [inner])) = piece(node) => {
            Some(size(expander, inner)?.conjugate(Some(weight.scaled(2.0 * threshold)), Some(weight)))
        }
        _ if let Some(ramp) = ramp(expander, node) => Some(ramp.conjugate(Some(weight.clone()), None)),
        _ if let Some((Piece::Maximum, [a, b])) = piece(node) => {
            // Two multiples of one operand, as in a quantile's loss.
            let ((p, u), (q, v)) = (a.split_scale(), b.split_scale());
            let ramp = Ramp { operand: u, is_two_sided: true, dead_zone: None };
            let (lower, upper) =
                (Some(weight.scaled(p.value.min(q.value))), Some(weight.scaled(p.value.max(q.value))));
            (u.serial() == v.serial() && is_affine(u)).then(|| Conjugate {
                lower,
                upper,
                ..ramp.conjugate(None, None)
            })
        }
        Op::Atom(atom, operands) if operands.iter().all(is_affine) => {
            atom.conjugate(operands, &weight.scaled(atom.curvature().sign()))
        }
        _ => None,
    }
}

fn is_affine(expr: &Expr) -> bool {
    !expr.traits().curved
}

fn piece(node: &Expr) -> Option<(Piece, &[Expr])> {
    if let Op::Atom(atom, operands) = node.op() { Some((atom.piece()?, operands)) } else { None }
}

/// The ramp that an even function of `operand` is a function of.
fn size<'a>(expander: &mut Expander<'_>, operand: &'a Expr) -> Option<Ramp<'a>> {
    if is_affine(operand) {
        Some(Ramp { operand, is_two_sided: true, dead_zone: None })
    } else {
        ramp(expander, operand)
    }
}

fn ramp<'a>(expander: &mut Expander<'_>, node: &'a Expr) -> Option<Ramp<'a>> {
    match piece(node)? {
        (Piece::Abs, [operand]) if is_affine(operand) => {
            Some(Ramp { operand, is_two_sided: true, dead_zone: None })
        }
        (Piece::Maximum, [operand, floor] | [floor, operand]) if floor.is_zero() => match operand.op() {
            _ if is_affine(operand) => Some(Ramp { operand, is_two_sided: false, dead_zone: None }),
            Op::Add([size, shift] | [shift, size])
                if shift.is_data() && !signs(expander, shift).ok()?.positive =>
            {
                let inner =
                    ramp(expander, size).filter(|inner| inner.is_two_sided && inner.dead_zone.is_none())?;
                Some(Ramp { dead_zone: Some(shift), ..inner })
            }
            _ => ramp(expander, operand),
        },
        _ => None,
    }
}

impl Ramp<'_> {
    /// With slopes of at most `cap`, and the weight of the square if there is one.
    fn conjugate(&self, cap: Option<Expr>, of_square: Option<&Expr>) -> Conjugate {
        let lower = if self.is_two_sided { cap.as_ref().map(|cap| -cap) } else { Some(Expr::default()) };
        let (inverse, shift) =
            (of_square.map_or_else(Expr::default, Expr::reciprocal), self.dead_zone.cloned());
        let half_inverse = inverse.scaled(0.5);
        Conjugate {
            operand: self.operand.clone(),
            lower,
            upper: cap,
            domain: Domain::All,
            argument: match shift {
                None => Some(Box::new(move |nu| {
                    if half_inverse.is_zero() { Expr::zeros(nu.dimensions()) } else { half_inverse.times(nu) }
                })),
                Some(_) => None,
            },
            price: Box::new(move |nu| {
                let of_zone =
                    shift.as_ref().map_or_else(Expr::default, |shift| shift.inner_product(&abs(nu)));
                inverse.inner_product(&nu.squared()).scaled(0.25).minus(&of_zone)
            }),
        }
    }
}
