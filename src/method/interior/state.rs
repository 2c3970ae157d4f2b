//! An iterate, and how far it is from optimal.

use std::ops::Range;

use super::sides::{Run, Sides};
use crate::kkt::Tangent;
use crate::linalg::vector::{add_scaled, dot, largest, norm_inf};
use crate::program::Qp;

/// A ray's gain counts for at most this many times its largest entry. Summed over very many, any point would pass for a ray.
const MOST_GAIN: f64 = 1e2;

/// A point, or a direction.
#[derive(Clone)]
pub(super) struct Iterate {
    /// `x`, then one entry for each row, of which only those of the equalities count: their multipliers.
    pub(super) xy: Vec<f64>,
    /// The slack and the multiplier of each side.
    pub(super) s: Vec<f64>,
    pub(super) z: Vec<f64>,
}

impl Iterate {
    pub(super) fn zero(qp: &Qp, sides: &Sides) -> Self {
        Self { xy: vec![0.0; qp.lower.len()], s: vec![0.0; sides.len()], z: vec![0.0; sides.len()] }
    }

    pub(super) fn copy_from(&mut self, other: &Self) {
        self.xy.copy_from_slice(&other.xy);
        self.s.copy_from_slice(&other.s);
        self.z.copy_from_slice(&other.z);
    }

    /// `s` and `z` on some of the sides.
    pub(super) fn sides(&self, span: &Range<usize>) -> (&[f64], &[f64]) {
        (&self.s[span.clone()], &self.z[span.clone()])
    }

    pub(super) fn advance(&mut self, columns: usize, (primal, dual): (f64, f64), direction: &Self) {
        add_scaled(&mut self.xy[..columns], primal, &direction.xy[..columns]);
        add_scaled(&mut self.xy[columns..], dual, &direction.xy[columns..]);
        add_scaled(&mut self.s, primal, &direction.s);
        add_scaled(&mut self.z, dual, &direction.z);
    }

    pub(super) fn add_scaled(&mut self, factor: f64, other: &Self) {
        self.advance(0, (factor, factor), other);
    }

    /// Fills `net` with one signed multiplier for each column and row.
    pub(super) fn net_multipliers(&self, sides: &Sides, net: &mut [f64]) {
        net.fill(0.0);
        sides.equalities.iter().for_each(|rows| net[rows.clone()].copy_from_slice(&self.xy[rows.clone()]));
        for run in &sides.runs {
            add_scaled(&mut net[run.entries.clone()], -run.sign, &self.z[run.sides.clone()]);
        }
    }
}

/// How an iterate stands, in the scaled program's units.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Optimality {
    /// Relative to the size of the terms, plus 1.
    pub(crate) primal_residual: f64,
    pub(crate) dual_residual: f64,
    /// Without the constant.
    pub(crate) objective: f64,
    pub(crate) gap: f64,
    /// The primal objective less the dual.
    pub(super) signed_gap: f64,
    /// `μ`: the mean of `sₖzₖ`, with a cone counted by its degree.
    pub(crate) complementarity: f64,
    /// The weighed curvature of the functions along the last direction: Newton's estimate of what was left to gain.
    pub(crate) decrement: f64,
    /// How much of the way the last step went, on its shorter side.
    pub(super) step_length: f64,
    /// How nearly the multipliers are a Farkas ray, and `x` an improving ray: 0 if exactly, and
    /// infinite if they point the wrong way.
    pub(crate) farkas_error: f64,
    pub(crate) improving_error: f64,
}

pub(super) struct Residuals {
    /// For the columns, `Px + q + y_x + Aᵀy_A`; for the equalities, `Ax − b`.
    pub(super) equations: Vec<f64>,
    /// For each side, its distance less its slack.
    pub(super) sides: Vec<f64>,
    /// The largest of each kind, and the size of the terms that make them up.
    pub(super) primal: (f64, f64),
    pub(super) dual: (f64, f64),
    /// `(x, Ax)` and its multipliers.
    pub(super) activities: Vec<f64>,
    pub(super) multipliers: Vec<f64>,
    curvature: Vec<f64>,
}

impl Residuals {
    pub(super) fn new(qp: &Qp, sides: &Sides) -> Self {
        let zeros = || vec![0.0; qp.lower.len()];
        Self {
            equations: zeros(),
            sides: vec![0.0; sides.len()],
            primal: (0.0, 1.0),
            dual: (0.0, 1.0),
            activities: zeros(),
            multipliers: zeros(),
            curvature: vec![0.0; qp.columns()],
        }
    }

    /// What they add to the gap `sᵀz` at this point.
    pub(super) fn weighed_by(&self, Iterate { xy, z, .. }: &Iterate) -> f64 {
        let n = self.curvature.len();
        dot(&xy[..n], &self.equations[..n]) - dot(&xy[n..], &self.equations[n..]) + dot(z, &self.sides)
    }

    pub(super) fn update(
        &mut self,
        qp: &Qp,
        sides: &Sides,
        point: &Iterate,
        tangents: &[Tangent<'_>],
    ) -> Optimality {
        let n = qp.columns();
        let (x, v, y) = (&point.xy[..n], &mut self.activities, &mut self.multipliers);
        point.net_multipliers(sides, y);
        v[..n].copy_from_slice(x);
        v[n..].fill(0.0);
        let pull = &mut self.equations[..n];
        pull.copy_from_slice(&y[..n]);
        qp.matrix.add_both_products(&mut v[n..], x, pull, &y[n..]);
        let mut support = 0.0;
        for tangent in tangents {
            v[tangent.index] += tangent.value;
            tangent.add_gradient(pull, tangent.multiplier);
            support += tangent.multiplier * (tangent.slope_along(x) - tangent.value);
        }
        self.curvature.fill(0.0);
        qp.hessian.add_product(&mut self.curvature, x);
        let (pull_size, curvature_size) = (norm_inf(pull), norm_inf(&self.curvature));
        add_scaled(pull, 1.0, &self.curvature);
        add_scaled(pull, 1.0, &qp.linear);
        self.dual = (norm_inf(pull), 1.0 + pull_size.max(curvature_size).max(norm_inf(&qp.linear)));

        let mut blocked = 0.0_f64;
        for rows in &sides.equalities {
            let (v, limits) = (&v[rows.clone()], &qp.lower[rows.clone()]);
            self.equations[rows.clone()]
                .iter_mut()
                .zip(v.iter().zip(limits))
                .for_each(|(r, (v, b))| *r = v - b);
            support += dot(&y[rows.clone()], limits);
            blocked = blocked.max(norm_inf(v));
        }
        for Run { sides: span, entries, sign } in &sides.runs {
            let (limits, (s, z)) = (&sides.limit[span.clone()], point.sides(span));
            let known = v[entries.clone()].iter().zip(limits).zip(s);
            for (kept, ((v, limit), s)) in self.sides[span.clone()].iter_mut().zip(known) {
                let residual = sign * (v - limit) - s;
                // The slack of a far side is only known to its last digit.
                *kept = if residual.abs() > 2.0 * f64::EPSILON * s.abs() { residual } else { 0.0 };
            }
            support -= sign * dot(z, limits);
        }
        for Run { entries, sign, .. } in sides.scalar_runs() {
            blocked = blocked.max(largest(&v[entries.clone()], &v[entries.clone()], |v, _| -sign * v));
        }
        for Run { sides, entries, .. } in sides.conic_runs() {
            blocked =
                blocked.max(largest(&v[entries.clone()], &point.s[sides.clone()], |v, s| (v - s).abs()));
        }
        let worst = largest(&self.sides, &point.s, |residual, s| residual.abs() / (1.0 + s.abs()));
        self.primal = (worst.max(norm_inf(&self.equations[n..])), 1.0 + norm_inf(v));

        let (quadratic, linear) = (dot(x, &self.curvature), dot(x, &qp.linear));
        let ratio = |error: f64, gain: f64, ray: &[f64]| {
            if gain > 0.0 { error / gain.min(MOST_GAIN * norm_inf(ray)) } else { f64::INFINITY }
        };
        Optimality {
            primal_residual: self.primal.0 / self.primal.1,
            dual_residual: self.dual.0 / self.dual.1,
            objective: quadratic / 2.0 + linear,
            gap: (quadratic + linear + support).abs(),
            signed_gap: quadratic + linear + support,
            complementarity: dot(&point.s, &point.z) / sides.degree.max(1) as f64,
            decrement: 0.0,
            step_length: 0.0,
            farkas_error: ratio(pull_size, -support, y),
            improving_error: ratio(blocked.max(curvature_size), -linear, x),
        }
    }
}

impl Optimality {
    pub(crate) fn residual(&self) -> f64 {
        self.primal_residual.max(self.dual_residual)
    }

    /// The largest of the residuals and the relative gap, where `unit` stands for 1 beside the objective.
    pub(super) fn error(&self, unit: f64) -> f64 {
        self.residual().max(self.gap / (unit.min(1.0) + self.objective.abs()))
    }
}
