//! The atom that a user probably meant, when a convex function was spelt in a way that the rules cannot follow.

use crate::model::Expr;
use crate::model::expr::Op;

/// What to write instead of a node that was refused, for the usual slips.
pub(super) fn hint(node: &Expr) -> Option<&'static str> {
    let holds = |is_wanted: &dyn Fn(&Op) -> bool| {
        let nodes =
            node.op().operands().iter().flat_map(|operand| operand.nodes_where(|node| node.traits().curved));
        nodes.into_iter().any(|node| is_wanted(node.op()))
    };
    let is = |op: &Op, name: &str| matches!(op, Op::Atom(atom, _) if atom.name() == name);
    match node.op() {
        op if is(op, "log") && holds(&|op| is(op, "exp")) => {
            Some("`log_sum_exp(x)`, or `logistic(x)` for log(1 + eˣ)")
        }
        op if is(op, "sqrt") && holds(&|op| matches!(op, Op::Square(_) | Op::QuadForm(_))) => {
            Some("`norm` of the stacked terms")
        }
        Op::Times(_) if holds(&|op| is(op, "log")) => {
            Some("`entropy(x)` for −x·log x, or `rel_entropy(x, y)`")
        }
        Op::Times(_) if holds(&|op| is(op, "power")) => {
            Some("`quad_over_lin(x, y)` for x²/y, or one `power`")
        }
        Op::Times(_) => Some("`square`, `quad_form`, or `geo_mean` for √(xy)"),
        _ => None,
    }
}
