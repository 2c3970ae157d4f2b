//! Recognises a dual that has the shape of a [`KernelQp`].

use crate::error::Result;
use crate::model::atom::{AtomKind, Piece};
use crate::model::expr::Op;
use crate::model::{Affine, Bounds, Expander, Expr, Model, Terms, Weight};
use crate::program::{GROUPS, KernelQp, SeparableCost};

/// The problem in this shape, if it has it. It must be convex.
pub(crate) fn as_kernel_qp(model: &Model) -> Result<Option<KernelQp>> {
    let is_equality = |bounds: &Bounds| matches!(bounds, Bounds::Equal(_));
    if model.rows() > GROUPS
        || !model.constraints.iter().all(|block| is_equality(&block.bounds) && !block.body.traits().curved)
    {
        return Ok(None);
    }
    let mut expander = Expander::new(model);
    let [lower, upper] = expander.bounds()?;
    let n = model.columns();
    let mut costs: Vec<SeparableCost> = (0..n)
        .map(|j| SeparableCost { lower: lower[j], upper: upper[j], ..SeparableCost::default() })
        .collect();
    let (objective, mut form) = (expander.terms(&model.objective.scaled(model.sense.sign()))?, None);
    objective.linear.iter().for_each(|&(_, column, value)| costs[column as usize].linear += value);
    for (node, weights) in &objective.curved {
        match node.op() {
            Op::QuadForm([operand, matrix]) if let (Op::Gram(gram), None) = (matrix.op(), &form) => {
                form = Some((gram.clone(), 2.0 * weights[0].value, expander.affine(operand)?));
            }
            _ if add_separable_costs(&mut expander, node, weights, &mut costs)? => {}
            _ => return Ok(None),
        }
    }
    let (mut rows, mut coefficients) = (Terms::default(), vec![[0.0; GROUPS]; n]);
    model.constraints.iter().try_for_each(|block| expander.expand(&block.body, &mut rows))?;
    rows.linear.iter().for_each(|&(row, column, value)| coefficients[column as usize][row as usize] += value);
    let sides: [f64; GROUPS] = std::array::from_fn(|row| {
        rows.constants.get(row).map_or(0.0, |constant| constant.taken_from(lower[n + row]))
    });
    Ok(form.and_then(|(gram, weight, form)| {
        KernelQp::new(gram, weight, (form.forms, form.offsets), costs, &coefficients, (sides, model.rows()))
    }))
}

/// Adds a curved term to the costs, and tells whether each of its entries is of a kind that they hold.
fn add_separable_costs(
    expander: &mut Expander<'_>,
    node: &Expr,
    weights: &[Weight],
    costs: &mut [SeparableCost],
) -> Result<bool> {
    let (operand, scales) = match node.op() {
        Op::Square(operand) => (operand, None),
        Op::Atom(atom, operands) if atom.piece() == Some(Piece::Abs) => (&operands[0], None),
        Op::Atom(atom, operands)
            if atom.kind() == Some(AtomKind::RelativeEntropy) && operands[1].is_data() =>
        {
            (&operands[0], Some(expander.values(&operands[1])?))
        }
        _ => return Ok(false),
    };
    if operand.traits().curved {
        return Ok(false);
    }
    let Affine { forms, offsets } = expander.affine(operand)?;
    for (k, weight) in weights.iter().map(|weight| (weight.index as usize, weight.value)) {
        let (mut entries, b) = (forms.column(k), offsets[k]);
        let (j, a) = match (entries.next(), entries.next()) {
            (Some(entry), None) if weight >= 0.0 => entry,
            (None, _) => continue,
            _ => return Ok(false),
        };
        let cost = &mut costs[j];
        match (node.op(), &scales) {
            (Op::Square(_), _) => {
                (cost.square, cost.linear) =
                    (cost.square + 2.0 * weight * a * a, cost.linear + 2.0 * weight * a * b)
            }
            (_, None) if b == 0.0 => cost.kink += weight * a.abs(),
            (_, Some(scales)) if scales[k] > 0.0 => {
                // `ax + b` is `|a|` times the distance to an end, which must be the interval's.
                let (end, side) = if a > 0.0 { (&mut cost.lower, 0) } else { (&mut cost.upper, 1) };
                if end.is_finite() && *end != -b / a {
                    return Ok(false);
                }
                *end = -b / a;
                cost.entropy[side] += weight * a.abs();
                cost.linear += weight * a * (a.abs() / scales[k]).ln();
            }
            _ => return Ok(false),
        }
    }
    Ok(true)
}
