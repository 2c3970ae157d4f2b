//! Vector kernels, compiled for each instruction set and chosen at run time.

use pulp::Arch;

/// Independent accumulators in a reduction. The order of the additions is then the same on every
/// instruction set, and the compiler is free to keep them in vector registers.
const LANES: usize = 8;

/// Runs `kernel` with the widest vector instructions that the processor has.
#[inline(always)]
pub(crate) fn vectorised<R>(kernel: impl FnOnce() -> R) -> R {
    Arch::new().dispatch(kernel)
}

/// Folds `term(aᵢ, bᵢ)` with `join`, starting from zero.
#[inline(always)]
fn reduce(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64, join: impl Fn(f64, f64) -> f64) -> f64 {
    debug_assert_eq!(a.len(), b.len());
    if a.len() < LANES {
        return a.iter().zip(b).map(|(&a, &b)| term(a, b)).fold(0.0, join);
    }
    let ((a_chunks, a_rest), (b_chunks, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let lanes = vectorised(
        #[inline(always)]
        || {
            let mut lanes = [0.0; LANES];
            for (a, b) in a_chunks.iter().zip(b_chunks) {
                for k in 0..LANES {
                    lanes[k] = join(lanes[k], term(a[k], b[k]));
                }
            }
            lanes
        },
    );
    lanes.into_iter().chain(a_rest.iter().zip(b_rest).map(|(&a, &b)| term(a, b))).fold(0.0, join)
}

/// Unlike `f64::max`, this is a single vector instruction. It ignores a NaN in `b`.
#[inline(always)]
pub(crate) fn larger(a: f64, b: f64) -> f64 {
    if b > a { b } else { a }
}

#[inline]
pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    reduce(a, b, |a, b| a * b, |a, b| a + b)
}

/// `Σ |aᵢbᵢ|`.
pub(crate) fn abs_dot(a: &[f64], b: &[f64]) -> f64 {
    reduce(a, b, |a, b| (a * b).abs(), |a, b| a + b)
}

/// The largest absolute entry. NaNs are skipped, so callers test [`all_finite`] where it matters.
pub(crate) fn norm_inf(a: &[f64]) -> f64 {
    reduce(a, a, |a, _| a.abs(), larger)
}

/// The largest of `term(aᵢ, bᵢ)`, or zero.
#[inline]
pub(crate) fn largest(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    reduce(a, b, term, larger)
}

pub(crate) fn all_finite(a: &[f64]) -> bool {
    reduce(a, a, |a, _| a * 0.0, |a, b| a + b) == 0.0
}

/// The longest step that keeps `point + step·direction ≥ 0`, for a positive `point`.
pub(crate) fn step_to_boundary(point: &[f64], direction: &[f64]) -> f64 {
    1.0 / reduce(point, direction, |p, d| -d / p, larger)
}

/// `y += factor·x`.
#[inline]
pub(crate) fn add_scaled(y: &mut [f64], factor: f64, x: &[f64]) {
    debug_assert_eq!(y.len(), x.len());
    if x.len() < LANES {
        return y.iter_mut().zip(x).for_each(|(y, x)| *y += factor * x);
    }
    vectorised(
        #[inline(always)]
        || y.iter_mut().zip(x).for_each(|(y, x)| *y += factor * x),
    );
}

/// `yᵢ *= factorsᵢ`.
pub(crate) fn scale_each(y: &mut [f64], factors: &[f64]) {
    y.iter_mut().zip(factors).for_each(|(y, factor)| *y *= factor);
}

/// A sum that carries its rounding error along (Neumaier), for terms that cancel.
pub(crate) fn compensated_sum(terms: impl IntoIterator<Item = f64>) -> f64 {
    let (mut sum, mut error) = (0.0_f64, 0.0);
    for term in terms {
        let next = sum + term;
        error += if sum.abs() >= term.abs() { (sum - next) + term } else { (term - next) + sum };
        sum = next;
    }
    if sum.is_finite() { sum + error } else { sum }
}

/// A unit in the last place of a number that may be a rounded decimal; 0 for a whole number or a short binary fraction.
#[inline]
pub(crate) fn last_place(value: f64) -> f64 {
    /// One rounded decimal in a million ends in this many zeros by chance.
    const SPARE_BITS: u32 = 20;
    let size = value.abs();
    let is_whole = size >= f64::EPSILON.recip() || size == size as i64 as f64;
    if is_whole || size.to_bits().trailing_zeros() >= SPARE_BITS { 0.0 } else { size.next_up() - size }
}

/// A running sum of like terms, which carries its rounding error along (Knuth's two-sum).
///
/// It is zero if the rounding of decimals to `f64` explains all that is left. Otherwise `0.1x + 0.2x − 0.3x` would have a
/// slope, and `0 = 0.1 + 0.2 − 0.3` would be a contradiction. Whole numbers and short binary fractions were not rounded, so
/// `1000000000000001x − 1000000000000000x` is `x`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Total {
    sum: f64,
    /// What `sum` lacks of the exact one.
    error: f64,
    /// A unit in the last place of each term that may have been rounded.
    excuse: f64,
    /// The size of the smallest term that is not zero.
    least: f64,
    /// The sum of the sizes of the terms.
    pub(crate) size: f64,
}

impl Default for Total {
    fn default() -> Self {
        Self { sum: 0.0, error: 0.0, excuse: 0.0, least: f64::INFINITY, size: 0.0 }
    }
}

impl Total {
    /// Rounding is under this share of every term. More may be a small term that has outlived large ones.
    const NEGLIGIBLE: f64 = 1e-6;

    #[inline]
    pub(crate) fn add(&mut self, term: f64) {
        if term == 0.0 {
            return;
        }
        let (sum, size) = (self.sum + term, term.abs());
        let part = sum - self.sum;
        self.error += (self.sum - (sum - part)) + (term - part);
        (self.sum, self.least, self.size) = (sum, self.least.min(size), self.size + size);
        self.excuse += last_place(term);
    }

    #[inline]
    pub(crate) fn value(self) -> f64 {
        let sum = if self.error.is_finite() { self.sum + self.error } else { self.sum };
        if sum.abs() < self.excuse.min(Self::NEGLIGIBLE * self.least) { 0.0 } else { sum }
    }

    #[inline]
    pub(crate) fn of(terms: impl IntoIterator<Item = f64>) -> f64 {
        let mut terms = terms.into_iter();
        match (terms.next(), terms.next()) {
            (Some(first), Some(second)) => {
                let mut total = Self::default();
                [first, second].into_iter().chain(terms).for_each(|term| total.add(term));
                total.value()
            }
            // Most coefficients stand alone. Adding zero turns −0 into 0.
            (only, _) => only.unwrap_or(0.0) + 0.0,
        }
    }

    /// `value − self`.
    pub(crate) fn taken_from(mut self, value: f64) -> f64 {
        self.add(-value);
        0.0 - self.value()
    }
}

/// A running sum of computed numbers, which is zero if they cancel to within the rounding of that computation.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct NoisySum {
    sum: f64,
    /// The sum of the sizes of the terms.
    pub(crate) size: f64,
}

impl NoisySum {
    /// A few roundings in each term, and a few in adding them.
    const NOISE: f64 = 8.0 * f64::EPSILON;

    #[inline]
    pub(crate) fn add(&mut self, term: f64) {
        self.sum += term;
        self.size += term.abs();
    }

    /// What rounding may have added to it.
    #[inline]
    pub(crate) fn noise(self) -> f64 {
        Self::NOISE * self.size
    }

    #[inline]
    pub(crate) fn value(self) -> f64 {
        if self.sum.abs() < self.noise() && self.size.is_finite() { 0.0 } else { self.sum }
    }

    #[inline]
    pub(crate) fn of(terms: impl IntoIterator<Item = f64>) -> f64 {
        let mut total = Self::default();
        terms.into_iter().for_each(|term| total.add(term));
        total.value()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reductions_cover_the_lanes_and_the_remainder() {
        let a: Vec<f64> = (1..=19).map(f64::from).collect();
        let falling: Vec<f64> = a.iter().map(|a| -a * a).collect();
        assert_eq!(dot(&a, &a), 2470.0);
        assert_eq!(norm_inf(&falling), 361.0);
        assert_eq!(step_to_boundary(&a, &falling), 1.0 / 19.0);
        assert_eq!(step_to_boundary(&a, &a), f64::INFINITY);
        for place in [3, 18] {
            let mut spoilt = a.clone();
            spoilt[place] = f64::INFINITY;
            assert!(all_finite(&a) && !all_finite(&spoilt));
        }
    }

    #[test]
    fn compensation_keeps_what_plain_addition_loses() {
        assert_eq!(compensated_sum([1.0, 1e100, 1.0, -1e100]), 2.0);
    }

    #[test]
    fn like_terms_cancel_only_where_decimals_were_rounded() {
        assert_eq!(Total::of([0.1, 0.2, -0.3]), 0.0);
        assert_eq!(Total::of([3.0 * 0.1, -0.3]), 0.0);
        assert_eq!(Total::of(std::iter::repeat_n(0.1, 1000).chain([-100.0])), 0.0);
        assert_eq!(Total::of([1_000_000_000_000_001.0, -1e15]), 1.0);
        assert_eq!(Total::of([9_007_199_254_740_991.0, -9_007_199_254_740_990.0]), 1.0);
        assert_eq!(Total::of([1.0 + f64::EPSILON, -1.0]), f64::EPSILON);
        assert_eq!(Total::of([1e16, 1.0, -1e16]), 1.0);
        assert_eq!(Total::of([0.1, 1e-30, -0.1]), 1e-30);
        assert_eq!(Total::of([0.1, f64::INFINITY]), f64::INFINITY);
        assert!(Total::of([f64::INFINITY, f64::NEG_INFINITY]).is_nan());
    }
}
