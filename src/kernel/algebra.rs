//! Kernels made from kernels. Each is semidefinite if its parts are.

use nalgebra::DMatrix;

use super::enclosure::{between, ends};
use super::{Dataset, Kernel};

macro_rules! pair {
    ($(#[$doc:meta])* $name:ident, $operator:tt) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub struct $name<A, B>(pub(super) A, pub(super) B);

        impl<A: Kernel, B: Kernel<Input = A::Input>> Kernel for $name<A, B> {
            type Input = A::Input;

            fn evaluate(&self, u: &A::Input, v: &A::Input) -> f64 {
                self.0.evaluate(u, v) $operator self.1.evaluate(u, v)
            }

            fn block(&self, rows: &Dataset<A::Input>, columns: &Dataset<A::Input>) -> DMatrix<f64> {
                let (first, second) = (self.0.block(rows, columns), self.1.block(rows, columns));
                // A block of the wrong size is passed on, for the Gram matrix to refuse.
                match first.shape() == second.shape() {
                    true => first.zip_map(&second, |a, b| a $operator b),
                    false => DMatrix::zeros(0, 0),
                }
            }

            fn enclose(&self, u: &A::Input, v: &A::Input) -> Option<[f64; 2]> {
                ends(between(self.0.enclose(u, v))? $operator between(self.1.enclose(u, v))?)
            }

            fn is_semidefinite(&self) -> bool {
                self.0.is_semidefinite() && self.1.is_semidefinite()
            }
        }
    };
}

pair! {
    /// `a(u, v) + b(u, v)`, from [`Kernel::plus`].
    Sum, +
}

pair! {
    /// `a(u, v)·b(u, v)`, from [`Kernel::times`].
    Product, *
}

/// `c·k(u, v)`, from [`Kernel::scaled`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scaled<K>(pub(super) f64, pub(super) K);

impl<K: Kernel> Kernel for Scaled<K> {
    type Input = K::Input;

    fn evaluate(&self, u: &K::Input, v: &K::Input) -> f64 {
        self.0 * self.1.evaluate(u, v)
    }

    fn block(&self, rows: &Dataset<K::Input>, columns: &Dataset<K::Input>) -> DMatrix<f64> {
        self.1.block(rows, columns) * self.0
    }

    fn enclose(&self, u: &K::Input, v: &K::Input) -> Option<[f64; 2]> {
        ends(between(self.1.enclose(u, v))? * self.0)
    }

    fn is_semidefinite(&self) -> bool {
        self.1.is_semidefinite()
    }
}

/// `k(u, v)/√(k(u, u)·k(v, v))`, from [`Kernel::normalized`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Normalized<K>(pub(super) K);

impl<K: Kernel> Normalized<K> {
    /// `1/‖Φ(x)‖`, and 0 for the zero vector, which stays as it is.
    fn factor(&self, x: &K::Input) -> f64 {
        match self.0.evaluate(x, x) {
            0.0 => 0.0,
            own => own.sqrt().recip(),
        }
    }
}

impl<K: Kernel> Kernel for Normalized<K> {
    type Input = K::Input;

    fn evaluate(&self, u: &K::Input, v: &K::Input) -> f64 {
        self.0.evaluate(u, v) * self.factor(u) * self.factor(v)
    }

    fn block(&self, rows: &Dataset<K::Input>, columns: &Dataset<K::Input>) -> DMatrix<f64> {
        let (mut block, of_rows) =
            (self.0.block(rows, columns), Vec::from_iter(rows.iter().map(|x| self.factor(x))));
        for (mut column, own) in block.column_iter_mut().zip(columns.iter().map(|x| self.factor(x))) {
            column.iter_mut().zip(&of_rows).for_each(|(entry, other)| *entry = *entry * other * own);
        }
        block
    }

    fn enclose(&self, u: &K::Input, v: &K::Input) -> Option<[f64; 2]> {
        let of = |u: &K::Input, v: &K::Input| between(self.0.enclose(u, v));
        ends(of(u, v)? / (of(u, u)? * of(v, v)?).sqrt())
    }

    fn is_semidefinite(&self) -> bool {
        self.0.is_semidefinite()
    }
}
