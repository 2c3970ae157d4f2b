//! The derived dual of a problem in feature space, evaluated at a feature vector's coefficients from anywhere.

use super::kernel_run::other_terms;
use crate::compile::as_kernel_qp;
use crate::duality::Dual;
use crate::error::{Error, Result};
use crate::linalg::vector::{compensated_sum, dot, norm_inf};
use crate::linalg::{Sparse, Threads};
use crate::method::with_sums_met;
use crate::model::{Expander, Problem};
use crate::program::{GROUPS, KernelQp};

/// The share of their size by which coefficients may miss a limit or a sum. Some builds of LIBSVM round `C`, `ν` and the
/// weights to single precision, which takes up to a fifth of this.
const ROUNDING: f64 = 1e-6;

/// Why coefficients are no feasible point of the dual.
pub(crate) enum Breach {
    /// This point's coefficient is outside its limits.
    Limit { point: usize, coefficient: f64, limits: (f64, f64) },
    /// The coefficients that an equality ties together have another sum.
    Sum { found: f64, needed: f64 },
}

pub(crate) struct KernelDual {
    dual: Dual,
    qp: KernelQp,
    /// The variables of each point, as a column.
    variables: Sparse,
    /// The feature vector's coefficients over the `β` of the dual's Gram term.
    factor: f64,
}

impl KernelDual {
    pub(crate) fn new(problem: &Problem, threads: Threads) -> Result<Self> {
        let unsupported = || Error::Unsupported {
            what: "verifying a model of this primal".into(),
            advice: "its dual must suit the working set, with each variable a term of one coefficient",
        };
        problem.check_convex(threads)?;
        let dual = Dual::of_convex(problem)?;
        let qp = as_kernel_qp(dual.problem().model())?.filter(KernelQp::is_plain).ok_or_else(unsupported)?;
        let mut this = Self { variables: qp.map.transpose(), dual, qp, factor: 1.0 };

        // The Gram term hides the sign and the size of the coefficients, so one point is carried back to find them.
        let first = this.dual.extended.model().feature_columns(0).start;
        let recovery =
            this.dual.variables.iter().find(|recovery| recovery.start == first).ok_or_else(unsupported)?;
        let probe = Vec::from_iter((1..=this.qp.costs.len()).map(|j| j as f64));
        let (betas, columns) = (this.qp.coefficients(&probe), this.columns(&probe));
        let recovered = Expander::at(this.dual.whole().model(), &this.dual.restored_point(&columns)?)
            .values(&recovery.value)?;
        this.factor =
            if recovered.len() == betas.len() { dot(&recovered, &betas) / dot(&betas, &betas) } else { 0.0 };
        if this.factor.is_normal() { Ok(this) } else { Err(unsupported()) }
    }

    fn columns(&self, u: &[f64]) -> Vec<f64> {
        self.qp.candidate(u, [0.0; GROUPS], std::iter::empty()).x
    }

    /// The least and the most that a point's coefficient may be.
    pub(crate) fn limits(&self, point: usize) -> (f64, f64) {
        let offset = self.qp.offsets[point];
        let costs = self.variables.column(point).map(|(j, _)| &self.qp.costs[j]);
        let ends = costs.fold([offset; 2], |[lower, upper], cost| [lower + cost.lower, upper + cost.upper]);
        let [a, b] = ends.map(|end| self.factor * end + 0.0);
        (a.min(b), a.max(b))
    }

    /// What the equalities make the sizes of the coefficients add up to, if each keeps one sign in each group.
    pub(crate) fn total_size(&self) -> f64 {
        self.factor.abs() * self.qp.totals.iter().map(|total| total.abs()).sum::<f64>()
    }

    /// The dual objective at the feasible point that these coefficients are a rounding of, so a true bound. `form` gives `βᵀKβ`.
    pub(crate) fn objective(
        &self,
        coefficients: &[f64],
        form: impl FnOnce(&[f64]) -> f64,
    ) -> Result<Result<f64, Breach>> {
        let u = match self.within_limits(coefficients).and_then(|u| self.within_sums(u)) {
            Ok(u) => u,
            Err(breach) => return Ok(Err(breach)),
        };
        let model = self.dual.problem().model();
        let minimised =
            other_terms(model, &self.columns(&u))? + 0.5 * self.qp.weight * form(&self.qp.coefficients(&u));
        Ok(Ok(model.sense.sign() * minimised))
    }

    /// Shares each coefficient out among its point's variables.
    fn within_limits(&self, coefficients: &[f64]) -> Result<Vec<f64>, Breach> {
        let clip = |j: usize, value: f64| value.max(self.qp.costs[j].lower).min(self.qp.costs[j].upper);
        let mut u = Vec::from_iter((0..self.qp.costs.len()).map(|j| clip(j, 0.0)));
        let (at_rest, largest) = (self.qp.coefficients(&u), norm_inf(coefficients));
        for (point, &coefficient) in coefficients.iter().enumerate() {
            let mut left = coefficient / self.factor - at_rest[point];
            for (j, _) in self.variables.column(point) {
                let moved = clip(j, u[j] + left);
                left -= moved - std::mem::replace(&mut u[j], moved);
            }
            if (left * self.factor).abs() > ROUNDING * largest {
                return Err(Breach::Limit { point, coefficient, limits: self.limits(point) });
            }
        }
        Ok(u)
    }

    fn within_sums(&self, mut u: Vec<f64>) -> Result<Vec<f64>, Breach> {
        let KernelQp { costs, groups, totals, .. } = &self.qp;
        let members = |group: usize| (0..costs.len()).filter(move |&j| usize::from(groups[j]) == group);
        let mut missing: [f64; GROUPS] =
            std::array::from_fn(|group| totals[group] - compensated_sum(members(group).map(|j| u[j])));
        // Two variables of one point may have cancelled in its coefficient, as in a tube of no width.
        for point in 0..self.variables.columns() {
            let mut own = self.variables.column(point).map(|(j, _)| (j, usize::from(groups[j])));
            let (Some(a), Some(b)) = (own.next(), own.next()) else { continue };
            for ((up, g), (down, h)) in [(a, b), (b, a)].into_iter().filter(|_| a.1.max(b.1) < GROUPS) {
                let longest = (costs[up].upper - u[up]).min(u[down] - costs[down].lower);
                let step = longest.min(missing[g]).min(-missing[h]).max(0.0);
                (u[up], u[down]) = (u[up] + step, u[down] - step);
                (missing[g], missing[h]) = (missing[g] - step, missing[h] + step);
            }
        }
        let share = |group: usize| match missing[group] {
            0.0 => 0.0,
            miss => miss.abs() / (totals[group].abs() + members(group).map(|j| u[j].abs()).sum::<f64>()),
        };
        let worst = (0..GROUPS).max_by(|&g, &h| share(g).total_cmp(&share(h))).unwrap_or(0);
        let [found, needed] =
            [totals[worst] - missing[worst], totals[worst]].map(|sum| self.factor * sum + 0.0);
        (share(worst) <= ROUNDING)
            .then(|| with_sums_met(&self.qp, u))
            .flatten()
            .ok_or(Breach::Sum { found, needed })
    }
}
