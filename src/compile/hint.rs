//! The atom that a user probably meant, when a convex function was spelt in a way that the rules of DCP cannot follow.

use crate::model::Expr;
use crate::model::atom::AtomKind;
use crate::model::expr::Op;

/// What to write instead of a node that was refused, for the usual slips.
pub(super) fn hint(node: &Expr) -> Option<&'static str> {
    let holds = |is_wanted: &dyn Fn(&Op) -> bool| {
        let nodes =
            node.op().operands().iter().flat_map(|operand| operand.nodes_where(|node| node.traits().curved));
        nodes.into_iter().any(|node| is_wanted(node.op()))
    };
    let is = |op: &Op, kind: AtomKind| matches!(op, Op::Atom(atom, _) if atom.kind() == Some(kind));
    match node.op() {
        op if is(op, AtomKind::Log) && holds(&|op| is(op, AtomKind::Exp)) => {
            Some("`log_sum_exp(x)`, or `logistic(x)` for log(1 + eˣ)")
        }
        op if is(op, AtomKind::SquareRoot) && holds(&|op| matches!(op, Op::Square(_) | Op::QuadForm(_))) => {
            Some("`norm` of the stacked terms")
        }
        Op::Times(_) if holds(&|op| is(op, AtomKind::Log)) => {
            Some("`entropy(x)` for −x·log x, or `rel_entropy(x, y)`")
        }
        Op::Times(_)
            if holds(
                &|op| matches!(op, Op::Atom(atom, _) if matches!(atom.kind(), Some(AtomKind::Power(_)))),
            ) =>
        {
            Some("`quad_over_lin(x, y)` for x²/y, or one `power`")
        }
        Op::Times(_) => Some("`square`, `quad_form`, or `geo_mean` for √(xy)"),
        _ => None,
    }
}
