//! Intervals that are sure to hold the exact result.
//!
//! Rust has no rounding modes, so each operation finds its own rounding error exactly (Knuth's sum, and a fused product), and
//! steps outwards only if there was one. Exact arithmetic therefore stays exact, which equalities rely on. Nothing is assumed
//! but IEEE 754 for `+`, `−`, `×`, `÷`, the square root and the fused multiply-add.

mod ball;
mod elementary;
mod precise;

use std::iter::Sum;
use std::ops::{Add, AddAssign, Div, Mul, Neg, Sub};

pub(crate) use ball::Ball;
pub(crate) use precise::Precise;

/// Below this size the error of a product may itself underflow.
const LEAST_EXACT_PRODUCT: f64 = 1e-290;

/// The real numbers from `low` to `high`. Neither is NaN.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Interval {
    low: f64,
    high: f64,
}

/// A rounded result, and what it lacks of the exact one; NaN if that is not known.
#[derive(Clone, Copy)]
struct Rounded(f64, f64);

impl Rounded {
    #[inline]
    fn sum(a: f64, b: f64) -> Self {
        let sum = a + b;
        let part = sum - a;
        let error = (a - (sum - part)) + (b - part);
        Self(sum, if error.is_finite() { error } else { f64::NAN })
    }

    #[inline]
    fn product(a: f64, b: f64) -> Self {
        match a * b {
            _ if a == 0.0 || b == 0.0 => Self(0.0, 0.0),
            product if (LEAST_EXACT_PRODUCT..f64::INFINITY).contains(&product.abs()) => {
                Self(product, a.mul_add(b, -product))
            }
            product => Self(product, f64::NAN),
        }
    }

    /// A correctly rounded `value`, which is exact if `a·b = c`.
    fn inverting(value: f64, [a, b, c]: [f64; 3]) -> Self {
        let Self(product, error) = Self::product(a, b);
        Self(value, if product == c && error == 0.0 { 0.0 } else { f64::NAN })
    }

    #[inline]
    fn down(self) -> f64 {
        if self.1 >= 0.0 { self.0 } else { self.0.next_down() }
    }

    #[inline]
    fn up(self) -> f64 {
        if self.1 <= 0.0 { self.0 } else { self.0.next_up() }
    }
}

impl Interval {
    pub(crate) const ZERO: Self = Self { low: 0.0, high: 0.0 };
    pub(crate) const ONE: Self = Self { low: 1.0, high: 1.0 };
    /// All that is known of a result that overflows or is not defined.
    pub(crate) const WHOLE: Self = Self { low: f64::NEG_INFINITY, high: f64::INFINITY };

    #[inline]
    pub(crate) fn new(low: f64, high: f64) -> Self {
        if low <= high { Self { low, high } } else { Self::WHOLE }
    }

    /// What lies within `radius` of zero.
    pub(crate) fn within(radius: f64) -> Self {
        Self::new(-radius, radius)
    }

    /// What a correctly rounded number may have been.
    pub(crate) fn around(value: f64) -> Self {
        Self::new(value.next_down(), value.next_up())
    }

    pub(crate) fn low(self) -> f64 {
        self.low
    }

    pub(crate) fn high(self) -> f64 {
        self.high
    }

    /// Some number near its middle.
    pub(crate) fn middle(self) -> f64 {
        if self.low == self.high { self.low } else { self.low.midpoint(self.high) }
    }

    /// The furthest that it reaches from its [middle](Self::middle).
    pub(crate) fn radius(self) -> f64 {
        if self.low == self.high { 0.0 } else { (self - self.middle()).size() }
    }

    /// The furthest that it reaches from zero.
    pub(crate) fn size(self) -> f64 {
        self.high.max(-self.low)
    }

    /// Its one number, if it has no other.
    pub(crate) fn exact(self) -> Option<f64> {
        (self.low == self.high).then_some(self.low)
    }

    pub(crate) fn is_finite(self) -> bool {
        self.size().is_finite()
    }

    pub(crate) fn hull(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    /// The same, for a number that is known to lie within these bounds too.
    pub(crate) fn clamped(self, [lower, upper]: [f64; 2]) -> Self {
        Self::new(self.low.max(lower), self.high.min(upper))
    }

    /// Widened to allow for a relative error.
    pub(crate) fn widened(self, share: f64) -> Self {
        self + self * Self::within(share)
    }

    pub(crate) fn abs(self) -> Self {
        Self::new(self.low.max(-self.high).max(0.0), self.size())
    }

    pub(crate) fn squared(self) -> Self {
        (self.abs() * self.abs()).clamped([0.0, f64::INFINITY])
    }

    pub(crate) fn recip(self) -> Self {
        let of = |x: f64| Rounded::inverting(1.0 / x, [1.0 / x, x, 1.0]);
        if self.abs().low > 0.0 { Self::new(of(self.high).down(), of(self.low).up()) } else { Self::WHOLE }
    }

    pub(crate) fn sqrt(self) -> Self {
        let of = |x: f64| Rounded::inverting(x.sqrt(), [x.sqrt(), x.sqrt(), x]);
        Self::new(of(self.low).down(), of(self.high).up())
    }

    /// The Euclidean norm.
    pub(crate) fn norm(entries: impl IntoIterator<Item = Self>) -> Self {
        entries.into_iter().map(Self::squared).sum::<Self>().sqrt()
    }
}

impl From<f64> for Interval {
    #[inline]
    fn from(value: f64) -> Self {
        Self::new(value, value)
    }
}

impl Neg for Interval {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        Self { low: -self.high, high: -self.low }
    }
}

impl<T: Into<Self>> Add<T> for Interval {
    type Output = Self;

    #[inline]
    fn add(self, other: T) -> Self {
        let other = other.into();
        Self::new(Rounded::sum(self.low, other.low).down(), Rounded::sum(self.high, other.high).up())
    }
}

impl<T: Into<Self>> Sub<T> for Interval {
    type Output = Self;

    #[inline]
    fn sub(self, other: T) -> Self {
        self.add(-other.into())
    }
}

impl<T: Into<Self>> Mul<T> for Interval {
    type Output = Self;

    #[inline]
    fn mul(self, other: T) -> Self {
        let times = |factor: f64, Self { low, high }: Self| {
            let first = Rounded::product(factor, low);
            let second = if low == high { first } else { Rounded::product(factor, high) };
            if factor < 0.0 {
                Self::new(second.down(), first.up())
            } else {
                Self::new(first.down(), second.up())
            }
        };
        match other.into() {
            other if self.low == self.high => times(self.low, other),
            other if other.low == other.high => times(other.low, self),
            other => times(self.low, other).hull(times(self.high, other)),
        }
    }
}

impl<T: Into<Self>> Div<T> for Interval {
    type Output = Self;

    fn div(self, other: T) -> Self {
        self.mul(other.into().recip())
    }
}

impl<T: Into<Self>> AddAssign<T> for Interval {
    #[inline]
    fn add_assign(&mut self, other: T) {
        *self = *self + other;
    }
}

impl Sum for Interval {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self::ZERO, Add::add)
    }
}

#[cfg(test)]
mod tests;
