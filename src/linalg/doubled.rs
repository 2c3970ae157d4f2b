//! Arithmetic in twice the working precision (Dekker, 1971). It is quick only inside a
//! [`vectorised`](super::vector::vectorised) loop, where products are fused.

/// The number `head + tail`. Sums leave their rounding in the tail, so after cancellation that may be the larger part.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Doubled {
    head: f64,
    tail: f64,
}

impl Doubled {
    /// A multiplication takes about as long as so many in `f64`.
    pub(crate) const COST: f64 = 10.0;

    #[inline(always)]
    pub(crate) fn plus(self, other: Self) -> Self {
        let head = self.head + other.head;
        let part = head - self.head;
        Self { head, tail: self.tail + ((self.head - (head - part)) + (other.head - part) + other.tail) }
    }

    /// The product of two floats, exactly.
    #[inline(always)]
    pub(crate) fn product(a: f64, b: f64) -> Self {
        Self { head: a * b, tail: a.mul_add(b, -(a * b)) }
    }

    #[inline(always)]
    pub(crate) fn scaled(self, factor: f64) -> Self {
        let Self { head, tail } = Self::product(self.head, factor);
        Self { head, tail: self.tail.mul_add(factor, tail) }
    }

    /// One of the two must be [normalised](Self::normalised).
    #[inline(always)]
    pub(crate) fn times(self, other: Self) -> Self {
        let Self { head, tail } = self.scaled(other.head);
        Self { head, tail: self.head.mul_add(other.tail, tail) }
    }

    /// The same number, with all that an `f64` can hold of it in the head.
    #[inline(always)]
    pub(crate) fn normalised(self) -> Self {
        Self::from(self.head).plus(self.tail.into())
    }

    /// By one step of Newton's method.
    #[inline(always)]
    pub(super) fn recip(self) -> Self {
        let head = self.value().recip();
        Self { head, tail: -head * self.scaled(head).above(1.0) }
    }

    #[inline(always)]
    pub(crate) fn value(self) -> f64 {
        self.head + self.tail
    }

    /// How far it is above a number.
    #[inline(always)]
    pub(crate) fn above(self, limit: f64) -> f64 {
        (self.head - limit) + self.tail
    }
}

impl From<f64> for Doubled {
    #[inline(always)]
    fn from(head: f64) -> Self {
        Self { head, tail: 0.0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_keeps_what_products_and_sums_round_away() {
        let tiny = 2_f64.powi(-30);
        let sum = Doubled::product(1.0 + tiny, 1.0 - tiny).plus(4.0.into()).plus(tiny.powi(3).into());
        assert_eq!(sum.above(5.0), tiny.powi(3) - tiny.powi(2));
        assert!(sum.recip().times(sum).above(1.0).abs() < 1e-31);
    }
}
