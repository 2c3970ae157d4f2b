//! The minimum of a Lagrangian in which each column has at most one term of its own, and only bounds are kept.
//!
//! With the slope `r` and the term `F(a·x + b)`, the operand is `∇F*(−r/a)` at the minimum. If `−r/a` is beyond the
//! slopes that `F` has, it runs off to that side. Either way `x` is then clipped to its bounds.

use super::fuse::conjugate;
use super::own_term::OwnTerm;
use crate::error::Result;
use crate::linalg::vector::Total;
use crate::model::atom::{Conjugate, Domain};
use crate::model::expr::Op;
use crate::model::{Expander, Expr, Limits, Model, Weight};

pub(crate) enum Separable {
    /// The minimiser, and the largest share of a slope that was forgiven.
    Attained(Vec<f64>, f64),
    /// It falls without end; steadily along this direction, if there is one.
    Falling(Option<Vec<f64>>),
}

/// Where one column would go without its bounds.
#[derive(Clone, Copy)]
struct Column {
    best: f64,
    /// How fast the Lagrangian still falls as the column grows beyond that.
    surplus: f64,
    /// For an infinite `best`, whether the fall towards it has no end.
    is_bottomless: bool,
}

/// Minimises the model's objective, unless it has some other form or its infimum is finite but not attained. A slope may
/// miss by `tolerance` times one plus the size of its terms.
pub(crate) fn minimise_separable(model: &Model, tolerance: f64) -> Result<Option<Separable>> {
    if !model.features.is_empty()
        || model.constraints.iter().any(|block| !matches!(block.limits, Limits::None))
    {
        return Ok(None);
    }
    let (mut expander, n) = (Expander::new(model), model.columns());
    let (terms, mut slopes) = (expander.terms(&model.objective)?, vec![Total::default(); n]);
    terms.linear.iter().for_each(|&(_, column, value)| slopes[column as usize].add(value));
    let mut columns: Vec<Option<Column>> = vec![None; n];
    for (node, weights) in terms.curved.iter().filter(|term| term.1.iter().any(|weight| weight.value != 0.0))
    {
        let Some(own) = of_term(&mut expander, node, weights, &slopes)? else { return Ok(None) };
        if own.into_iter().any(|(j, column)| column.best.is_nan() || columns[j].replace(column).is_some()) {
            return Ok(None);
        }
    }

    let (mut lower, mut upper) = (Vec::new(), Vec::new());
    model.variables.iter().try_for_each(|block| expander.push_limits(block, &mut lower, &mut upper))?;
    if lower.iter().zip(&upper).any(|(lower, upper)| lower > upper) {
        return Ok(None);
    }
    let (mut x, mut direction, mut forgiven, mut falls) = (vec![0.0; n], vec![0.0; n], 0.0_f64, false);
    for (j, (column, slope)) in columns.into_iter().zip(slopes).enumerate() {
        let linear = Column { best: 0.0, surplus: -slope.value(), is_bottomless: false };
        let Column { best, surplus, is_bottomless } = column.unwrap_or(linear);
        let (share, limit) =
            (surplus.abs() / (1.0 + slope.size), if surplus > 0.0 { upper[j] } else { lower[j] });
        let runs_off = surplus != 0.0 && (limit.is_finite() || share > tolerance);
        x[j] = if runs_off { limit } else { best.max(lower[j]).min(upper[j]) };
        forgiven = forgiven.max(if runs_off { 0.0 } else { share });
        direction[j] = if runs_off && limit.is_infinite() { surplus } else { 0.0 };
        falls |= x[j].is_infinite() && (runs_off || is_bottomless);
    }
    Ok(match falls {
        true => Some(Separable::Falling(direction.iter().any(|&step| step != 0.0).then_some(direction))),
        false => x.iter().all(|x| x.is_finite()).then_some(Separable::Attained(x, forgiven)),
    })
}

/// The columns of a term that is convex, is of a variable's own entries, and has a conjugate with a gradient.
fn of_term(
    expander: &mut Expander<'_>,
    node: &Expr,
    weights: &[Weight],
    slopes: &[Total],
) -> Result<Option<Vec<(usize, Column)>>> {
    let sign = if let Op::Atom(atom, _) = node.op() { atom.curvature().sign() } else { 1.0 };
    if weights.len() < node.len() || weights.iter().any(|weight| sign * weight.value <= 0.0) {
        return Ok(None);
    }
    let shape = node.dimensions();
    let weight = Expr::dense(weights.iter().map(|weight| weight.value).collect::<Vec<f64>>(), shape);
    let Some(Conjugate { operand, lower, upper, domain, argument: Some(argument), .. }) =
        conjugate(expander, node, &weight)
    else {
        return Ok(None);
    };
    let Some(own) = OwnTerm::of(expander, &operand)? else { return Ok(None) };
    let start = expander.model().variables[own.variable].start;
    let (factors, offsets) = (expander.values(&own.factor)?, expander.values(&own.offset)?);
    let mut limit = |limit: Option<Expr>, absent: f64| {
        expander.values(&limit.unwrap_or_else(|| absent.into()).broadcast(shape))
    };
    let least = if domain == Domain::All { f64::NEG_INFINITY } else { 0.0 };
    let (lower, upper) = (limit(lower, least)?, limit(upper, f64::INFINITY)?);

    let wanted: Vec<f64> =
        own.entries.iter().zip(&*factors).map(|(k, a)| -slopes[start + k].value() / a).collect();
    let allowed: Vec<f64> = wanted.iter().enumerate().map(|(k, nu)| nu.max(lower[k]).min(upper[k])).collect();
    let arguments = expander.values(&argument(&Expr::dense(&allowed[..], shape)))?;
    let column = |k: usize| Column {
        best: (arguments[k] - offsets[k]) / factors[k],
        surplus: (wanted[k] - allowed[k]) * factors[k],
        is_bottomless: domain == Domain::Positive && allowed[k] == 0.0,
    };
    Ok(Some(own.entries.iter().enumerate().map(|(k, entry)| (start + entry, column(k))).collect()))
}
