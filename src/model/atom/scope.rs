//! Whether an atom reduces all the entries of its operand to one number, or each row of a matrix.

use std::sync::Arc;

use super::largest::sum_largest_in;
use super::log_sum_exp::log_sum_exp_in;
use super::norm::norm_in;
use super::{Atom, scalar, unfit};
use crate::model::expr::functions::{column_sums, row_sums};
use crate::model::expr::{Op, Shape};
use crate::model::{Expr, ToExpr};

#[derive(Clone, Copy)]
pub(crate) enum Scope {
    Whole,
    /// Rows of this length. Their number is left open, so that the atom can be applied to some of them.
    Rows(usize),
}

impl Scope {
    #[track_caller]
    pub(super) fn apply(self, atom: impl Atom + 'static, x: Expr) -> Expr {
        let shape = self.shape(&x);
        match self {
            Self::Whole => scalar(atom, [x]),
            Self::Rows(_) if x.len() == 0 => unfit(atom.name(), "an operand with an entry"),
            Self::Rows(_) => Expr::node(Op::Atom(Arc::new(atom), [x].into()), shape),
        }
    }

    /// That of the atom's value.
    pub(super) fn shape(self, x: &Expr) -> Shape {
        if let Self::Rows(_) = self { Shape::vector(x.shape().0) } else { Shape::SCALAR }
    }

    /// How many of so many entries go into one value.
    pub(super) fn length(self, entries: usize) -> usize {
        if let Self::Rows(length) = self { length } else { entries }
    }

    #[track_caller]
    pub(crate) fn sums(self, x: &Expr) -> Expr {
        if let Self::Rows(_) = self { row_sums(x) } else { x.summed() }
    }

    fn lines(self, entries: &[f64]) -> impl ExactSizeIterator<Item = Vec<f64>> {
        let count = entries.len() / self.length(entries.len());
        (0..count).map(move |first| entries[first..].iter().step_by(count).copied().collect())
    }

    pub(super) fn values(self, entries: &[f64], value: impl Fn(&mut [f64]) -> f64) -> Vec<f64> {
        self.lines(entries).map(|mut line| value(&mut line)).collect()
    }

    pub(super) fn derivatives(self, entries: &[f64], gradient: impl Fn(&[f64]) -> Vec<f64>) -> Vec<Vec<f64>> {
        let gradients = Vec::from_iter(self.lines(entries).map(|line| gradient(&line)));
        vec![(0..entries.len()).map(|k| gradients[k % gradients.len()][k / gradients.len()]).collect()]
    }
}

/// The rows or the columns of a matrix, from [`each_row`] or [`each_column`]. Each method gives a vector with one entry for
/// each of them, and is the function of the same name.
#[derive(Clone, Debug)]
pub struct Lines(Expr);

/// The rows of a matrix, for a function of each.
///
/// ```
/// use karush::prelude::*;
///
/// let mut problem = Problem::new();
/// let x = problem.matrix("X", 2, 3);
/// let point = Point::zero(&problem).with(x, [[3.0, 0.0, 4.0], [0.0, -2.0, 0.0]])?;
/// assert_eq!(point.evaluate(each_row(x).norm())?.as_slice(), [5.0, 2.0]);
/// assert_eq!(point.evaluate(each_column(x).max())?.as_slice(), [3.0, 0.0, 4.0]);
/// # Ok::<(), karush::Error>(())
/// ```
#[track_caller]
pub fn each_row(x: impl ToExpr) -> Lines {
    Lines(x.to_expr())
}

/// The columns of a matrix, for a function of each.
#[track_caller]
pub fn each_column(x: impl ToExpr) -> Lines {
    Lines(x.to_expr().transposed())
}

impl Lines {
    fn scope(&self) -> Scope {
        Scope::Rows(self.0.shape().1)
    }

    /// The sum of each.
    #[track_caller]
    pub fn sum(&self) -> Expr {
        row_sums(&self.0)
    }

    /// The sum of the squares of each. Convex.
    #[track_caller]
    pub fn sum_squares(&self) -> Expr {
        match self.0.op() {
            Op::Transpose(matrix) => column_sums(matrix.squared()),
            _ => row_sums(self.0.squared()),
        }
    }

    /// The Euclidean norm of each. Convex.
    #[track_caller]
    pub fn norm(&self) -> Expr {
        self.norm_p(2.0)
    }

    /// The `p`-norm of each, for `1 ≤ p ≤ ∞`. Convex.
    #[track_caller]
    pub fn norm_p(&self, p: f64) -> Expr {
        norm_in(self.scope(), self.0.clone(), p)
    }

    /// `log Σ exp` of each. Convex and increasing.
    #[track_caller]
    pub fn log_sum_exp(&self) -> Expr {
        log_sum_exp_in(self.scope(), self.0.clone())
    }

    /// The largest entry of each. Convex and increasing.
    #[track_caller]
    pub fn max(&self) -> Expr {
        self.sum_largest(1)
    }

    /// The smallest entry of each. Concave and increasing.
    #[track_caller]
    pub fn min(&self) -> Expr {
        -Self(-&self.0).max()
    }

    /// The sum of the `count` largest entries of each. Convex and increasing.
    #[track_caller]
    pub fn sum_largest(&self, count: usize) -> Expr {
        sum_largest_in(self.scope(), self.0.clone(), count)
    }
}
