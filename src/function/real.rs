//! The numbers that a formula is written over.

use std::fmt::Debug;
use std::iter::{Product, Sum};
use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

use num_traits::{One, Zero};

use super::Traced;
use super::step::Elementary;

mod sealed {
    pub trait Sealed {}

    impl Sealed for f64 {}
    impl Sealed for super::Traced {}
}

/// `num_traits::NumOps` without the remainder, which is not smooth.
pub trait Operators<T>:
    Sized
    + Add<T, Output = Self>
    + Sub<T, Output = Self>
    + Mul<T, Output = Self>
    + Div<T, Output = Self>
    + AddAssign<T>
    + SubAssign<T>
    + MulAssign<T>
    + DivAssign<T>
{
}

impl Operators<f64> for f64 {}
impl Operators<f64> for Traced {}
impl Operators<Self> for Traced {}

macro_rules! scalar {
    ($($(#[$doc:meta])* $method:ident($($argument:ident: $kind:ty)?) => $function:ident,)+) => {
        /// A number in a formula: `f64` to compute a value, or [`Traced`] to have its derivatives found.
        ///
        /// It has the arithmetic operators, with its own kind or with an `f64` on the right, and
        /// `S::from(2.0)` makes a constant. It has no comparisons, so a formula cannot branch on its
        /// arguments; for a function in pieces, supply the derivatives with
        /// [`Function::convex_with_derivatives`](crate::Function::convex_with_derivatives).
        pub trait Real:
            sealed::Sealed + Copy + Debug + From<f64> + Zero + One + Neg<Output = Self>
            + Operators<Self> + Operators<f64> + Sum + Product
        {
            $($(#[$doc])* #[must_use] fn $method(self $(, $argument: $kind)?) -> Self;)+
        }

        impl Real for f64 {
            $(fn $method(self $(, $argument: $kind)?) -> Self {
                self.$method($($argument)?)
            })+
        }

        impl Real for Traced {
            $(fn $method(self $(, $argument: $kind)?) -> Self {
                self.apply(Elementary::$function $(($argument))?)
            })+
        }
    };
}

scalar! {
    /// `1/x`.
    recip() => Reciprocal,
    /// `√x`.
    sqrt() => Sqrt,
    /// `xⁿ`.
    powi(n: i32) => WholePower,
    /// `xᵖ`.
    powf(p: f64) => Power,
    /// `eˣ`.
    exp() => Exp,
    /// The natural logarithm.
    ln() => Ln,
    /// `ln(1 + x)`, accurate near 0.
    ln_1p() => LnOnePlus,
    /// The sine, of radians.
    sin() => Sin,
    /// The cosine, of radians.
    cos() => Cos,
    /// The inverse tangent.
    atan() => Atan,
    /// The hyperbolic sine.
    sinh() => Sinh,
    /// The hyperbolic cosine.
    cosh() => Cosh,
    /// The hyperbolic tangent.
    tanh() => Tanh,
}
