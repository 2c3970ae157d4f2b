//! Quadratic expressions as sums of squares, which is the form that a second-order cone takes.

use faer::{Mat, Par};

use super::lower::symmetric_part;
use crate::error::{Error, Result, within_limit};
use crate::linalg::dense::eigenpairs;
use crate::linalg::{Sparse, Threads, Triplet, semidefinite};
use crate::model::expr::Op;
use crate::model::expr::functions::stack;
use crate::model::{Expander, Expr, Model};

/// The most variables that a quadratic form in a constraint may couple. It is factored densely.
const MAX_COUPLED: usize = 3000;

/// An eigenvalue of a matrix with a unit diagonal is rounding below this.
const NULL_EIGENVALUE: f64 = 1e-13;

/// `xᵀQx` as `±‖Rx‖²`, or `None` if `Q` is indefinite.
pub(super) fn as_squares(model: &Model, x: &Expr, matrix: &Expr) -> Result<Option<Expr>> {
    let mut q = symmetric_part(&mut Expander::new(model), matrix)?;
    let sign = if q.diagonal().iter().any(|&entry| entry < 0.0) { -1.0 } else { 1.0 };
    q.scale(sign, &vec![1.0; q.order()]);
    let roots: Vec<f64> = q.diagonal().iter().map(|entry| entry.sqrt()).collect();
    let is_coupled = |j: &usize| q.column_values(*j).iter().filter(|&&entry| entry != 0.0).count() > 1;
    let (coupled, alone): (Vec<usize>, Vec<usize>) =
        (0..q.order()).filter(|&j| roots[j] > 0.0).partition(is_coupled);
    within_limit("the number of variables that a quadratic constraint couples", coupled.len(), MAX_COUPLED)?;
    if semidefinite(&q, Threads::AtMost(1))?.is_err() {
        return Ok(None);
    }

    let mut triplets: Vec<Triplet> = (0..).zip(&alone).map(|(row, &j)| (row, j as u32, roots[j])).collect();
    let (mut rows, mut unit) = (alone.len(), Mat::zeros(coupled.len(), coupled.len()));
    q.select(&coupled).for_each(|i, j, value| unit[(i, j)] = value / (roots[coupled[i]] * roots[coupled[j]]));
    let (values, vectors) =
        eigenpairs(&unit, Par::Seq).ok_or_else(|| Error::Overflow { what: "a quadratic form".into() })?;
    for (value, vector) in values.iter().zip(vectors.col_iter()).filter(|pair| *pair.0 > NULL_EIGENVALUE) {
        let entries = coupled.iter().zip(vector.iter());
        triplets.extend(entries.map(|(&j, entry)| (rows as u32, j as u32, value.sqrt() * entry * roots[j])));
        rows += 1;
    }
    let root = Expr::sparse(Sparse::from_triplets(rows, q.order(), &triplets));
    Ok(Some(root.product(false, x).squared().summed().scaled(sign)))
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
            Op::QuadForm([x, matrix]) if let Some(squares) = as_squares(model, x, matrix)? => {
                as_norm(model, &squares.scaled(weights[0].value))?
            }
            _ => None,
        };
        let Some(part) = part else { return Ok(None) };
        parts.push(part);
    }
    Ok(Some(stack(parts)))
}
