//! The shape of a kernel dual that needs no more of its Gram matrix than a few rows at a time.
//!
//! Minimise `½weight·βᵀKβ + Σ costⱼ(uⱼ)` with `β = Mu + offsets`, where each of at most two groups of variables has a
//! fixed sum. Each `uⱼ` is a multiple of a variable of the problem, chosen so that its equalities become those sums
//! and, where it can be, so that `M` holds only ones.

use super::Candidate;
use super::separable_cost::SeparableCost;
use crate::kernel::Gram;
use crate::linalg::Sparse;
use crate::linalg::vector::all_finite;

/// The most groups. A variable in none has this for the number of its group.
pub(crate) const GROUPS: usize = 2;

/// The sine of the angle below which two variables' coefficients in the equalities are parallel.
const PARALLEL: f64 = 1e-14;

#[derive(Clone)]
pub(crate) struct KernelQp {
    pub(crate) gram: Gram,
    pub(crate) weight: f64,
    /// `M`, with a column for each variable.
    pub(crate) map: Sparse,
    pub(crate) offsets: Vec<f64>,
    pub(crate) costs: Vec<SeparableCost>,
    pub(crate) groups: Vec<u8>,
    pub(crate) totals: [f64; GROUPS],
    scales: Vec<f64>,
    /// Each group's sum as a combination of the problem's equalities.
    mixtures: [[f64; GROUPS]; GROUPS],
    rows: usize,
}

impl KernelQp {
    /// `None` if the equalities, with these coefficients and right-hand sides, do not split the variables into groups.
    pub(crate) fn new(
        gram: Gram,
        weight: f64,
        (forms, offsets): (Sparse, Vec<f64>),
        mut costs: Vec<SeparableCost>,
        coefficients: &[[f64; GROUPS]],
        (sides, rows): ([f64; GROUPS], usize),
    ) -> Option<Self> {
        let mut map = forms.transpose();
        let factor = |j: usize| map.column(j).next().map_or(1.0, |entry| entry.1);
        // A group's direction is the coefficients of its first variable, over that variable's factor in `M`.
        let (mut directions, mut groups, mut scales) = (Vec::<[f64; GROUPS]>::new(), Vec::new(), Vec::new());
        for (j, &[a, b]) in coefficients.iter().enumerate() {
            let is_parallel = |&[c, d]: &[f64; GROUPS]| (a * d - b * c).abs() <= PARALLEL * (a * d).abs();
            let group = if a == 0.0 && b == 0.0 {
                GROUPS
            } else {
                directions.iter().position(is_parallel).unwrap_or(directions.len())
            };
            if (a != 0.0 || b != 0.0) && group == directions.len() {
                (group < rows).then(|| directions.push([a / factor(j), b / factor(j)]))?;
            }
            groups.push(group as u8);
            scales.push(
                directions.get(group).map_or(factor(j), |&[c, d]| if c != 0.0 { a / c } else { b / d }),
            );
        }
        let mixtures = match directions[..] {
            _ if directions.len() < rows => return None,
            [[a, _]] => [[a.recip(), 0.0], [0.0; GROUPS]],
            [[a, b], [c, d]] => [[d, -c], [-b, a]].map(|row| row.map(|entry| entry / (a * d - b * c))),
            _ => [[0.0; GROUPS]; GROUPS],
        };
        map.divide_columns(&scales);
        costs.iter_mut().zip(&scales).for_each(|(cost, &scale)| *cost = cost.of_multiple(scale));
        let totals = mixtures.map(|[a, b]| a * sides[0] + b * sides[1]);
        let is_sound = |cost: &SeparableCost| {
            cost.lower <= cost.upper && (cost.linear + cost.square + cost.kink).is_finite()
        };
        (weight.is_normal()
            && weight > 0.0
            && costs.iter().all(is_sound)
            && [&totals[..], map.values(), &offsets].into_iter().all(all_finite))
        .then_some(Self { gram, weight, map, offsets, costs, groups, totals, scales, mixtures, rows })
    }

    /// The dual whose variables are copies of these, one for each point of `gram`. Each comes with the number of the variable that it
    /// copies, and with a weight on that one's interval. The variables must be [plain](Self::is_plain), and their costs linear.
    pub(crate) fn repeated(&self, gram: Gram, copies: impl Iterator<Item = (usize, f64)> + Clone) -> Self {
        let (order, mut map) = (gram.order(), Sparse::zeros(gram.order(), 0));
        (0..order).for_each(|point| map.push_column([(point, 1.0)]));
        Self {
            gram,
            map,
            offsets: vec![0.0; order],
            costs: copies.clone().map(|(j, weight)| self.weighted_cost(j, weight)).collect(),
            groups: copies.clone().map(|copy| self.groups[copy.0]).collect(),
            totals: self.weighted_totals(copies.clone().map(|copy| copy.1).sum()),
            scales: copies.map(|copy| self.scales[copy.0]).collect(),
            ..*self
        }
    }

    #[inline]
    pub(crate) fn weighted_cost(&self, variable: usize, weight: f64) -> SeparableCost {
        let cost = self.costs[variable];
        SeparableCost { lower: weight * cost.lower, upper: weight * cost.upper, ..cost }
    }

    /// The groups' sums, for copies with this much weight in all.
    pub(crate) fn weighted_totals(&self, weight: f64) -> [f64; GROUPS] {
        self.totals.map(|total| total * weight / self.costs.len() as f64)
    }

    /// `β`.
    pub(crate) fn coefficients(&self, u: &[f64]) -> Vec<f64> {
        let mut betas = self.offsets.clone();
        self.map.add_product(&mut betas, u);
        betas
    }

    /// Whether each variable is simply a term of one point's coefficient.
    pub(crate) fn is_plain(&self) -> bool {
        (0..self.costs.len()).all(|j| self.map.span(j).len() == 1)
            && self.map.values().iter().all(|&value| value == 1.0)
    }

    /// The same as a [`candidate`](Self::candidate), given the slope of the Gram matrix's term for each variable.
    pub(crate) fn pulled_candidate(
        &self,
        u: &[f64],
        levels: [f64; GROUPS],
        pull: impl Fn(usize) -> f64,
    ) -> Candidate {
        let level = |j: usize| levels.get(usize::from(self.groups[j])).unwrap_or(&0.0);
        self.candidate(u, levels, (0..u.len()).map(|j| self.costs[j].least_slope(u[j], pull(j) - level(j))))
    }

    /// The problem's point and multipliers, from the level that each group's slopes meet at, and each slope's excess
    /// over it. That excess is given to a bound whether or not the bound is reached, which keeps the primal feasible.
    pub(crate) fn candidate(
        &self,
        u: &[f64],
        levels: [f64; GROUPS],
        excesses: impl Iterator<Item = f64>,
    ) -> Candidate {
        let weighs_a_bound = |(excess, cost): (f64, &SeparableCost)| {
            if (if excess < 0.0 { cost.upper } else { cost.lower }).is_finite() { excess } else { 0.0 }
        };
        let of_bounds = excesses
            .zip(&self.costs)
            .map(weighs_a_bound)
            .zip(&self.scales)
            .map(|(excess, scale)| -scale * excess);
        let of_rows = (0..self.rows)
            .map(|row| -(levels[0] * self.mixtures[0][row] + levels[1] * self.mixtures[1][row]));
        Candidate {
            x: u.iter().zip(&self.scales).map(|(u, scale)| u / scale).collect(),
            y: of_bounds.chain(of_rows).collect(),
        }
    }
}
