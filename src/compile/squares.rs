//! Quadratic expressions as sums of squares, which is the form that a second-order cone takes.

use faer::{Mat, Par};

use super::lower::{lower_affine_rows, symmetric_part};
use crate::error::{Error, Result, within_limit};
use crate::linalg::dense::eigenpairs;
use crate::linalg::{Sparse, Symmetric, Threads, Triplet, eigenvalue_noise, semidefinite_within};
use crate::model::atom::{each_row, hypot, norm};
use crate::model::expr::{Op, Shape};
use crate::model::{Affine, Expander, Expr, Model, Weight};
use crate::program::{MOST_SHIFT, Ranges};

/// The most variables that a quadratic form in a constraint may couple. It is factored densely.
const MAX_COUPLED: usize = 3000;

/// Negative curvature is left out if it cannot change the form by more than this share of its likely value.
const NEGLIGIBLE: f64 = 1e-5;

/// The sign and the `Rx` with which `xᵀQx` is `±‖Rx‖²`, or `None` if `Q` is indefinite enough to matter to a value of about `level`.
pub(crate) fn as_squares(model: &Model, x: &Expr, matrix: &Expr, level: f64) -> Result<Option<(f64, Expr)>> {
    let matters = |depth: f64, coupled: &[usize], roots: &[f64]| {
        Ok(level.is_finite()
            && depth * largest_sum_of_squares(model, x, coupled, roots)? > NEGLIGIBLE * level)
    };
    let root = root(symmetric_part(&mut Expander::new(model), matrix)?, matters)?;
    Ok(root.map(|(sign, root)| (sign, Expr::sparse(root).product(false, x))))
}

/// The sign and the `R` with which `Q` is `±RᵀR`. Its rows are orthogonal once `Q` is scaled to a unit diagonal. If that has an
/// eigenvalue of the wrong sign, `matters` is given its size, the coupled entries, and the roots of the diagonal.
pub(super) fn root(
    mut q: Symmetric,
    matters: impl FnOnce(f64, &[usize], &[f64]) -> Result<bool>,
) -> Result<Option<(f64, Sparse)>> {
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
    if least < -noise && matters(-least, &coupled, &roots)? {
        return Ok(None);
    }
    for (value, vector) in values.iter().zip(vectors.col_iter()).filter(|pair| *pair.0 > noise) {
        let entries = coupled.iter().zip(vector.iter());
        triplets.extend(entries.map(|(&j, entry)| (rows as u32, j as u32, value.sqrt() * entry * roots[j])));
        rows += 1;
    }
    Ok(Some((sign, Sparse::from_triplets(rows, q.order(), &triplets))))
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

/// The root of `expr` as a norm, or a norm for each entry, if each is a positive sum of squares and a constant. A scalar may
/// have quadratic forms too.
pub(super) fn root_as_norm(model: &Model, expr: &Expr) -> Result<Option<Expr>> {
    let (terms, count) = (Expander::new(model).terms(expr)?, expr.len());
    let (constants, (rows, columns)) = (terms.constant_values(), expr.shape());
    if terms.curved.is_empty() || terms.linear.iter().any(|term| term.2 != 0.0) {
        return Ok(None);
    }
    let each = |len: usize, weight: &dyn Fn(u32) -> (u32, f64)| {
        Vec::from_iter((0..len as u32).map(|index| Weight {
            index,
            row: weight(index).0,
            value: weight(index).1,
        }))
    };
    let mut squares = Vec::new();
    if constants.iter().any(|&constant| constant != 0.0) {
        squares
            .push((Expr::uniform(1.0, Shape::vector(count)), each(count, &|k| (k, constants[k as usize]))));
    }
    for (node, weights) in terms.curved {
        squares.push(match node.op() {
            Op::Square(x) => (x.clone(), weights),
            Op::QuadForm([x, matrix])
                if count == 1
                    && let Some((sign, image)) = as_squares(model, x, matrix, 1.0)? =>
            {
                let weights = each(image.len(), &|_| (0, sign * weights[0].value));
                (image, weights)
            }
            _ => return Ok(None),
        });
    }
    if !squares.iter().flat_map(|square| &square.1).all(|weight| weight.value >= 0.0) {
        return Ok(None);
    }

    // With one square each, a constant needs no slope in the dual.
    if let [_, (x, weights)] = &squares[..]
        && constants.iter().all(|&constant| constant > 0.0)
        && weights.iter().map(|weight| weight.row as usize).eq(0..count)
    {
        let shaped = |entry: &dyn Fn(&Weight, f64) -> f64| {
            Expr::vector(Vec::from_iter(
                weights.iter().zip(&constants).map(|(weight, &constant)| entry(weight, constant).sqrt()),
            ))
            .reshape(rows, columns)
        };
        let x = x.select(weights.iter().map(|weight| weight.index as usize)).reshape(rows, columns);
        return Ok(Some(
            shaped(&|_, constant| constant)
                .times(&hypot(shaped(&|weight, constant| weight.value / constant).times(&x))),
        ));
    }

    // Each entry's terms go side by side in its row of a matrix.
    let (mut filled, mut placed) = (vec![0; count], Vec::new());
    for (x, weights) in &squares {
        let roots = Expr::vector(Vec::from_iter(weights.iter().map(|weight| weight.value.sqrt())));
        let places = weights.iter().map(|weight| {
            let row = weight.row as usize;
            filled[row] += 1;
            row + count * (filled[row] - 1)
        });
        placed.push((
            roots.times(&x.select(weights.iter().map(|weight| weight.index as usize))),
            places.collect(),
        ));
    }
    let width = filled.into_iter().max().unwrap_or(0).max(1);
    let whole = Shape::vector(count * width);
    let entries = placed
        .into_iter()
        .fold(Expr::zeros(whole), |sum, (part, places)| sum + part.scattered(places, whole));
    Ok(Some(if count == 1 {
        norm(entries)
    } else {
        each_row(entries.reshape(count, width)).norm().reshape(rows, columns)
    }))
}
