//! Sums of products to about thirty digits, for residuals that cancel.

use super::{Interval, Rounded};

/// A number within `head + tail`.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Precise {
    pub(crate) head: f64,
    pub(crate) tail: Interval,
}

impl Precise {
    /// The exact sum of two numbers.
    pub(crate) fn sum(a: f64, b: f64) -> Self {
        let Rounded(head, error) = Rounded::sum(a, b);
        Self { head, tail: error.into() }
    }

    #[inline]
    pub(crate) fn add_product(&mut self, factor: Interval, other: Self) {
        if other.head == 0.0 && other.tail == Interval::ZERO {
            return;
        }
        let Rounded(product, error) = Rounded::product(factor.low, other.head);
        if factor.low != factor.high || error.is_nan() {
            return self.add_rough_product(factor, other);
        }
        let Rounded(head, carry) = Rounded::sum(self.head, product);
        (self.head, self.tail) = (head, self.tail + carry);
        // These are zero in most terms, whose factor is ±1 or whose other number is a float.
        if error != 0.0 {
            self.tail += Interval::from(error);
        }
        if other.tail != Interval::ZERO {
            self.tail += factor * other.tail;
        }
    }

    fn add_rough_product(&mut self, factor: Interval, other: Self) {
        let product = factor * other.interval();
        let Rounded(head, carry) = Rounded::sum(self.head, product.low);
        (self.head, self.tail) = (head, self.tail + carry + (product - product.low));
    }

    /// How far it is above a number.
    pub(crate) fn above(self, bound: f64) -> Interval {
        Interval::from(self.head) - bound + self.tail
    }

    pub(crate) fn interval(self) -> Interval {
        self.tail + self.head
    }
}

impl From<Interval> for Precise {
    fn from(value: Interval) -> Self {
        Self { head: value.low, tail: value - value.low }
    }
}
