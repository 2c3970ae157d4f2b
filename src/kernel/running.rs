//! `Kβ`, kept up to date as `β` changes, without all of `K`.
//!
//! A method can only ask for changes, so whatever its faults, the values are those of the coefficients. That is why the
//! checker may take them from here.

use super::known_product::KnownProduct;
use super::source::{Block, Source};
use super::sums::LOADING;
use super::tile::BATCH;
use super::{Gram, Standard};
use crate::error::{Error, Result};
use crate::linalg::Threads;
use crate::linalg::lanes::{Real, add_rows};
use crate::linalg::vector::{abs_dot, all_finite, dot, norm_inf};

/// Points at which single precision is compared with double,
const AUDITED: usize = 32;
/// and how many times their largest error the others are assumed to have.
const AUDIT_MARGIN: f64 = 4.0;

/// The points for each column of the block, beyond which it is not kept through a check.
const RELEASE_FROM: usize = 16;

/// Points that a thread takes at a time.
const JOB: usize = 1024;

pub(crate) struct RunningProduct<'a, T> {
    gram: &'a Gram,
    source: Source<'a>,
    block: Block<T>,
    threads: Threads,
    coefficients: Vec<f64>,
    values: Vec<f64>,
    /// The points whose values are up to date.
    watched: Vec<usize>,
    /// The others, each lot with the coefficients that its values belong to.
    lagging: Vec<(Vec<usize>, Vec<f64>)>,
    /// For a linear kernel, `w` itself.
    weights: Option<Vec<f64>>,
}

impl<'a, T: Real> RunningProduct<'a, T> {
    /// At `β = 0`; `None` if `T` is single precision, and does not suit the kernel or the points.
    pub(crate) fn new(gram: &'a Gram, threads: Threads) -> Option<Self> {
        let (source, order) = (Source::new::<T>(gram), gram.order());
        let linear = source.fast.as_ref().filter(|(recipe, _)| recipe.kernel == Standard::Linear);
        let weights = linear.map(|(recipe, _)| vec![0.0; recipe.numbering.count]);
        (source.fast.is_some() || !T::IS_SINGLE).then(|| Self {
            gram,
            source,
            block: Block::new(order),
            threads,
            coefficients: vec![0.0; order],
            values: vec![0.0; order],
            watched: (0..order).collect(),
            lagging: Vec::new(),
            weights,
        })
    }

    /// Only those of the watched points are current.
    pub(crate) fn values(&self) -> &[f64] {
        &self.values
    }

    /// `βᵀKβ`, if all the points are watched.
    pub(crate) fn form(&self) -> f64 {
        dot(&self.coefficients, &self.values)
    }

    /// Of one kernel value, in multiplications.
    pub(crate) fn cost(&self) -> f64 {
        self.source.cost()
    }

    /// Whether changes cost the same however many there are.
    pub(crate) fn is_linear(&self) -> bool {
        self.weights.is_some()
    }

    pub(crate) fn block(&self) -> &Block<T> {
        &self.block
    }

    /// Makes these points the block's columns.
    pub(crate) fn focus(&mut self, points: Vec<usize>) {
        self.block.focus(&self.source, points);
    }

    /// Gives the block the rows of some of its points.
    pub(crate) fn fetch(&mut self, points: impl IntoIterator<Item = usize>) -> Result<()> {
        self.block.fetch(&self.source, points.into_iter())
    }

    /// How many rows are best fetched together. On many features, one alone waits for the memory.
    pub(crate) fn batch_size(&self) -> usize {
        if self.source.fast.as_ref().is_some_and(|(recipe, _)| recipe.bands.0 > 1) { BATCH / 2 } else { 1 }
    }

    /// Adds to the coefficients of distinct points.
    pub(crate) fn add(&mut self, changes: &[(usize, f64)]) -> Result<()> {
        changes.iter().for_each(|&(point, change)| self.coefficients[point] += change);
        if let (Some(weights), Some((recipe, samples))) = (&mut self.weights, &self.source.fast) {
            for &(point, change) in changes {
                recipe.numbering.each(samples[point], |feature, x| weights[feature] += change * x);
            }
        }
        let watched = std::mem::take(&mut self.watched);
        let outcome =
            if self.add_from_block(changes, &watched) { Ok(()) } else { self.update(changes, &watched) };
        self.watched = watched;
        outcome
    }

    /// Uses the block's rows, if it has them all on all these points.
    fn add_from_block(&mut self, changes: &[(usize, f64)], points: &[usize]) -> bool {
        let columns = &self.block.columns;
        if self.weights.is_some() || columns.len() < points.len() {
            return false;
        }
        let term = |&(point, change): &(usize, f64)| Some((self.block.row(point)?, change));
        let Some(terms) = changes.iter().map(term).collect::<Option<Vec<_>>>() else { return false };
        if points.len() == self.values.len() && columns.starts_with(points) {
            add_rows::<T, T>(&mut self.values, &terms);
            return true;
        }
        let mut lanes = vec![None; self.values.len()];
        columns.iter().enumerate().for_each(|(lane, &point)| lanes[point] = Some(lane));
        let Some(lanes) = points.iter().map(|&point| lanes[point]).collect::<Option<Vec<usize>>>() else {
            return false;
        };
        let mut sums = vec![0.0; columns.len()];
        add_rows::<T, T>(&mut sums, &terms);
        points.iter().zip(lanes).for_each(|(&point, lane)| self.values[point] += sums[lane]);
        true
    }

    fn update(&mut self, changes: &[(usize, f64)], points: &[usize]) -> Result<()> {
        if let (Some(weights), Some((recipe, samples))) = (&self.weights, &self.source.fast) {
            let mut values = vec![0.0; points.len()];
            self.threads.share_out(
                LOADING * recipe.cost * points.len() as f64,
                points.chunks(JOB).zip(values.chunks_mut(JOB)),
                |jobs| {
                    for (&point, value) in jobs.flat_map(|(points, values)| points.iter().zip(values)) {
                        *value = recipe.numbering.dot(samples[point], weights);
                    }
                },
            );
            points.iter().zip(values).for_each(|(&point, value)| self.values[point] = value);
            return Ok(());
        }
        let sums = self.source.sums::<T>(changes, points, self.threads)?;
        points.iter().zip(sums).for_each(|(&point, sum)| self.values[point] += sum);
        Ok(())
    }

    /// Lets the values of the points that are not wanted fall behind.
    pub(crate) fn watch_only(&mut self, is_wanted: impl Fn(usize) -> bool) {
        let (wanted, dropped) = self.watched.iter().partition(|&&point| is_wanted(point));
        let coefficients = if self.is_linear() { Vec::new() } else { self.coefficients.clone() };
        self.watched = wanted;
        self.lagging.push((dropped, coefficients));
    }

    /// Brings all the values up to date.
    pub(crate) fn watch_all(&mut self) -> Result<()> {
        for (points, then) in std::mem::take(&mut self.lagging) {
            let changes = then.iter().zip(&self.coefficients).map(|(then, now)| now - then).enumerate();
            self.update(&changes.filter(|change| change.1 != 0.0).collect::<Vec<_>>(), &points)?;
        }
        self.watched = (0..self.values.len()).collect();
        if all_finite(&self.values) { Ok(()) } else { Err(Error::Overflow { what: "the kernel".into() }) }
    }

    /// Whether the values carry the rounding of single precision.
    fn is_rough(&self) -> bool {
        T::IS_SINGLE && !self.is_linear()
    }

    /// The points that have a coefficient, with it.
    fn terms(&self) -> Vec<(usize, f64)> {
        self.coefficients.iter().copied().enumerate().filter(|term| term.1 != 0.0).collect()
    }

    /// By about how much a value may be wrong. All the points must be watched.
    pub(crate) fn doubt(&self) -> Result<f64> {
        let diagonal = self.gram.diagonal()?;
        let squares: f64 =
            self.coefficients.iter().zip(diagonal).map(|(beta, own)| beta * beta * own.abs()).sum();
        let mut doubt = f64::EPSILON * (squares * norm_inf(diagonal)).sqrt();
        if self.is_rough() {
            let terms = self.terms();
            let spread = |count: usize| (0..count).step_by(count.div_ceil(AUDITED / 2).max(1));
            let points =
                Vec::from_iter(spread(terms.len()).map(|k| terms[k].0).chain(spread(self.values.len())));
            let exact = Source::new::<f64>(self.gram).sums::<f64>(&terms, &points, Threads::AtMost(1))?;
            let errors = points.iter().zip(exact).map(|(&point, exact)| (self.values[point] - exact).abs());
            doubt += AUDIT_MARGIN * errors.fold(0.0, f64::max);
        }
        if all_finite(&self.values) { Ok(doubt) } else { Err(Error::Overflow { what: "the kernel".into() }) }
    }

    /// What single precision may have added to `½βᵀKβ`, given the values' `doubt`. Their errors add up as random ones do,
    /// but for a bias below the last digit.
    pub(crate) fn doubt_in_form(&self, doubt: f64) -> f64 {
        if !self.is_rough() {
            return 0.0;
        }
        let length = dot(&self.coefficients, &self.coefficients).sqrt();
        0.5 * doubt * length + f64::from(f32::EPSILON) * abs_dot(&self.coefficients, &self.values)
    }

    /// Finds afresh, in double precision, the values of these points, and of all that have a coefficient. All must be watched.
    pub(crate) fn recompute(&mut self, is_wanted: impl Fn(usize) -> bool) -> Result<()> {
        let terms = self.terms();
        if let Some(weights) = &mut self.weights {
            weights.fill(0.0);
            self.coefficients.fill(0.0);
            return self.add(&terms);
        }
        let source = Source::new::<f64>(self.gram);
        let others = Vec::from_iter(
            (0..self.values.len()).filter(|&point| self.coefficients[point] == 0.0 && is_wanted(point)),
        );
        let exact =
            [source.sums_at_terms(&terms, self.threads)?, source.sums::<f64>(&terms, &others, self.threads)?];
        let points = terms.iter().map(|term| term.0).chain(others);
        points.zip(exact.concat()).for_each(|(point, exact)| self.values[point] = exact);
        Ok(())
    }

    /// The Gram matrix, knowing its product by the coefficients to within `doubt`. All the points must be watched.
    pub(crate) fn settled(&mut self, doubt: f64) -> Gram {
        // The check needs free memory, and a block on a small part of the points will not be asked for again.
        if self.values.len() > RELEASE_FROM * self.block.columns.len() {
            self.block.release();
        }
        self.gram.knowing(KnownProduct {
            coefficients: self.coefficients.clone(),
            values: self.values.clone(),
            doubt,
            weights: None,
        })
    }
}
