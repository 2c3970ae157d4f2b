//! Judges a point of a program that repeats two kinds of row, without writing the program out.
//!
//! Row `i` has a weight `sᵢ`, and the data of its kind. With `fᵢ = ⟨w, Φ(xᵢ)⟩` and a few shared variables `z`, the program is
//!
//! ```text
//! minimise  q‖w‖² + Σ sᵢ(cᵀz + pξᵢ)   subject to  a·fᵢ + gᵀz + ξᵢ ≥ l  and  ξᵢ ≥ 0.
//! ```
//!
//! The least slacks make any `w` and `z` feasible, and stationarity in `w` fixes the multipliers at `2qβᵢ/a`. So the check has no
//! residual to weigh: either the multipliers are feasible too, and the gap is a true one, or the point is refused.

use super::ROUNDING;
use crate::program::Program;

/// The most shared variables.
pub(crate) const SHARED: usize = 2;

/// The share of its terms by which stationarity in `z` may be missed, since the coefficients' sums have been rounded at each step.
const DRIFT: f64 = 1e-12;

/// One without weight is left out of the program.
#[derive(Clone, Copy)]
pub(crate) struct Row {
    pub(crate) kind: usize,
    pub(crate) weight: f64,
}

/// `a`, `g`, `l` and `p`.
#[derive(Clone, Copy)]
struct Kind {
    factor: f64,
    shared: [f64; SHARED],
    limit: f64,
    price: f64,
}

pub(crate) struct RowwiseProgram {
    /// The columns of `z` in the program that it was read from.
    pub(crate) shared: Vec<usize>,
    /// `q` and `c`.
    weight: f64,
    costs: [f64; SHARED],
    kinds: [Kind; 2],
}

impl RowwiseProgram {
    /// From the program that has one row of each kind, with weights of 1; `None` if that has another form.
    pub(crate) fn new(program: &Program) -> Option<Self> {
        let (qp, [feature]) = (&program.qp, &program.features[..]) else { return None };
        let (n, rows) = (qp.columns(), qp.matrix.transpose());
        let is_linear = qp.is_polyhedral() && qp.hessian.stored() == 0 && program.squares.weights.is_empty();
        (is_linear && qp.constant == 0.0 && feature.columns.len() == 2).then_some(())?;
        let (mut lower, mut upper) = (qp.lower[..n].to_vec(), qp.upper[..n].to_vec());
        let (bounds, others): (Vec<usize>, Vec<usize>) =
            (0..qp.rows()).partition(|&i| rows.span(i).len() == 1);
        for (i, (j, value)) in bounds.into_iter().flat_map(|i| rows.column(i).map(move |entry| (i, entry))) {
            let [a, b] = [qp.lower[n + i], qp.upper[n + i]].map(|limit| limit / value);
            (lower[j], upper[j]) = (lower[j].max(a.min(b)), upper[j].min(a.max(b)));
        }
        let is_free = |j: usize| lower[j] == f64::NEG_INFINITY && upper[j] == f64::INFINITY;
        let (shared, slacks): (Vec<usize>, Vec<usize>) =
            (0..n).filter(|j| !feature.columns.contains(j)).partition(|&j| is_free(j));
        (others.len() == 2 && slacks.len() == 2 && shared.len() <= SHARED).then_some(())?;
        let of_shared =
            |of: &dyn Fn(usize) -> f64| std::array::from_fn(|k| shared.get(k).map_or(0.0, |&j| of(j)));
        let kind = |k: usize| {
            let (row, slack, value) = (others[k], slacks[k], feature.columns.start + k);
            let (entry, unit) = (|j: usize| qp.matrix.get(row, j), qp.matrix.get(row, slack));
            let [a, b] = [qp.lower[n + row], qp.upper[n + row]].map(|limit| limit / unit);
            let is_own = rows.column(row).all(|(j, _)| j == slack || j == value || shared.contains(&j));
            let kind = Kind {
                factor: entry(value) / unit,
                shared: of_shared(&|j| entry(j) / unit),
                limit: a.min(b),
                price: qp.linear[slack],
            };
            let has_form = is_own
                && is_free(value)
                && qp.linear[value] == 0.0
                && [lower[slack], upper[slack], a.max(b)] == [0.0, f64::INFINITY, f64::INFINITY];
            (has_form && kind.factor.is_normal() && kind.limit.is_finite()).then_some(kind)
        };
        let (kinds, costs) = ([kind(0)?, kind(1)?], of_shared(&|j| qp.linear[j] / 2.0));
        Some(Self { shared, weight: feature.weight, costs, kinds })
    }

    /// An upper and a lower bound on the optimum, from the coefficients `β`, the values `Kβ` and `z`. No kernel value is larger than
    /// `largest`. `None` if the multipliers are not feasible.
    pub(crate) fn bounds(
        &self,
        rows: &[Row],
        (betas, values): (&[f64], &[f64]),
        z: [f64; SHARED],
        largest: f64,
    ) -> Option<[f64; 2]> {
        let with_z =
            |factors: [f64; SHARED]| factors.iter().zip(z).map(|(factor, z)| factor * z).sum::<f64>();
        let of_kinds =
            self.kinds.map(|kind| (kind.limit - with_z(kind.shared), 2.0 * self.weight / kind.factor));
        let [mut form, mut loss, mut total, mut length, mut prices] = [0.0; 5];
        let (mut sums, mut is_feasible) = ([0.0; 2], true);
        for ((&Row { kind, weight }, &beta), &value) in rows.iter().zip(betas).zip(values) {
            let (Kind { factor, price, .. }, (limit, to_multiplier)) = (self.kinds[kind], of_kinds[kind]);
            let (multiplier, price) = (to_multiplier * beta, weight * price);
            is_feasible &= (multiplier >= 0.0) & (multiplier <= (1.0 + ROUNDING) * price);
            sums = [sums[0] + multiplier * (1 - kind) as f64, sums[1] + multiplier * kind as f64];
            (form, loss) = (form + beta * value, loss + price * (limit - factor * value).max(0.0));
            (total, length, prices) = (total + weight, length + beta.abs(), prices + price * factor.abs());
        }
        let pulls = |k: usize| {
            [sums[0] * self.kinds[0].shared[k], sums[1] * self.kinds[1].shared[k], -total * self.costs[k]]
        };
        let misses: [f64; SHARED] = std::array::from_fn(|k| pulls(k).iter().sum::<f64>().abs());
        is_feasible &=
            (0..SHARED).all(|k| misses[k] <= DRIFT * pulls(k).iter().map(|pull| pull.abs()).sum::<f64>());
        let primal = self.weight * form + total * with_z(self.costs) + loss;
        let dual = sums[0] * self.kinds[0].limit + sums[1] * self.kinds[1].limit - self.weight * form;
        // Each value may be off by its last digits, and by more where kernel values cancel.
        let of_value = f64::EPSILON * largest * length;
        let of_sums = f64::EPSILON * rows.len() as f64 * primal.abs();
        let rounding = of_sums
            + self.weight * length * of_value
            + misses.iter().zip(z).map(|(miss, z)| miss * z.abs()).sum::<f64>();
        let bounds = [primal + rounding + prices * of_value, dual - rounding];
        (is_feasible && (bounds[0] - bounds[1]).is_finite()).then_some(bounds)
    }
}
