//! A standard kernel's formula, on the registers that hold one query's values against a panel of samples.

use std::f64::consts::LOG2_E;

use pulp::Simd;

use super::recipe::{Layout, REGISTERS, Recipe};
use super::{Sample, Standard};
use crate::linalg::lanes::{Lanes, Real};

/// A sample's own part of a Gaussian kernel's exponent, to the base 2.
pub(super) fn exponent(recipe: &Recipe, sample: &Sample) -> f64 {
    if let Standard::Rbf(rbf) = recipe.kernel { -LOG2_E * rbf.gamma() * sample.norm_squared() } else { 0.0 }
}

#[derive(Clone, Copy)]
pub(super) struct Formula<S: Simd, T: Real> {
    simd: S,
    kernel: Standard,
    takes_differences: bool,
    /// The first thing that is done to a sum is to multiply it by one, and add the other.
    factor: T,
    offset: T,
}

impl<S: Simd, T: Real> Formula<S, T> {
    #[inline(always)]
    pub(super) fn new(simd: S, &Recipe { kernel, layout, .. }: &Recipe) -> Self {
        let takes_differences = layout == Layout::Differences;
        let (factor, offset) = match kernel {
            Standard::Rbf(rbf) => (LOG2_E * rbf.gamma() * if takes_differences { -1.0 } else { 2.0 }, 0.0),
            Standard::Polynomial(kernel) => (kernel.gamma(), kernel.offset()),
            Standard::Sigmoid(kernel) => (kernel.gamma(), kernel.offset()),
            Standard::Linear | Standard::Precomputed => (1.0, 0.0),
        };
        Self { simd, kernel, takes_differences, factor: T::of(factor), offset: T::of(offset) }
    }

    /// Adds the products of a query's entries with the panel's lines, or their squared differences. For those it has an entry for
    /// each line from the `first` on.
    #[inline(always)]
    pub(super) fn add_terms(
        self,
        sums: &mut [Lanes<S, T>; REGISTERS],
        query: &[(u32, T)],
        (lines, first): (&[[T::Register<S>; REGISTERS]], usize),
    ) {
        let simd = self.simd;
        if self.takes_differences {
            for (&(_, value), line) in query.iter().zip(&lines[first..]) {
                for k in 0..REGISTERS {
                    let difference = Lanes::splat(simd, value) - Lanes::load(simd, line[k]);
                    sums[k] = difference.mul_add(difference, sums[k]);
                }
            }
            return;
        }
        for &(feature, value) in query {
            let line = &lines[feature as usize];
            for k in 0..REGISTERS {
                sums[k] = Lanes::splat(simd, value).mul_add(Lanes::load(simd, line[k]), sums[k]);
            }
        }
    }

    /// Turns those sums into the kernel's values, given the [`exponent`]s of the samples and the query's `own`.
    #[inline(always)]
    pub(super) fn apply(
        self,
        sums: &mut [Lanes<S, T>; REGISTERS],
        exponents: &[T::Register<S>; REGISTERS],
        own: T,
    ) {
        let (simd, any) = (self.simd, sums[0]);
        let (factor, offset) = (Lanes::splat(simd, self.factor), Lanes::splat(simd, self.offset));
        match self.kernel {
            Standard::Rbf(_) => {
                for k in 0..REGISTERS {
                    sums[k] = match self.takes_differences {
                        true => sums[k] * factor,
                        false => {
                            sums[k].mul_add(factor, Lanes::load(simd, exponents[k]) + Lanes::splat(simd, own))
                        }
                    };
                }
                Lanes::exp2(sums);
            }
            Standard::Polynomial(kernel) => {
                let mut bases = *sums;
                for k in 0..REGISTERS {
                    bases[k] = sums[k].mul_add(factor, offset);
                    sums[k] = if kernel.degree() == 0 { any.constant(1.0) } else { bases[k] };
                }
                for bit in (0..kernel.degree().max(1).ilog2()).rev() {
                    for sum in sums.iter_mut() {
                        *sum = *sum * *sum;
                    }
                    if kernel.degree() >> bit & 1 == 1 {
                        for k in 0..REGISTERS {
                            sums[k] = sums[k] * bases[k];
                        }
                    }
                }
            }
            Standard::Sigmoid(_) => {
                for sum in sums.iter_mut() {
                    *sum = (sum.mul_add(factor, offset) * any.constant(2.0 * LOG2_E)).min(any.constant(60.0));
                }
                Lanes::exp2(sums);
                for power in sums {
                    *power = (*power - any.constant(1.0)) / (*power + any.constant(1.0));
                }
            }
            Standard::Linear | Standard::Precomputed => {}
        }
    }
}
