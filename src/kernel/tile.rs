//! Samples laid out so that a standard kernel's values against them take a few vector instructions each.
//!
//! A panel lists its samples feature by feature. Each non-zero of a query then updates the whole panel's sums, which stay in
//! registers until the kernel has been applied to them, and the query's zeros cost nothing.

use std::f64::consts::LOG2_E;
use std::ops::Range;

use pulp::{Simd, WithSimd};

use super::recipe::{Layout, REGISTERS, Recipe};
use super::{Sample, Standard};
use crate::linalg::aligned::{Aligned, CACHE_LINE};
use crate::linalg::lanes::{Lanes, Real};

/// A tile of more bytes does not stay in the cache, and is read faster in long lines than in panels.
const CACHED_BYTES: usize = 400_000;

/// Rows of `(feature, value)`, or columns of `(sample, value)`.
struct Lists<T> {
    ends: Vec<usize>,
    entries: Vec<(u32, T)>,
}

impl<T> Lists<T> {
    fn new() -> Self {
        Self { ends: vec![0], entries: Vec::new() }
    }

    #[inline(always)]
    fn get(&self, list: usize) -> &[(u32, T)] {
        &self.entries[self.ends[list]..self.ends[list + 1]]
    }
}

/// The samples whose values against a tile are wanted.
pub(super) struct Queries<T> {
    rows: Lists<T>,
    exponents: Vec<T>,
}

impl<T: Real> Queries<T> {
    pub(super) fn new<'a>(recipe: &Recipe, samples: impl IntoIterator<Item = &'a Sample>) -> Self {
        let (mut rows, mut exponents) = (Lists::new(), Vec::new());
        for sample in samples {
            let (start, entries) = (rows.entries.len(), &mut rows.entries);
            if recipe.layout == Layout::Differences {
                entries.extend((0..recipe.numbering.count as u32).map(|feature| (feature, T::zero())));
                recipe.numbering.each(sample, |feature, value| entries[start + feature].1 = T::of(value));
            } else {
                entries.reserve(sample.indices().len());
                recipe.numbering.each(sample, |feature, value| entries.push((feature as u32, T::of(value))));
            }
            rows.ends.push(entries.len());
            exponents.push(T::of(exponent(recipe, sample)));
        }
        Self { rows, exponents }
    }

    pub(super) fn len(&self) -> usize {
        self.exponents.len()
    }
}

/// Where kernel values go, a panel's worth at a time.
pub(super) trait Sink<T: Real> {
    /// They are those of a query, against the tile's samples from `first` on.
    fn take<S: Simd>(&mut self, simd: S, query: usize, first: usize, values: &[Lanes<S, T>; REGISTERS]);
}

/// One row of the tile's [padded length](Tile::padded) for each query.
pub(super) struct Rows<'a, T>(pub(super) &'a mut [T], pub(super) usize);

impl<T: Real> Sink<T> for Rows<'_, T> {
    #[inline(always)]
    fn take<S: Simd>(&mut self, _: S, query: usize, first: usize, values: &[Lanes<S, T>; REGISTERS]) {
        let row = &mut self.0[query * self.1 + first..][..REGISTERS * Lanes::<S, T>::COUNT];
        for (slot, value) in Lanes::<S, T>::registers_mut(row).iter_mut().zip(values) {
            *slot = value.register();
        }
    }
}

pub(super) struct Tile<T> {
    /// Panel after panel; or one line for each feature, if there is a `stride`.
    numbers: Aligned<T>,
    stride: Option<usize>,
    /// One query's sums, where they are too many for registers.
    sums: Aligned<T>,
    postings: Lists<T>,
    exponents: Vec<T>,
}

impl<T: Real> Tile<T> {
    pub(super) fn new() -> Self {
        Self {
            numbers: Aligned::zeros(0),
            stride: None,
            sums: Aligned::zeros(0),
            postings: Lists::new(),
            exponents: Vec::new(),
        }
    }

    /// The number of samples, rounded up to whole panels. The rest are zero.
    pub(super) fn padded(&self) -> usize {
        self.exponents.len()
    }

    pub(super) fn load(&mut self, recipe: &Recipe, samples: &[&Sample]) {
        let (width, features) = (recipe.width, recipe.numbering.count);
        self.exponents.clear();
        self.exponents.extend(samples.iter().map(|sample| T::of(exponent(recipe, sample))));
        self.exponents.resize(samples.len().next_multiple_of(width), T::zero());
        self.sums.clear(self.padded());
        if recipe.layout == Layout::Postings {
            return self.load_postings(recipe, samples);
        }
        // An odd number of cache lines, so that the features of one sample do not all compete for one set.
        let is_large = self.padded() > width && self.padded() * features * size_of::<T>() > CACHED_BYTES;
        self.stride = (is_large && recipe.layout == Layout::Products)
            .then(|| self.padded() + CACHE_LINE / size_of::<T>());
        if let Some(stride) = self.stride {
            self.numbers.clear(stride * features);
            let lines = &mut *self.numbers;
            for (lane, sample) in samples.iter().enumerate() {
                recipe.numbering.each(sample, |feature, value| lines[feature * stride + lane] = T::of(value));
            }
            return;
        }
        self.numbers.clear(self.padded() * features);
        for (panel, samples) in self.numbers.chunks_mut((width * features).max(1)).zip(samples.chunks(width))
        {
            for (lane, sample) in samples.iter().enumerate() {
                recipe.numbering.each(sample, |feature, value| panel[feature * width + lane] = T::of(value));
            }
        }
    }

    fn load_postings(&mut self, recipe: &Recipe, samples: &[&Sample]) {
        let Lists { ends, entries } = &mut self.postings;
        ends.clear();
        ends.resize(recipe.numbering.count + 2, 0);
        samples.iter().for_each(|sample| recipe.numbering.each(sample, |feature, _| ends[feature + 2] += 1));
        (1..ends.len()).for_each(|k| ends[k] += ends[k - 1]);
        entries.resize(ends[ends.len() - 1], (0, T::zero()));
        for (lane, sample) in (0..).zip(samples) {
            recipe.numbering.each(sample, |feature, value| {
                entries[ends[feature + 1]] = (lane, T::of(value));
                ends[feature + 1] += 1;
            });
        }
    }

    /// Hands `sink` the kernel's values between these queries and all the samples.
    pub(super) fn sweep(
        &mut self,
        recipe: &Recipe,
        queries: &Queries<T>,
        chosen: Range<usize>,
        sink: impl Sink<T>,
    ) {
        recipe.arch.dispatch(Sweep { tile: self, recipe, queries, chosen, sink });
    }
}

struct Sweep<'a, T, K> {
    tile: &'a mut Tile<T>,
    recipe: &'a Recipe,
    queries: &'a Queries<T>,
    chosen: Range<usize>,
    sink: K,
}

impl<T: Real, K: Sink<T>> WithSimd for Sweep<'_, T, K> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self {
            tile: Tile { numbers, stride, sums, postings, exponents },
            recipe,
            queries,
            chosen,
            mut sink,
        } = self;
        let (width, zero) = (REGISTERS * Lanes::<S, T>::COUNT, Lanes::splat(simd, T::zero()));
        let (numbers, long, exponents) =
            (&**numbers, &mut **sums, Lanes::<S, T>::registers(exponents).as_chunks::<REGISTERS>().0);
        if recipe.layout == Layout::Postings || stride.is_some() {
            for query in chosen {
                long.fill(T::zero());
                match *stride {
                    Some(stride) => add_lines(simd, long, queries.rows.get(query), numbers, stride),
                    None => add_postings(long, queries.rows.get(query), postings),
                }
                let panels = Lanes::<S, T>::registers(long).as_chunks::<REGISTERS>().0;
                for (panel, (products, exponents)) in panels.iter().zip(exponents).enumerate() {
                    let mut sums = [zero; REGISTERS];
                    for k in 0..REGISTERS {
                        sums[k] = Lanes::load(simd, products[k]);
                    }
                    apply(simd, recipe, &mut sums, exponents, queries.exponents[query]);
                    sink.take(simd, query, panel * width, &sums);
                }
            }
            return;
        }
        let (lines, features) =
            (Lanes::<S, T>::registers(numbers).as_chunks::<REGISTERS>().0, recipe.numbering.count);
        for (panel, exponents) in exponents.iter().enumerate() {
            let lines = &lines[panel * features..][..features];
            for query in chosen.clone() {
                let mut sums = [zero; REGISTERS];
                if recipe.layout == Layout::Differences {
                    for (&(_, value), line) in queries.rows.get(query).iter().zip(lines) {
                        for k in 0..REGISTERS {
                            let difference = Lanes::splat(simd, value) - Lanes::load(simd, line[k]);
                            sums[k] = difference.mul_add(difference, sums[k]);
                        }
                    }
                } else {
                    for &(feature, value) in queries.rows.get(query) {
                        let line = &lines[feature as usize];
                        for k in 0..REGISTERS {
                            sums[k] = Lanes::splat(simd, value).mul_add(Lanes::load(simd, line[k]), sums[k]);
                        }
                    }
                }
                apply(simd, recipe, &mut sums, exponents, queries.exponents[query]);
                sink.take(simd, query, panel * width, &sums);
            }
        }
    }
}

#[inline(always)]
fn add_postings<T: Real>(sums: &mut [T], query: &[(u32, T)], postings: &Lists<T>) {
    for &(feature, value) in query {
        for &(lane, other) in postings.get(feature as usize) {
            sums[lane as usize] = sums[lane as usize] + value * other;
        }
    }
}

/// Four lines at a time, so that the sums are seldom stored.
#[inline(always)]
fn add_lines<S: Simd, T: Real>(simd: S, sums: &mut [T], query: &[(u32, T)], lines: &[T], stride: usize) {
    let (length, sums) = (sums.len(), Lanes::<S, T>::registers_mut(sums));
    for entries in query.chunks(4) {
        let [a, b, c, d] = [0, 1, 2, 3].map(|k| entries.get(k).copied().unwrap_or((entries[0].0, T::zero())));
        let line = |feature: u32| Lanes::<S, T>::registers(&lines[feature as usize * stride..][..length]);
        for ((((sum, p), q), r), s) in
            sums.iter_mut().zip(line(a.0)).zip(line(b.0)).zip(line(c.0)).zip(line(d.0))
        {
            let mut total = Lanes::load(simd, *sum);
            for (value, other) in [(a.1, p), (b.1, q), (c.1, r), (d.1, s)] {
                total = Lanes::splat(simd, value).mul_add(Lanes::load(simd, *other), total);
            }
            *sum = total.register();
        }
    }
}

/// A sample's own part of a Gaussian kernel's exponent, to the base 2.
fn exponent(recipe: &Recipe, sample: &Sample) -> f64 {
    if let Standard::Rbf(rbf) = recipe.kernel { -LOG2_E * rbf.gamma() * sample.norm_squared() } else { 0.0 }
}

/// Turns products or squared distances into the kernel's values.
#[inline(always)]
fn apply<S: Simd, T: Real>(
    simd: S,
    recipe: &Recipe,
    sums: &mut [Lanes<S, T>; REGISTERS],
    exponents: &[T::Register<S>; REGISTERS],
    own: T,
) {
    let any = sums[0];
    match recipe.kernel {
        Standard::Rbf(rbf) => {
            for k in 0..REGISTERS {
                sums[k] = match recipe.layout {
                    Layout::Differences => sums[k] * any.constant(-LOG2_E * rbf.gamma()),
                    _ => sums[k].mul_add(
                        any.constant(2.0 * LOG2_E * rbf.gamma()),
                        Lanes::load(simd, exponents[k]) + Lanes::splat(simd, own),
                    ),
                };
            }
            Lanes::exp2(sums);
        }
        Standard::Polynomial(kernel) => {
            let mut bases = *sums;
            for k in 0..REGISTERS {
                bases[k] = sums[k].mul_add(any.constant(kernel.gamma()), any.constant(kernel.offset()));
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
        Standard::Sigmoid(kernel) => {
            for sum in sums.iter_mut() {
                let argument = sum.mul_add(any.constant(kernel.gamma()), any.constant(kernel.offset()));
                *sum = (argument * any.constant(2.0 * LOG2_E)).min(any.constant(60.0));
            }
            Lanes::exp2(sums);
            for power in sums {
                *power = (*power - any.constant(1.0)) / (*power + any.constant(1.0));
            }
        }
        Standard::Linear | Standard::Precomputed => {}
    }
}
