//! Chooses the variable whose infeasibility the next step removes, by the Devex rule of Harris (1973).
//!
//! It looks only at the variables that have changed since they were last found feasible, so a sparse step stays cheap.

use super::lu::Entry;

/// Weights only grow. Beyond this they no longer tell the lengths of the edges, and start again.
const LARGEST_WEIGHT: f64 = 1e8;

/// A true length that has cancelled below this is taken to be this.
const LEAST_WEIGHT: f64 = 1e-4;

/// After so many steps in a row without progress, the method perturbs its problem.
const PATIENCE: usize = 30;

/// The size of a perturbation in the first round, in tolerances. It falls to this share in each round, to spoil less.
const PERTURBATION: f64 = 1e3;
const FADING: f64 = 0.3;

#[derive(Default)]
pub(super) struct Pricing {
    /// Estimates of the squared lengths of the edges.
    weights: Vec<f64>,
    listed: Vec<u32>,
    /// A variable that is set aside counts as listed, without being so.
    is_listed: Vec<bool>,
    idle_steps: usize,
    most_infeasible: usize,
    pub(super) work: usize,
}

impl Pricing {
    /// Starts again, and never chooses the variables that are excused.
    pub(super) fn restart(&mut self, is_excused: &[bool]) {
        let width = is_excused.len();
        self.weights.clear();
        self.weights.resize(width, 1.0);
        self.is_listed.clear();
        self.is_listed.resize(width, true);
        self.listed.clear();
        self.listed.extend((0..width as u32).filter(|&k| !is_excused[k as usize]));
        (self.idle_steps, self.most_infeasible) = (0, 0);
    }

    /// Just after a choice, whether more variables are infeasible than at any earlier one.
    pub(super) fn is_losing(&mut self) -> bool {
        let most = self.most_infeasible;
        self.most_infeasible = most.max(self.listed.len());
        most > 0 && self.most_infeasible > most
    }

    /// The variable with the largest infeasibility beside its weight, if any is above the tolerance.
    pub(super) fn choose(&mut self, tolerance: f64, infeasibility: impl Fn(usize) -> f64) -> Option<usize> {
        let (mut best, mut merit) = (None, 0.0);
        self.work += 2 * self.listed.len();
        self.listed.retain(|&k| {
            let (k, miss) = (k as usize, infeasibility(k as usize));
            self.is_listed[k] = miss > tolerance;
            if miss > tolerance && miss * miss > merit * self.weights[k] {
                (best, merit) = (Some(k), miss * miss / self.weights[k]);
            }
            self.is_listed[k]
        });
        best
    }

    /// Does not choose this variable again before a restart.
    pub(super) fn set_aside(&mut self, variable: usize) {
        self.listed.retain(|&k| k as usize != variable);
    }

    /// Looks again at these variables, which have changed.
    pub(super) fn list(&mut self, changed: &[Entry]) {
        let is_new = |k: &u32| !std::mem::replace(&mut self.is_listed[*k as usize], true);
        self.listed.extend(changed.iter().map(|entry| entry.0).filter(is_new));
    }

    /// After a pivot between the `chosen` variable and its `partner`, which has changed all those in `line`.
    pub(super) fn update(&mut self, chosen: usize, partner: usize, pivot: f64, line: &[Entry]) {
        let weight = self.weights[chosen] / (pivot * pivot);
        for &(k, entry) in line {
            self.weights[k as usize] = self.weights[k as usize].max(weight * entry * entry);
        }
        self.list(line);
        self.list(&[(partner as u32, pivot)]);
        self.weights[partner] = weight.max(1.0);
        if weight > LARGEST_WEIGHT {
            self.weights.fill(1.0);
        }
    }

    /// The same for the dual method, with the true lengths (Forrest and Goldfarb, 1992). `edge` is the chosen variable's squared length.
    pub(super) fn update_exactly(
        &mut self,
        (partner, pivot, edge): (usize, f64, f64),
        line: &[Entry],
        overlaps: &[f64],
    ) {
        for (k, ratio) in line.iter().map(|&(k, entry)| (k as usize, entry / pivot)) {
            self.weights[k] = LEAST_WEIGHT.max(self.weights[k] + ratio * (ratio * edge - 2.0 * overlaps[k]));
        }
        self.list(line);
        self.list(&[(partner as u32, pivot)]);
        self.weights[partner] = LEAST_WEIGHT.max(edge / (pivot * pivot));
    }

    /// Notes the length of a step. If the method is stalling, gives the size of the perturbation that should end that.
    pub(super) fn stalling(&mut self, step: f64, round: usize, tolerance: f64) -> Option<f64> {
        self.idle_steps = if step.abs() <= tolerance { self.idle_steps + 1 } else { 0 };
        (self.idle_steps > PATIENCE).then(|| {
            self.idle_steps = 0;
            (PERTURBATION * FADING.powi(round as i32)).max(10.0) * tolerance
        })
    }
}
