//! How an iterate stands, and whether its drift looks like a ray, in the scaled program's units.

use crate::linalg::vector::{dot, norm_inf};
use crate::program::{Candidate, Qp};

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Residuals {
    /// Relative to the size of the terms, plus 1.
    pub(super) primal_residual: f64,
    pub(super) dual_residual: f64,
    objective: f64,
    /// The primal objective less the dual is the sum of these: one from each residual.
    gaps: [f64; 2],
    /// What the dual residual is relative to.
    pub(super) gradient_size: f64,
}

/// The vectors that a residuals is read from.
pub(super) struct Gauge {
    /// `Px`.
    pub(super) curvature: Vec<f64>,
    /// `Px + q + Bᵀy`.
    pub(super) gradient: Vec<f64>,
    /// `Bx`, less a point within the limits at which `y` is normal to them.
    pub(super) misses: Vec<f64>,
}

impl Residuals {
    /// The largest relative error, where `unit` stands for 1 beside the objective.
    pub(super) fn error(&self, unit: f64) -> f64 {
        self.primal_residual
            .max(self.dual_residual)
            .max((self.gaps[0] + self.gaps[1]).abs() / (unit.min(1.0) + self.objective.abs()))
    }

    /// What the primal residual is to blame for, and what the dual one is.
    pub(super) fn blame(&self, unit: f64) -> [f64; 2] {
        let [primal, dual] = self.gaps.map(|gap| gap.abs() / (unit.min(1.0) + self.objective.abs()));
        [primal.max(self.primal_residual), dual.max(self.dual_residual)]
    }

    pub(super) fn is_finite(&self) -> bool {
        (self.primal_residual + self.dual_residual + self.gaps[0] + self.gaps[1]).is_finite()
    }
}

impl Gauge {
    pub(super) fn new(qp: &Qp) -> Self {
        let n = qp.columns();
        Self { curvature: vec![0.0; n], gradient: vec![0.0; n], misses: vec![0.0; qp.lower.len()] }
    }

    pub(super) fn set_curvature(&mut self, qp: &Qp, x: &[f64]) {
        self.curvature.fill(0.0);
        qp.hessian.add_product(&mut self.curvature, x);
    }

    /// Fills the gradient. The other two must be those of the point.
    pub(super) fn read(&mut self, qp: &Qp, Candidate { x, y }: &Candidate) -> Residuals {
        self.gradient.copy_from_slice(&y[..x.len()]);
        qp.matrix.add_transposed_product(&mut self.gradient, &y[x.len()..]);
        let gradient_size = 1.0 + norm_inf(&self.gradient).max(norm_inf(&qp.linear));
        for ((entry, curvature), linear) in self.gradient.iter_mut().zip(&self.curvature).zip(&qp.linear) {
            *entry += curvature + linear;
        }
        Residuals {
            primal_residual: norm_inf(&self.misses) / (1.0 + norm_inf(x)),
            dual_residual: norm_inf(&self.gradient) / gradient_size,
            objective: 0.5 * dot(x, &self.curvature) + dot(x, &qp.linear),
            gaps: [-dot(y, &self.misses), dot(x, &self.gradient)],
            gradient_size,
        }
    }
}

/// How nearly `y` is a Farkas ray, and `x` an improving one: 0 if exactly, and infinite if they point the wrong way.
/// Cones are not looked at. `scratch` has the length of `y`.
pub(super) fn ray_errors(qp: &Qp, Candidate { x, y }: &Candidate, scratch: &mut [f64]) -> [f64; 2] {
    let n = x.len();
    let over = |residual: f64, margin: f64| if margin > 0.0 { residual / margin } else { f64::INFINITY };
    let (mut margin, mut residual) = (0.0, 0.0_f64);
    for (k, &y) in y.iter().enumerate() {
        scratch[k] = qp.clip_multiplier(k, y);
        margin -= if scratch[k] == 0.0 { 0.0 } else { y * qp.weighed_bound(k, y) };
    }
    let (columns, rows) = scratch.split_at_mut(n);
    qp.matrix.add_transposed_product(columns, rows);
    let farkas = over(norm_inf(columns), margin);

    qp.write_activities(scratch, x);
    qp.cone_spans().for_each(|(_, span)| scratch[span].fill(0.0));
    scratch
        .iter()
        .enumerate()
        .for_each(|(k, &step)| residual = residual.max((step - qp.clip_direction(k, step)).abs()));
    scratch.fill(0.0);
    qp.hessian.add_product(&mut scratch[..n], x);
    [farkas, over(residual.max(norm_inf(scratch)), -dot(x, &qp.linear))]
}
