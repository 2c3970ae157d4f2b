//! The homogeneous self-dual embedding (Ye, Todd and Mizuno, 1994; Andersen and Ye, 1999).
//!
//! It scales the program's constants by a new variable `τ`, whose partner `κ` is minus the gap. Residuals and complementarity then
//! fall together, and an iterate that started far smaller than the solution can grow without leaving the central path.
//!
//! Every multiple of an iterate is as good as another, so it is kept at `τ = 1`. Write `N(ρ, c)` for the plain Newton direction
//! that removes the share `ρ` of the residuals and changes `s∘z` by `c`. The embedding's direction for a centring share `σ` is
//!
//! ```text
//! N(1, c − 2σ·s∘z) + (dτ − σ)·N(1, −2s∘z) + dτ·(the iterate),
//! ```
//!
//! and the equation of the gap gives `dτ`.

use super::state::{Iterate, Residuals};
use crate::linalg::vector::dot;

pub(super) struct Embedding {
    kappa: f64,
    d_tau: f64,
    d_kappa: f64,
    /// `−2s∘z`, and the direction for it.
    pub(super) change: Vec<f64>,
    pub(super) shrinking: Iterate,
}

impl Embedding {
    pub(super) fn new(point: &Iterate, kappa: f64) -> Self {
        Self { kappa, d_tau: 0.0, d_kappa: 0.0, change: Vec::new(), shrinking: point.clone() }
    }

    /// Completes a `direction` that holds the first term. `κτ` aims at `target`, with so much `trust` in the second-order
    /// term of the last direction.
    pub(super) fn complete(
        &mut self,
        (point, residuals): (&Iterate, &Residuals),
        direction: &mut Iterate,
        (sigma, target, trust): (f64, f64, f64),
    ) {
        let (shrinking, change) = (&self.shrinking, target - self.kappa - trust * self.d_tau * self.d_kappa);
        // The gap is `sᵀz` plus the weighed residuals. In this form its change has no large terms that cancel.
        let weighed = residuals.weighed_by(point);
        let slope =
            |d: &Iterate| dot(&point.z, &d.s) + dot(&point.s, &d.z) + residuals.weighed_by(d) - weighed;
        let (gap, of_shrinking) = (dot(&point.s, &point.z) + weighed, slope(shrinking));
        let wanted = (sigma - 1.0) * (self.kappa + gap) - change;
        self.d_tau = (wanted - slope(direction) + sigma * of_shrinking) / (of_shrinking + gap - self.kappa);
        self.d_kappa = change - self.kappa * self.d_tau;
        direction.add_scaled(self.d_tau - sigma, shrinking);
        direction.add_scaled(self.d_tau, point);
    }

    pub(super) fn step_to_boundary(&self) -> f64 {
        (-self.d_tau).max(-self.d_kappa / self.kappa).max(0.0).recip()
    }

    /// Turns a direction and its step into those that lead to the same iterate, scaled to `τ = 1`.
    pub(super) fn normalise(&mut self, point: &Iterate, direction: &mut Iterate, step: f64) -> f64 {
        direction.add_scaled(-self.d_tau, point);
        self.d_kappa -= self.d_tau * self.kappa;
        step / (1.0 + step * self.d_tau)
    }

    pub(super) fn advance(&mut self, step: f64) {
        self.kappa += step * self.d_kappa;
    }
}
