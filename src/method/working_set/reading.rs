//! The method's point and multipliers, as the checker is to see them.
//!
//! Kernel values in single precision leave an error in both objectives. Where it could matter, the gradient entries that the
//! objectives depend on are found again in double precision. Otherwise its size is reported.

use super::WorkingSet;
use crate::error::Result;
use crate::kernel::Gram;
use crate::linalg::lanes::Real;
use crate::program::{Candidate, GROUPS};

/// Rounding may be left in the objectives up to this share of their size,
const MOST_ROUNDING: f64 = 5e-6;
/// and this share of the gap that is allowed.
const SHARE_OF_TOLERANCE: f64 = 0.05;

pub(crate) struct Reading {
    /// Of the problem that the program came from.
    pub(crate) candidate: Candidate,
    /// Where each group's slopes meet.
    pub(crate) levels: [f64; GROUPS],
    /// It knows its product at the candidate.
    pub(crate) gram: Gram,
    /// By how much single precision may have moved either objective.
    pub(crate) rounding: f64,
}

impl<T: Real> WorkingSet<'_, T> {
    /// Each group's level, and each variable's slope beyond it. All must be active.
    fn excesses(&self) -> ([f64; GROUPS], impl Iterator<Item = f64>) {
        let levels: [f64; GROUPS] = std::array::from_fn(|group| {
            let is_free =
                |&&(j, up, down): &&(usize, f64, f64)| up == down && usize::from(self.qp.groups[j]) == group;
            super::level(self.active.iter().filter(is_free).map(|variable| variable.1), self.extremes[group])
        });
        let excess = move |j: usize| {
            let level = levels.get(usize::from(self.qp.groups[j])).unwrap_or(&0.0);
            self.qp.costs[j].least_slope(self.u[j], self.pull(j) - level)
        };
        (levels, (0..self.u.len()).map(excess))
    }

    /// About the size of the objective. All variables must be active.
    fn objective_size(&self) -> f64 {
        let terms = self.qp.costs.iter().zip(&self.u).map(|(cost, u)| cost.linear * u + cost.kink * u.abs());
        self.gram_term().abs().max((self.gram_term() + terms.sum::<f64>()).abs())
    }

    /// About what the checker will find the relative gap to be, at far less cost. All variables must be active.
    pub(crate) fn relative_gap(&self) -> f64 {
        let mut gap = 0.0;
        for (excess, (cost, &u)) in self.excesses().1.zip(self.qp.costs.iter().zip(&self.u)) {
            let to_bound = cost.stop(u, excess < 0.0) - u;
            if to_bound.is_finite() && cost.square == 0.0 && !cost.has_entropy() {
                gap -= excess * to_bound;
            }
        }
        gap / (1.0 + self.objective_size())
    }

    /// With a `tolerance`, the reading may be the last, and is made precise enough for that.
    pub(crate) fn read(&mut self, tolerance: Option<f64>) -> Result<Reading> {
        if !self.is_awake() {
            self.wake()?;
        }
        let doubt = self.product.doubt()?;
        let mut rounding = self.qp.weight * self.product.doubt_in_form(doubt);
        if let Some(tolerance) = tolerance.filter(|_| rounding > 0.0) {
            let (size, slope_doubt) = (self.objective_size(), self.qp.weight * doubt);
            if rounding.max(slope_doubt * self.range_of_copies(slope_doubt))
                > MOST_ROUNDING.min(SHARE_OF_TOLERANCE * tolerance) * size
                || slope_doubt * self.free_range() > tolerance * size
            {
                self.recompute_near_level(slope_doubt)?;
                rounding = 0.0;
            }
        }
        let (levels, excesses) = self.excesses();
        let candidate = self.qp.candidate(&self.u, levels, excesses);
        Ok(Reading { candidate, levels, gram: self.product.settled(doubt), rounding })
    }

    /// How far the free variables with no curvature of their own can move, in all. An error in such a variable's slope,
    /// times its range, is missing from the gap.
    fn free_range(&self) -> f64 {
        let free = self.active.iter().filter(|variable| variable.1 == variable.2);
        let flat = free
            .map(|variable| &self.qp.costs[variable.0])
            .filter(|cost| cost.square == 0.0 && !cost.has_entropy());
        flat.map(|cost| cost.upper - cost.lower).sum()
    }

    /// The variables whose slopes weigh in the gap, or would if they were off by `doubt`.
    fn near_level(&self, doubt: f64) -> impl Iterator<Item = usize> {
        let levels = self.excesses().0;
        let is_near = move |&&(j, rising, falling): &&(usize, f64, f64)| {
            let level = levels.get(usize::from(self.qp.groups[j])).unwrap_or(&0.0);
            rising <= level + doubt || falling >= level - doubt
        };
        self.active.iter().filter(is_near).map(|variable| variable.0)
    }

    /// What an error in their slopes is multiplied by in the gap, because copies of a point all have the same error. There may be
    /// thousands of copies on the margin.
    fn range_of_copies(&self, doubt: f64) -> f64 {
        let with_range = |j: usize| (self.pull(j), self.qp.costs[j].upper - self.qp.costs[j].lower);
        let mut ranges = Vec::from_iter(self.near_level(doubt).map(with_range));
        ranges.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let copies = ranges.chunk_by(|a, b| a.0 == b.0).filter(|copies| copies.len() > 1);
        let totals = copies.map(|copies| copies.iter().map(|copy| copy.1).sum::<f64>());
        totals.filter(|total| total.is_finite()).map(|total| total * total).sum::<f64>().sqrt()
    }

    /// Finds their slopes in double precision, and those of all that have a coefficient.
    fn recompute_near_level(&mut self, doubt: f64) -> Result<()> {
        let mut is_near = vec![false; self.diagonal.len()];
        self.near_level(doubt)
            .flat_map(|j| self.qp.map.column(j))
            .for_each(|(point, _)| is_near[point] = true);
        self.product.recompute(|point| is_near[point])?;
        self.survey();
        Ok(())
    }
}
