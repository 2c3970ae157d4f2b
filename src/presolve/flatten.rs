//! Brings a program's squares into its Hessian.
//!
//! A square `w(aᵀx + g)²` is multiplied out if that keeps the Hessian sparse. Otherwise it is lifted:
//! a new column `t` carries `wt²`, and a new row says `aᵀx − t = −g`.

use super::Reduction;
use crate::error::Result;
use crate::linalg::{Sparse, Symmetric};
use crate::program::{Candidate, Kind, Program, Qp, Quadratic, Squares};

/// A square of this many terms fills no more entries than its own row and column would.
const SHORT_FORM: usize = 4;

/// A dense Hessian this small costs less than the rows and columns that would avoid it.
const SMALL_ORDER: usize = 32;

/// The squares that have a column and a row of their own, after the program's. Postsolve drops those.
pub(crate) struct Lifted {
    columns: usize,
    rows: usize,
    squares: Vec<usize>,
}

/// The program must have no feature vector.
pub(crate) fn flatten(program: &Program) -> Result<(Qp, Lifted)> {
    debug_assert!(program.features.is_empty());
    let (qp, squares, (short, mut lifted)) = (&program.qp, &program.squares, Lifted::long_squares(program));
    if squares.weights.is_empty() {
        return Ok((qp.clone(), lifted));
    }
    let mut in_long = vec![false; qp.columns()];
    lifted.squares.iter().flat_map(|&k| squares.forms.column(k)).for_each(|(j, _)| in_long[j] = true);
    let order = in_long.iter().filter(|&&touched| touched).count();
    let entries: usize = lifted.squares.iter().map(|&k| squares.forms.span(k).len()).sum();
    let is_full = order <= SMALL_ORDER || order * order <= 2 * entries;
    let long = if is_full { std::mem::take(&mut lifted.squares) } else { Vec::new() };

    let mut objective = Quadratic::of(qp, lifted.squares.len());
    for group in [&short, &long] {
        objective.add_squares(squares, group)?;
    }
    lifted.curvatures(squares).for_each(|(j, value)| objective.add_entry(j, j, value));
    Ok((lifted.program(program, objective.finish()), lifted))
}

impl Lifted {
    /// The short squares, and the lifting of all the others.
    pub(super) fn long_squares(Program { qp, squares, .. }: &Program) -> (Vec<usize>, Self) {
        let (short, long) =
            (0..squares.weights.len()).partition(|&k| squares.forms.span(k).len() <= SHORT_FORM);
        (short, Self { columns: qp.columns(), rows: qp.rows(), squares: long })
    }

    /// The number of all the columns.
    pub(super) fn width(&self) -> usize {
        self.columns + self.squares.len()
    }

    /// Each new column, with its entry on the Hessian's diagonal.
    pub(super) fn curvatures(&self, squares: &Squares) -> impl Iterator<Item = (usize, f64)> {
        (self.columns..).zip(self.squares.iter().map(|&k| 2.0 * squares.weights[k]))
    }

    /// The entries of all the rows, in an order that depends only on the pattern.
    pub(super) fn entries(&self, program: &Program) -> impl Iterator<Item = (usize, usize, f64)> {
        let added = self.squares.iter().enumerate().flat_map(move |(new, &k)| {
            let terms = program.squares.forms.column(k).chain([(self.columns + new, -1.0)]);
            terms.map(move |(j, value)| (self.rows + new, j, value))
        });
        program.qp.matrix.entries().chain(added)
    }

    /// The lower and the upper limits of all the columns and rows.
    pub(super) fn limits(&self, Program { qp, squares, .. }: &Program) -> [impl Iterator<Item = f64>; 2] {
        [(&qp.lower, f64::NEG_INFINITY), (&qp.upper, f64::INFINITY)].map(|(limits, free)| {
            let (columns, rows) = limits.split_at(self.columns);
            let columns = columns.iter().copied().chain(std::iter::repeat_n(free, self.squares.len()));
            columns.chain(rows.iter().copied()).chain(self.squares.iter().map(|&k| -squares.offsets[k]))
        })
    }

    /// The lifted constraints, under an objective with this Hessian, linear term and constant.
    pub(super) fn program(
        &self,
        program: &Program,
        (hessian, linear, constant): (Symmetric, Vec<f64>, f64),
    ) -> Qp {
        let triplets = Vec::from_iter(self.entries(program).map(|(i, j, value)| (i as u32, j as u32, value)));
        let matrix = Sparse::from_triplets(self.rows + self.squares.len(), self.width(), &triplets);
        let [lower, upper] = self.limits(program).map(Vec::from_iter);
        let (cones, smooth) = (program.qp.cones.clone(), program.qp.smooth.clone());
        Qp { hessian, linear, constant, matrix, lower, upper, cones, smooth }
    }

    /// Writes the lifted point that stands for one of the stated program.
    pub(super) fn carry(&self, squares: &Squares, stated: &Candidate, lifted: &mut Candidate) {
        lifted.copy_from(stated);
        let (Candidate { x, y }, n) = (lifted, self.columns);
        x.extend(self.squares.iter().map(|&k| squares.forms.column_dot(k, &stated.x) + squares.offsets[k]));
        y.splice(n..n, std::iter::repeat_n(0.0, self.squares.len()));
        y.extend(self.curvatures(squares).map(|(j, curvature)| curvature * x[j]));
    }
}

impl Reduction for Lifted {
    fn restore(&self, Candidate { mut x, mut y }: Candidate, _: Kind) -> Candidate {
        y.drain(self.columns..x.len());
        y.truncate(self.columns + self.rows);
        x.truncate(self.columns);
        Candidate { x, y }
    }
}
