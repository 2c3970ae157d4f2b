//! Guesses which rows of a semidefinite matrix depend on others, and factors the rest.

use super::ties::tie_breakers;
use crate::enclosure::RankWitness;
use crate::linalg::vector::{dot, norm_inf, scale_each};
use crate::linalg::{Alarm, Pivoting, Sparse, SparseLdl, Threads};

/// What is added to a unit diagonal, so that a dependent row's pivot is about this and not noise.
const SHIFT: f64 = 1e-13;

/// A pivot below this is taken for a dependent row's.
const DEPENDENT_PIVOT: f64 = 1e-10;

/// A row whose combination has huge weights hides from that test, and leaves an eigenvalue below this.
const NULL_EIGENVALUE: f64 = 3.0 * SHIFT;
const MOST_HIDDEN: usize = 20;

/// A diagonal entry that takes its row out of the matrix.
const DETACHED: f64 = 1e60;

/// A weight below this share of the largest is no part of a combination.
const NOISE: f64 = 1e-10;

/// The most multiplications in a factorisation. Checking one takes about a second for each 10⁹.
const MAX_FLOPS: f64 = 2e10;

pub(super) struct Factored {
    /// With a unit diagonal.
    matrix: Sparse,
    scales: Vec<f64>,
    ldl: SparseLdl,
    is_dependent: Vec<bool>,
    /// An estimate of the least eigenvalue on the other rows.
    least: f64,
}

impl Factored {
    pub(super) fn new(mut matrix: Sparse, threads: Threads, alarm: &Alarm) -> Option<Self> {
        let n = matrix.columns();
        let is_dependent = Vec::from_iter((0..n).map(|j| matrix.get(j, j) <= 0.0));
        let scales = Vec::from_iter(
            (0..n).map(|j| if is_dependent[j] { 0.0 } else { matrix.get(j, j).sqrt().recip() }),
        );
        matrix.scale(&scales, &scales);
        let mut upper = Sparse::with_capacity(n, n, matrix.nonzeros());
        (0..n)
            .for_each(|j| upper.push_column(matrix.column(j).filter(|entry| entry.0 < j).chain([(j, 1.0)])));
        let mut ldl = SparseLdl::analyse(upper, threads).ok().filter(|ldl| ldl.flops() <= MAX_FLOPS)?;
        ldl.alarm = alarm.clone();
        let mut factored = Self { matrix, scales, ldl, is_dependent, least: 1.0 };
        factored.factor(SHIFT)?;
        let mut weak = Vec::from_iter(
            factored.ldl.pivots().filter(|pivot| pivot.1 < DEPENDENT_PIVOT).map(|pivot| pivot.0),
        );
        for _ in 0..MOST_HIDDEN {
            if !weak.is_empty() {
                weak.drain(..).for_each(|i| factored.is_dependent[i] = true);
                factored.factor(SHIFT)?;
            }
            let direction = factored.estimate_least();
            if factored.least > NULL_EIGENVALUE {
                return Some(factored);
            }
            weak.extend((0..n).max_by(|&a, &b| direction[a].abs().total_cmp(&direction[b].abs())));
        }
        None
    }

    fn factor(&mut self, shift: f64) -> Option<()> {
        let diagonal = Vec::from_iter(
            self.is_dependent.iter().map(|&is_out| if is_out { DETACHED } else { 1.0 + shift }),
        );
        self.ldl.factor(&diagonal, Pivoting::Replaced(SHIFT)).ok()
    }

    /// By inverse iteration. Returns its direction.
    fn estimate_least(&mut self) -> Vec<f64> {
        let mut direction = Vec::from_iter(tie_breakers(self.scales.len()).map(|share| share - 0.4));
        for _ in 0..3 {
            let length = dot(&direction, &direction).sqrt();
            direction.iter_mut().for_each(|entry| *entry /= length);
            self.ldl.solve(&mut direction);
        }
        self.least = dot(&direction, &direction).sqrt().recip().min(1.0);
        direction
    }

    /// Solves on the independent rows.
    pub(super) fn solve(&mut self, x: &mut [f64]) {
        scale_each(x, &self.scales);
        self.ldl.solve(x);
        scale_each(x, &self.scales);
    }

    /// With each row given the number that `name` has for it.
    pub(super) fn witness(mut self, name: impl Fn(usize) -> usize) -> Option<RankWitness> {
        let (dependent, kept): (Vec<usize>, Vec<usize>) =
            (0..self.scales.len()).partition(|&i| self.is_dependent[i]);
        let basis = self.basis(&dependent);
        let is_definite = |this: &mut Self, share: f64| {
            this.factor(-share * this.least).is_some() && this.ldl.pivots().all(|pivot| pivot.1 > 2.0 * SHIFT)
        };
        [0.3, 0.01].into_iter().find(|&share| is_definite(&mut self, share))?;
        let all = Vec::from_iter(0..self.scales.len());
        Some(RankWitness {
            root: self.ldl.root().select(&all, &kept),
            independent: kept.into_iter().map(|i| (name(i), self.scales[i])).collect(),
            dependent: dependent.into_iter().map(&name).collect(),
            basis: basis.into_iter().map(&name).collect(),
        })
    }

    /// The rows that the dependent ones are made of, which one random mixture of those shows all at once.
    fn basis(&mut self, dependent: &[usize]) -> Vec<usize> {
        let mut weights = vec![0.0; self.scales.len()];
        dependent.iter().zip(tie_breakers(dependent.len())).for_each(|(&i, share)| weights[i] = 1.0 + share);
        for _ in 0..if dependent.is_empty() { 0 } else { 4 } {
            let mut residual = vec![0.0; weights.len()];
            self.matrix.add_product(&mut residual, &weights);
            self.ldl.solve(&mut residual);
            weights.iter_mut().zip(residual).for_each(|(weight, step)| *weight -= step);
        }
        let noise = NOISE * norm_inf(&weights);
        (0..weights.len()).filter(|&i| !self.is_dependent[i] && weights[i].abs() > noise).collect()
    }
}
