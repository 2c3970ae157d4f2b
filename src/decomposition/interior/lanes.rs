//! One number for each of several blocks. Blocks with the same pattern take the same steps, so one vector instruction serves them all.

use std::ops::{Add, AddAssign, Div, Mul, Neg, Sub, SubAssign};

use crate::linalg::vector::larger;

pub(super) trait Lanes:
    Copy
    + PartialEq
    + Send
    + Sync
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Mul<f64, Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
    + AddAssign
    + SubAssign
{
    const COUNT: usize;
    const ZERO: Self;

    fn lanes(&self) -> &[f64];

    fn lanes_mut(&mut self) -> &mut [f64];

    #[inline(always)]
    fn from_fn(mut value: impl FnMut(usize) -> f64) -> Self {
        let mut all = Self::ZERO;
        for lane in 0..Self::COUNT {
            all.lanes_mut()[lane] = value(lane);
        }
        all
    }

    #[inline(always)]
    fn splat(value: f64) -> Self {
        Self::from_fn(|_| value)
    }

    #[inline(always)]
    fn magnitude(self) -> Self {
        Self::from_fn(|lane| self.lanes()[lane].abs())
    }

    #[inline(always)]
    fn inverse(self) -> Self {
        Self::splat(1.0) / self
    }

    /// It ignores a NaN in `other`.
    #[inline(always)]
    fn at_least(self, other: Self) -> Self {
        Self::from_fn(|lane| larger(self.lanes()[lane], other.lanes()[lane]))
    }

    #[inline(always)]
    fn at_most(self, other: Self) -> Self {
        -(-self).at_least(-other)
    }

    /// `yes` in the lanes where it is positive, and `no` in the others.
    #[inline(always)]
    fn choose(self, yes: Self, no: Self) -> Self {
        Self::from_fn(|lane| if self.lanes()[lane] > 0.0 { yes.lanes()[lane] } else { no.lanes()[lane] })
    }

    #[inline(always)]
    fn total(self) -> f64 {
        self.lanes().iter().sum()
    }
}

impl Lanes for f64 {
    const COUNT: usize = 1;
    const ZERO: Self = 0.0;

    #[inline(always)]
    fn lanes(&self) -> &[f64] {
        std::slice::from_ref(self)
    }

    #[inline(always)]
    fn lanes_mut(&mut self) -> &mut [f64] {
        std::slice::from_mut(self)
    }
}

/// It fills one line of the cache.
#[derive(Clone, Copy, PartialEq)]
#[repr(align(64))]
pub(super) struct Wide([f64; 8]);

impl Lanes for Wide {
    const COUNT: usize = 8;
    const ZERO: Self = Self([0.0; 8]);

    #[inline(always)]
    fn lanes(&self) -> &[f64] {
        &self.0
    }

    #[inline(always)]
    fn lanes_mut(&mut self) -> &mut [f64] {
        &mut self.0
    }
}

macro_rules! lane_by_lane {
    ($($operator:ident $method:ident),*) => {$(
        impl $operator for Wide {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self::from_fn(|lane| self.0[lane].$method(other.0[lane]))
            }
        }
    )*};
}

lane_by_lane!(Add add, Sub sub, Mul mul, Div div);

impl Mul<f64> for Wide {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: f64) -> Self {
        self * Self::splat(factor)
    }
}

impl Neg for Wide {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self::from_fn(|lane| -self.0[lane])
    }
}

impl AddAssign for Wide {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl SubAssign for Wide {
    #[inline(always)]
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}
