//! Samples laid out so that a standard kernel's values against them take a few vector instructions each.
//!
//! A panel lists its samples feature by feature. Each non-zero of a query then updates the whole panel's sums, which stay in
//! registers until the kernel has been applied to them, and the query's zeros cost nothing.

use std::ops::{DerefMut, Range};

use pulp::{Simd, WithSimd};

use super::Sample;
use super::formula::{Formula, exponent};
use super::recipe::{Layout, REGISTERS, Recipe};
use crate::linalg::aligned::Aligned;
use crate::linalg::lanes::{Lanes, Real};

/// The queries that read each band of a panel in turn.
pub(super) const BATCH: usize = 32;

/// Among postings, a feature that one sample in so many has gets a whole line, which vector instructions read faster.
const COMMON: usize = 16;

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
    /// One for each band of each.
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
                match recipe.numbering.is_identity() {
                    true => entries.extend(sample.entries().map(|(index, value)| (index, T::of(value)))),
                    false => recipe
                        .numbering
                        .each(sample, |feature, value| entries.push((feature as u32, T::of(value)))),
                }
            }
            let (count, length) = recipe.bands;
            let mut end = start;
            for band in 1..count {
                let rest = &entries[end..entries.len().min(end + length)];
                end += rest.partition_point(|entry| (entry.0 as usize) < band * length);
                rows.ends.push(end);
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

/// One row for each query, of whole registers.
pub(super) struct Rows<'a, R>(pub(super) &'a mut [R]);

impl<T: Real, R: DerefMut<Target = [T]>> Sink<T> for Rows<'_, R> {
    #[inline(always)]
    fn take<S: Simd>(&mut self, _: S, query: usize, first: usize, values: &[Lanes<S, T>; REGISTERS]) {
        let row = Lanes::<S, T>::registers_mut(&mut self.0[query][first..]);
        for (k, value) in values.iter().enumerate() {
            if let Some(slot) = row.get_mut(k) {
                *slot = value.register();
            }
        }
    }
}

pub(super) struct Tile<T> {
    /// Panel after panel, or the lines of the common features.
    numbers: Aligned<T>,
    /// Those of a batch of queries between two bands, or those of one query over all the postings.
    sums: Aligned<T>,
    /// A common feature has one, whose sample is past the last by the start of its line.
    postings: Lists<T>,
    exponents: Vec<T>,
}

impl<T: Real> Tile<T> {
    pub(super) fn new() -> Self {
        Self {
            numbers: Aligned::zeros(0),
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
        if recipe.layout == Layout::Postings {
            self.sums.clear(self.padded());
            return self.load_postings(recipe, samples);
        }
        self.sums.clear(if recipe.bands.0 > 1 { BATCH * width } else { 0 });
        self.numbers.set_len(self.padded() * features);
        for (panel, samples) in self.numbers.chunks_mut((width * features).max(1)).zip(samples.chunks(width))
        {
            if recipe.bands.0 > 1 {
                load_in_strips(recipe, samples, panel);
                continue;
            }
            panel.fill(T::zero());
            for (lane, sample) in samples.iter().enumerate() {
                recipe.numbering.each(sample, |feature, value| panel[feature * width + lane] = T::of(value));
            }
        }
    }

    fn load_postings(&mut self, recipe: &Recipe, samples: &[&Sample]) {
        let (padded, Lists { ends, entries }) = (self.padded(), &mut self.postings);
        ends.clear();
        ends.resize(recipe.numbering.count + 2, 0);
        samples.iter().for_each(|sample| recipe.numbering.each(sample, |feature, _| ends[feature + 2] += 1));
        let (mut common, mut total) = (Vec::new(), 0);
        for (feature, end) in ends[2..].iter_mut().enumerate() {
            if *end >= padded / COMMON + 2 {
                common.push(feature);
                *end = 1;
            }
            total += *end;
            *end = total;
        }
        entries.clear();
        entries.resize(total, (0, T::zero()));
        (1..).zip(&common).for_each(|(line, feature)| entries[ends[feature + 1]].0 = (line * padded) as u32);
        self.numbers.clear(common.len() * padded);
        let lines = &mut *self.numbers;
        for (lane, sample) in samples.iter().enumerate() {
            recipe.numbering.each(sample, |feature, value| {
                let entry = &mut entries[ends[feature + 1]];
                match (entry.0 as usize).checked_sub(padded) {
                    Some(start) => lines[start + lane] = T::of(value),
                    None => {
                        (*entry, ends[feature + 1]) = ((lane as u32, T::of(value)), ends[feature + 1] + 1)
                    }
                }
            });
        }
        common.iter().for_each(|feature| ends[feature + 1] += 1);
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

/// A sample's entries lie a panel's width apart, and evict one another from the cache if they are many. So they go by a narrow strip.
fn load_in_strips<T: Real>(recipe: &Recipe, samples: &[&Sample], panel: &mut [T]) {
    let mut strip = vec![[T::zero(); REGISTERS]; recipe.numbering.count];
    let (parts, count) = (panel.as_chunks_mut::<REGISTERS>().0, recipe.width / REGISTERS);
    for part in 0..count {
        for (lane, sample) in samples.iter().skip(part * REGISTERS).take(REGISTERS).enumerate() {
            recipe.numbering.each(sample, |feature, value| strip[feature][lane] = T::of(value));
        }
        for (line, own) in parts.chunks_exact_mut(count).zip(&mut strip) {
            line[part] = std::mem::replace(own, [T::zero(); REGISTERS]);
        }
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
        let Self { tile: Tile { numbers, sums, postings, exponents }, recipe, queries, chosen, mut sink } =
            self;
        let (width, zero) = (REGISTERS * Lanes::<S, T>::COUNT, Lanes::splat(simd, T::zero()));
        let (numbers, long, exponents) =
            (&**numbers, &mut **sums, Lanes::<S, T>::registers(exponents).as_chunks::<REGISTERS>().0);
        let formula = Formula::new(simd, recipe);
        if recipe.layout == Layout::Postings {
            for query in chosen {
                long.fill(T::zero());
                add_postings(simd, long, queries.rows.get(query), postings, numbers);
                let panels = Lanes::<S, T>::registers(long).as_chunks::<REGISTERS>().0;
                for (panel, (products, exponents)) in panels.iter().zip(exponents).enumerate() {
                    let mut sums = [zero; REGISTERS];
                    for k in 0..REGISTERS {
                        sums[k] = Lanes::load(simd, products[k]);
                    }
                    formula.apply(&mut sums, exponents, queries.exponents[query]);
                    sink.take(simd, query, panel * width, &sums);
                }
            }
            return;
        }
        let (lines, features) =
            (Lanes::<S, T>::registers(numbers).as_chunks::<REGISTERS>().0, recipe.numbering.count);
        let ((bands, length), aside) =
            (recipe.bands, Lanes::<S, T>::registers_mut(long).as_chunks_mut::<REGISTERS>().0);
        for (panel, exponents) in exponents.iter().enumerate() {
            let lines = &lines[panel * features..][..features];
            if bands == 1 {
                let ends = queries.rows.ends[chosen.start..].windows(2);
                for ((query, ends), &own) in chosen.clone().zip(ends).zip(&queries.exponents[chosen.start..])
                {
                    let mut sums = [zero; REGISTERS];
                    formula.add_terms(&mut sums, &queries.rows.entries[ends[0]..ends[1]], (lines, 0));
                    formula.apply(&mut sums, exponents, own);
                    sink.take(simd, query, panel * width, &sums);
                }
                continue;
            }
            for first in chosen.clone().step_by(BATCH) {
                aside.as_flattened_mut().fill(zero.register());
                for band in 0..bands {
                    for (query, aside) in (first..chosen.end).zip(&mut *aside) {
                        let mut sums = [zero; REGISTERS];
                        for k in 0..REGISTERS {
                            sums[k] = Lanes::load(simd, aside[k]);
                        }
                        formula.add_terms(
                            &mut sums,
                            queries.rows.get(query * bands + band),
                            (lines, band * length),
                        );
                        for k in 0..REGISTERS {
                            aside[k] = sums[k].register();
                        }
                        if band + 1 == bands {
                            formula.apply(&mut sums, exponents, queries.exponents[query]);
                            sink.take(simd, query, panel * width, &sums);
                        }
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn add_postings<S: Simd, T: Real>(
    simd: S,
    sums: &mut [T],
    query: &[(u32, T)],
    postings: &Lists<T>,
    lines: &[T],
) {
    for &(feature, value) in query {
        for &(lane, other) in postings.get(feature as usize) {
            if let Some(sum) = sums.get_mut(lane as usize) {
                *sum = *sum + value * other;
                continue;
            }
            let line = Lanes::<S, T>::registers(&lines[lane as usize - sums.len()..]);
            for (sum, other) in Lanes::<S, T>::registers_mut(sums).iter_mut().zip(line) {
                *sum = Lanes::splat(simd, value)
                    .mul_add(Lanes::load(simd, *other), Lanes::load(simd, *sum))
                    .register();
            }
        }
    }
}
