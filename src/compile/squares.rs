//! Quadratic expressions as sums of squares, which is the form that a second-order cone takes.

use faer::{Mat, Par};

use super::lower::{lower_affine_rows, symmetric_part};
use crate::error::{Error, Result, within_limit};
use crate::linalg::dense::eigenpairs;
use crate::linalg::{Sparse, Threads, Triplet, eigenvalue_noise, semidefinite_within};
use crate::model::expr::Op;
use crate::model::expr::functions::stack;
use crate::model::{Affine, Expander, Expr, Model};
use crate::program::{MOST_SHIFT, Ranges};

/// The most variables that a quadratic form in a constraint may couple. It is factored densely.
const MAX_COUPLED: usize = 3000;

/// Negative curvature is left out if it cannot change the form by more than this share of its likely value.
const NEGLIGIBLE: f64 = 1e-5;

/// `xᵀQx` as `±‖Rx‖²`, or `None` if `Q` is indefinite enough to matter to a value of about `level`.
pub(super) fn as_squares(model: &Model, x: &Expr, matrix: &Expr, level: f64) -> Result<Option<Expr>> {
    let mut q = symmetric_part(&mut Expander::new(model), matrix)?;
    let sign = if q.diagonal().iter().any(|&entry| entry < 0.0) { -1.0 } else { 1.0 };
    q.scale(sign, &vec![1.0; q.order()]);
    let roots: Vec<f64> = q.diagonal().iter().map(|entry| entry.sqrt()).collect();
    let is_coupled = |j: &usize| q.column_values(*j).iter().filter(|&&entry| entry != 0.0).count() > 1;
    let (coupled, alone): (Vec<usize>, Vec<usize>) =
        (0..q.order()).filter(|&j| roots[j] > 0.0).partition(is_coupled);
    within_limit("the number of variables that a quadratic constraint couples", coupled.len(), MAX_COUPLED)?;
    if semidefinite_within(&q, &|_| MOST_SHIFT, Threads::AtMost(1))?.is_err() {
        return Ok(None);
    }

    let mut triplets: Vec<Triplet> = (0..).zip(&alone).map(|(row, &j)| (row, j as u32, roots[j])).collect();
    let (mut rows, mut unit) = (alone.len(), Mat::zeros(coupled.len(), coupled.len()));
    q.select(&coupled).for_each(|i, j, value| unit[(i, j)] = value / (roots[coupled[i]] * roots[coupled[j]]));
    let (values, vectors) =
        eigenpairs(&unit, Par::Seq).ok_or_else(|| Error::Overflow { what: "a quadratic form".into() })?;
    let (least, noise) = (values.first().copied().unwrap_or(0.0), eigenvalue_noise(coupled.len()));
    if least < -noise && -least * largest_sum_of_squares(model, x, &coupled, &roots)? > NEGLIGIBLE * level {
        return Ok(None);
    }
    for (value, vector) in values.iter().zip(vectors.col_iter()).filter(|pair| *pair.0 > noise) {
        let entries = coupled.iter().zip(vector.iter());
        triplets.extend(entries.map(|(&j, entry)| (rows as u32, j as u32, value.sqrt() * entry * roots[j])));
        rows += 1;
    }
    let root = Expr::sparse(Sparse::from_triplets(rows, q.order(), &triplets));
    Ok(Some(root.product(false, x).squared().summed().scaled(sign)))
}

/// About the most that `Σ (rootsₖxₖ)²` over some entries can be, within the linear constraints.
fn largest_sum_of_squares(model: &Model, x: &Expr, entries: &[usize], roots: &[f64]) -> Result<f64> {
    let ranges = Ranges::of(&lower_affine_rows(model, Threads::AtMost(1))?.qp);
    let (Affine { forms, offsets }, mut weights) =
        (Expander::new(model).affine(x)?, vec![0.0; model.columns()]);
    // From the point of the ranges that is nearest to the origin, by the triangle and Cauchy–Schwarz inequalities.
    let nearest = Vec::from_iter(ranges.bounds.iter().map(|[lower, upper]| lower.max(0.0).min(*upper)));
    let mut there = 0.0;
    for &k in entries {
        there += (roots[k] * (forms.column_dot(k, &nearest) + offsets[k])).powi(2);
        forms.column(k).for_each(|(j, a)| weights[j] += forms.span(k).len() as f64 * (roots[k] * a).powi(2));
    }
    Ok((there.sqrt() + ranges.squared_diameter(|j| weights[j]).sqrt()).powi(2))
}

/// A vector whose squared norm is the scalar `expr`, if that is a positive sum of squares, quadratic
/// forms and a constant.
pub(super) fn as_norm(model: &Model, expr: &Expr) -> Result<Option<Expr>> {
    let terms = Expander::new(model).terms(expr)?;
    let &[constant @ (0.0..)] = &terms.constant_values()[..] else { return Ok(None) };
    if terms.curved.is_empty() || terms.linear.iter().any(|term| term.2 != 0.0) {
        return Ok(None);
    }
    let mut parts = Vec::from_iter((constant > 0.0).then(|| Expr::from(constant.sqrt())));
    for (node, weights) in &terms.curved {
        let part = match node.op() {
            Op::Square(x) if weights.iter().all(|weight| weight.value >= 0.0) => {
                let roots =
                    Expr::vector(weights.iter().map(|weight| weight.value.sqrt()).collect::<Vec<f64>>());
                Some(roots.times(&x.select(weights.iter().map(|weight| weight.index as usize))))
            }
            Op::QuadForm([x, matrix]) if let Some(squares) = as_squares(model, x, matrix, 1.0)? => {
                as_norm(model, &squares.scaled(weights[0].value))?
            }
            _ => None,
        };
        let Some(part) = part else { return Ok(None) };
        parts.push(part);
    }
    Ok(Some(stack(parts)))
}
