//! Brings a program's squares into its Hessian.
//!
//! A square `w(aᵀx + g)²` is multiplied out if that keeps the Hessian sparse. Otherwise it is lifted:
//! a new column `t` carries `wt²`, and a new row says `aᵀx − t = −g`.

use super::Reduction;
use crate::error::Result;
use crate::linalg::{Sparse, Triplet};
use crate::program::{Candidate, Kind, Program, Qp, Quadratic};

/// A square of this many terms fills no more entries than its own row and column would.
pub(super) const SHORT_FORM: usize = 4;

/// A dense Hessian this small costs less than the rows and columns that would avoid it.
const SMALL_ORDER: usize = 32;

/// Postsolve drops the new columns and rows.
pub(crate) struct Lifted {
    columns: usize,
    rows: usize,
}

/// The program must have no feature vector.
pub(crate) fn flatten(program: &Program) -> Result<(Qp, Lifted)> {
    debug_assert!(program.features.is_empty());
    let (qp, squares) = (&program.qp, &program.squares);
    let (n, m) = (qp.columns(), qp.rows());
    let postsolve = Lifted { columns: n, rows: m };
    if squares.weights.is_empty() {
        return Ok((qp.clone(), postsolve));
    }
    let (short, mut long): (Vec<usize>, Vec<usize>) =
        (0..squares.weights.len()).partition(|&i| squares.forms.span(i).len() <= SHORT_FORM);
    let mut in_long = vec![false; n];
    long.iter().flat_map(|&i| squares.forms.column(i)).for_each(|(j, _)| in_long[j] = true);
    let order = in_long.iter().filter(|&&touched| touched).count();
    let entries: usize = long.iter().map(|&i| squares.forms.span(i).len()).sum();
    let lifted = if order <= SMALL_ORDER || order * order <= 2 * entries {
        Vec::new()
    } else {
        std::mem::take(&mut long)
    };

    let mut objective = Quadratic::of(qp, lifted.len());
    for group in [&short, &long] {
        objective.add_squares(squares, group)?;
    }
    let mut triplets: Vec<Triplet> =
        qp.matrix.entries().map(|(i, j, value)| (i as u32, j as u32, value)).collect();
    for (k, &i) in lifted.iter().enumerate() {
        let row = (m + k) as u32;
        triplets.extend(squares.forms.column(i).map(|(j, value)| (row, j as u32, value)));
        triplets.push((row, (n + k) as u32, -1.0));
        objective.add_square(n + k, squares.weights[i]);
    }
    let widen = |limits: &[f64], free: f64| {
        let columns = limits[..n].iter().copied().chain(lifted.iter().map(|_| free));
        columns
            .chain(limits[n..].iter().copied())
            .chain(lifted.iter().map(|&i| -squares.offsets[i]))
            .collect()
    };
    let matrix = Sparse::from_triplets(m + lifted.len(), n + lifted.len(), &triplets);
    let (lower, upper) = (widen(&qp.lower, f64::NEG_INFINITY), widen(&qp.upper, f64::INFINITY));
    let ((hessian, linear, constant), cones, smooth) =
        (objective.finish(), qp.cones.clone(), qp.smooth.clone());
    Ok((Qp { hessian, linear, constant, matrix, lower, upper, cones, smooth }, postsolve))
}

impl Reduction for Lifted {
    fn restore(&self, Candidate { mut x, mut y }: Candidate, _: Kind) -> Candidate {
        y.drain(self.columns..x.len());
        y.truncate(self.columns + self.rows);
        x.truncate(self.columns);
        Candidate { x, y }
    }
}
