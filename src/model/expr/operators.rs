//! `+`, `-`, `*` and `/`, between a symbol and anything that can stand in an expression.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Div, Mul, Neg, Sub, SubAssign};

use nalgebra::{Dim, Matrix, RawStorage};
use nalgebra_sparse::{CooMatrix, CscMatrix, CsrMatrix};

use super::{Expr, Shape, ToExpr};
use crate::model::{Parameter, Variable};

impl Expr {
    #[track_caller]
    fn divided(&self, divisor: &Self) -> Self {
        self.times(&divisor.reciprocal())
    }
}

macro_rules! binary {
    ([$($generics:tt)*] $left:ty, $right:ty) => {
        binary!(@one [$($generics)*] $left, $right, Add, add, plus);
        binary!(@one [$($generics)*] $left, $right, Sub, sub, minus);
        binary!(@one [$($generics)*] $left, $right, Mul, mul, multiplied);
        binary!(@one [$($generics)*] $left, $right, Div, div, divided);
    };
    (@one [$($generics:tt)*] $left:ty, $right:ty, $operator:ident, $method:ident, $build:ident) => {
        impl<$($generics)*> $operator<$right> for $left {
            type Output = Expr;

            #[track_caller]
            fn $method(self, right: $right) -> Expr {
                self.to_expr().$build(&right.to_expr())
            }
        }
    };
}

macro_rules! symbol_on_the_left {
    ($([$($generics:tt)*] $symbol:ty),+) => {$(
        binary!([$($generics)* T: ToExpr] $symbol, T);

        impl<$($generics)*> Neg for $symbol {
            type Output = Expr;

            #[track_caller]
            fn neg(self) -> Expr {
                self.to_expr().scaled(-1.0)
            }
        }
    )+};
}
symbol_on_the_left!([] Expr, [] &Expr, [V,] Variable<V>, [V,] &Variable<V>, [] Parameter, [] &Parameter);

// The orphan rule wants each pair of a foreign type and a symbol spelt out.
macro_rules! data_on_the_left {
    ($([$($generics:tt)*] $data:ty),+ $(,)?) => {$(
        binary!([$($generics)*] $data, Expr);
        binary!([$($generics)*] $data, &Expr);
        binary!([V, $($generics)*] $data, Variable<V>);
        binary!([$($generics)*] $data, Parameter);
    )+};
}
data_on_the_left!(
    [] f64,
    [] &f64,
    [] &[f64],
    [] Vec<f64>,
    [] &Vec<f64>,
    [const N: usize] [f64; N],
    [const N: usize] &[f64; N],
    [const M: usize, const N: usize] [[f64; N]; M],
    [const M: usize, const N: usize] &[[f64; N]; M],
    [R: Dim, C: Dim, S: RawStorage<f64, R, C>] Matrix<f64, R, C, S>,
    [R: Dim, C: Dim, S: RawStorage<f64, R, C>] &Matrix<f64, R, C, S>,
    [] CscMatrix<f64>,
    [] CsrMatrix<f64>,
    [] CooMatrix<f64>,
    [] &CscMatrix<f64>,
    [] &CsrMatrix<f64>,
    [] &CooMatrix<f64>,
);

impl<T: ToExpr> AddAssign<T> for Expr {
    #[track_caller]
    fn add_assign(&mut self, right: T) {
        *self = self.plus(&right.to_expr());
    }
}

impl<T: ToExpr> SubAssign<T> for Expr {
    #[track_caller]
    fn sub_assign(&mut self, right: T) {
        *self = self.minus(&right.to_expr());
    }
}

impl<T: ToExpr> Sum<T> for Expr {
    #[track_caller]
    fn sum<I: Iterator<Item = T>>(terms: I) -> Self {
        let mut total = Self::default();
        for term in terms {
            total += term;
        }
        total
    }
}

impl Default for Expr {
    /// The scalar 0, to start a sum from.
    fn default() -> Self {
        Self::zeros(Shape::SCALAR)
    }
}
