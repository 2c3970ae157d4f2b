//! A number as `f64` arithmetic computes it, with a bound on its distance from the exact result.

use std::ops::Mul;

use super::Interval;

/// Methods and printing read the `value`, and proofs the whole [interval](Self::interval).
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Ball {
    pub(crate) value: f64,
    radius: f64,
}

impl Ball {
    pub(crate) const ZERO: Self = Self { value: 0.0, radius: 0.0 };
    pub(crate) const ONE: Self = Self { value: 1.0, radius: 0.0 };

    /// `value`, standing for a number in `exact`.
    pub(crate) fn new(value: f64, exact: Interval) -> Self {
        Self { value, radius: (exact - value).size() }
    }

    pub(crate) fn radius(self) -> f64 {
        self.radius
    }

    /// Its value, if nothing was rounded on the way to it.
    pub(crate) fn exact(self) -> Option<f64> {
        (self.radius == 0.0).then_some(self.value)
    }

    pub(crate) fn interval(self) -> Interval {
        self.exact().map_or_else(|| Interval::within(self.radius) + self.value, Interval::from)
    }

    pub(crate) fn recip(self) -> Self {
        Self::new(self.value.recip(), self.interval().recip())
    }
}

impl From<f64> for Ball {
    #[inline]
    fn from(value: f64) -> Self {
        Self { value, radius: 0.0 }
    }
}

impl<T: Into<Self>> Mul<T> for Ball {
    type Output = Self;

    #[inline]
    fn mul(self, other: T) -> Self {
        let other = other.into();
        let (value, is_sign) =
            (self.value * other.value, |ball: Self| matches!(ball.exact(), Some(1.0 | -1.0)));
        // Most products in a model only turn a sign.
        if is_sign(self) || is_sign(other) {
            return Self { value, radius: self.radius + other.radius };
        }
        Self::new(value, self.interval() * other.interval())
    }
}
