//! One register of `f32` or `f64` under any instruction set, so that a loop is written once for all of them.

use std::fmt::Debug;
use std::ops::{Add, Div, Mul, Sub};

use num_traits::{AsPrimitive, Float};
use pulp::bytemuck::{self, Pod};
use pulp::{Arch, Simd, WithSimd};

/// The most numbers in any register. A slice whose length is a multiple of it has no remainder.
pub(crate) const MOST_LANES: usize = 16;

/// The numbers that a [tag](Lanes::tagged) can hold. It leaves an `f32` three digits.
pub(crate) const TAGS: usize = 1 << 13;

/// `f32` or `f64`.
pub(crate) trait Real: Float + Pod + Debug + Send + Sync + AsPrimitive<f64> {
    type Register<S: Simd>: Pod;
    /// Whether it is `f32`.
    const IS_SINGLE: bool;

    fn of(value: f64) -> Self;
    fn splat<S: Simd>(simd: S, value: Self) -> Self::Register<S>;
    fn arithmetic<S: Simd>(
        simd: S,
        operation: Operation,
        operands: [Self::Register<S>; 2],
    ) -> Self::Register<S>;
    fn fused<S: Simd>(simd: S, operands: [Self::Register<S>; 3]) -> Self::Register<S>;
    fn least<S: Simd>(simd: S, register: Self::Register<S>) -> Self;
    /// Moves the lowest bits of each number into its exponent.
    fn low_bits_to_exponent<S: Simd>(register: Self::Register<S>) -> Self::Register<S>;
    /// Gives each number of the first the [tag](Lanes::tagged) of the second's.
    fn tagged<S: Simd>(simd: S, operands: [Self::Register<S>; 2]) -> Self::Register<S>;
    fn tag(self) -> usize;
}

#[derive(Clone, Copy)]
pub(crate) enum Operation {
    Add,
    Sub,
    Mul,
    Div,
    Min,
    Max,
}

macro_rules! real {
    ($real:ident, $bits:ident, $register:ident, $splat:ident, $fused:ident, $and:ident, $or:ident, $least:ident, $($operation:ident => $method:ident),+) => {
        impl Real for $real {
            type Register<S: Simd> = S::$register;
            const IS_SINGLE: bool = size_of::<Self>() == 4;

            #[inline(always)]
            fn of(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn splat<S: Simd>(simd: S, value: Self) -> S::$register {
                simd.$splat(value)
            }

            #[inline(always)]
            fn arithmetic<S: Simd>(simd: S, operation: Operation, [a, b]: [S::$register; 2]) -> S::$register {
                match operation {
                    $(Operation::$operation => simd.$method(a, b)),+
                }
            }

            #[inline(always)]
            fn fused<S: Simd>(simd: S, [a, b, c]: [S::$register; 3]) -> S::$register {
                simd.$fused(a, b, c)
            }

            #[inline(always)]
            fn least<S: Simd>(simd: S, register: S::$register) -> Self {
                simd.$least(register)
            }

            #[inline(always)]
            fn low_bits_to_exponent<S: Simd>(register: S::$register) -> S::$register {
                let mut registers = [register];
                for bits in bytemuck::cast_slice_mut::<_, $bits>(&mut registers) {
                    *bits <<= Self::MANTISSA_DIGITS - 1;
                }
                registers[0]
            }

            #[inline(always)]
            fn tagged<S: Simd>(simd: S, [numbers, tags]: [S::$register; 2]) -> S::$register {
                let [kept, taken] = [!(TAGS as $bits - 1), TAGS as $bits - 1].map($real::from_bits);
                simd.$or(simd.$and(numbers, simd.$splat(kept)), simd.$and(tags, simd.$splat(taken)))
            }

            #[inline(always)]
            fn tag(self) -> usize {
                self.to_bits() as usize % TAGS
            }
        }
    };
}

real!(f32, u32, f32s, splat_f32s, mul_add_e_f32s, and_f32s, or_f32s, reduce_min_f32s,
    Add => add_f32s, Sub => sub_f32s, Mul => mul_f32s, Div => div_f32s, Min => min_f32s, Max => max_f32s);
real!(f64, u64, f64s, splat_f64s, mul_add_e_f64s, and_f64s, or_f64s, reduce_min_f64s,
    Add => add_f64s, Sub => sub_f64s, Mul => mul_f64s, Div => div_f64s, Min => min_f64s, Max => max_f64s);

/// Code that uses it must be inlined into a [`WithSimd::with_simd`], or it loses the instruction set.
#[derive(Clone, Copy)]
pub(crate) struct Lanes<S: Simd, T: Real>(S, T::Register<S>);

/// How many numbers a register holds.
pub(crate) fn lane_count<T: Real>(arch: Arch) -> usize {
    struct Count<T>(std::marker::PhantomData<T>);
    impl<T: Real> WithSimd for Count<T> {
        type Output = usize;

        fn with_simd<S: Simd>(self, _: S) -> usize {
            Lanes::<S, T>::COUNT
        }
    }
    arch.dispatch(Count::<T>(std::marker::PhantomData))
}

/// Adds multiples of some rows, four at a time, so that the sums are seldom stored. The four are added up in the precision `A`.
pub(crate) fn add_rows<T: Real, A: Real>(sums: &mut [f64], terms: &[(&[T], f64)]) {
    Arch::new().dispatch(
        #[inline(always)]
        || {
            for terms in terms.chunks(4) {
                let [a, b, c, d] = [0, 1, 2, 3].map(|k| terms.get(k).copied().unwrap_or((terms[0].0, 0.0)));
                let times = |factor: f64, entry: &T| A::of(factor) * A::of(entry.as_());
                for ((((sum, p), q), r), s) in sums.iter_mut().zip(a.0).zip(b.0).zip(c.0).zip(d.0) {
                    *sum += ((times(a.1, p) + times(b.1, q)) + (times(c.1, r) + times(d.1, s))).as_();
                }
            }
        },
    );
}

/// `lnᵏ2/k!`: the series of `2ˣ`.
const SERIES: [f64; 13] = {
    let (mut series, mut k) = ([1.0; 13], 1);
    while k < series.len() {
        series[k] = series[k - 1] * std::f64::consts::LN_2 / k as f64;
        k += 1;
    }
    series
};

impl<S: Simd, T: Real> Lanes<S, T> {
    pub(crate) const COUNT: usize = size_of::<T::Register<S>>() / size_of::<T>();

    #[inline(always)]
    pub(crate) fn splat(simd: S, value: T) -> Self {
        Self(simd, T::splat(simd, value))
    }

    /// A slice as registers. Its length must be a multiple of theirs.
    #[inline(always)]
    pub(crate) fn registers(numbers: &[T]) -> &[T::Register<S>] {
        bytemuck::cast_slice(numbers)
    }

    #[inline(always)]
    pub(crate) fn registers_mut(numbers: &mut [T]) -> &mut [T::Register<S>] {
        bytemuck::cast_slice_mut(numbers)
    }

    #[inline(always)]
    pub(crate) fn load(simd: S, register: T::Register<S>) -> Self {
        Self(simd, register)
    }

    #[inline(always)]
    pub(crate) fn register(self) -> T::Register<S> {
        self.1
    }

    #[inline(always)]
    pub(crate) fn least(self) -> T {
        T::least(self.0, self.1)
    }

    /// Numbers whose tags are 0, 1, 2, …. Adding a whole number to them adds it to the tags.
    #[inline(always)]
    pub(crate) fn first_tags(simd: S) -> Self {
        let numbers: [T; MOST_LANES] = std::array::from_fn(|lane| T::epsilon().recip() + T::of(lane as f64));
        Self(simd, Self::registers(&numbers)[0])
    }

    /// With the lowest bits of other numbers, their tags. The least of finite tagged numbers then says where it came from.
    #[inline(always)]
    pub(crate) fn tagged(self, tags: Self) -> Self {
        Self(self.0, T::tagged(self.0, [self.1, tags.1]))
    }

    /// The same number in every lane.
    #[inline(always)]
    pub(crate) fn constant(self, value: f64) -> Self {
        Self::splat(self.0, T::of(value))
    }

    #[inline(always)]
    fn with(self, operation: Operation, other: Self) -> Self {
        Self(self.0, T::arithmetic(self.0, operation, [self.1, other.1]))
    }

    /// `self·factor + term`.
    #[inline(always)]
    pub(crate) fn mul_add(self, factor: Self, term: Self) -> Self {
        Self(self.0, T::fused(self.0, [self.1, factor.1, term.1]))
    }

    #[inline(always)]
    pub(crate) fn min(self, other: Self) -> Self {
        self.with(Operation::Min, other)
    }

    #[inline(always)]
    pub(crate) fn max(self, other: Self) -> Self {
        self.with(Operation::Max, other)
    }

    /// Replaces each `x` by `2ˣ`, to about an ulp, if it is far from overflow. Tiny results are raised to a floor, since
    /// products of subnormal numbers are slow. The registers go in step, so that none waits for its own last result.
    #[inline(always)]
    pub(crate) fn exp2<const N: usize>(xs: &mut [Self; N]) {
        // Adding the second number rounds to a whole one, and leaves that, with the exponent's bias, in the lowest bits.
        let (floor, rounder, degree) = if T::IS_SINGLE {
            (-80.0, 12_582_912.0 + 127.0, 6)
        } else {
            (-900.0, 6_755_399_441_055_744.0 + 1023.0, 12)
        };
        let any = xs[0];
        let (mut fractions, mut powers) = (*xs, [any.constant(SERIES[degree]); N]);
        for k in 0..N {
            let x = xs[k].max(any.constant(floor));
            xs[k] = x + any.constant(rounder);
            fractions[k] = x - (xs[k] - any.constant(rounder));
        }
        for term in (0..degree).rev() {
            for k in 0..N {
                powers[k] = powers[k].mul_add(fractions[k], any.constant(SERIES[term]));
            }
        }
        for k in 0..N {
            xs[k] = powers[k] * Self(any.0, T::low_bits_to_exponent::<S>(xs[k].1));
        }
    }
}

macro_rules! operators {
    ($($operation:ident $method:ident),+) => {$(
        impl<S: Simd, T: Real> $operation for Lanes<S, T> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.with(Operation::$operation, other)
            }
        }
    )+};
}

operators!(Add add, Sub sub, Mul mul, Div div);

/// Every instruction set that this processor has.
#[cfg(test)]
pub(crate) fn instruction_sets() -> Vec<Arch> {
    #[cfg(target_arch = "x86_64")]
    let between = pulp::x86::V3::try_new().map(Arch::V3);
    #[cfg(not(target_arch = "x86_64"))]
    let between = None;
    [Arch::Scalar, Arch::new()].into_iter().chain(between).collect()
}
