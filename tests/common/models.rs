//! Workloads that both tests and benchmarks run.

use karush::prelude::*;
use karush::{Constraint, Parameter, Variable};

/// Model-predictive control of six masses on springs, over twenty steps.
pub struct Springs {
    pub problem: Problem,
    pub measured: Parameter,
    pub inputs: Variable<DMatrix<f64>>,
    pub start: Constraint,
    a: DMatrix<f64>,
    b: DMatrix<f64>,
}

impl Springs {
    pub fn new() -> Self {
        const H: f64 = 0.2;
        let spring = |i: usize, j: usize| [2.0, -1.0].get(i.abs_diff(j)).copied().unwrap_or(0.0);
        let lag = |i: usize| if i < 6 { H } else { 1.0 };
        let a = DMatrix::from_fn(12, 12, |i, j| match j {
            ..6 => f64::from(i == j) - lag(i) * H * spring(i % 6, j),
            _ => lag(i) * f64::from(i % 6 == j - 6),
        });
        let b = DMatrix::from_fn(12, 3, |i, j| lag(i) * H * f64::from(i % 6 == 2 * j));

        let mut problem = Problem::new();
        let measured = problem.parameter("measured", [0.0; 12], Sign::Any);
        let (s, inputs, excess) =
            (problem.matrix("s", 12, 21), problem.matrix("u", 3, 20), problem.vector("e", 20));
        problem.set_bounds(inputs, -0.3, 0.3);
        problem.set_bounds(excess, 0.0, f64::INFINITY);
        let start = problem.constrain("start", constraint!(s.column(0) == measured));
        let mut cost = 0.1 * sum_squares(inputs) + 20.0 * sum(excess);
        for t in 0..20 {
            let next = s.column(t + 1);
            cost += sum_squares(&next);
            problem.constrain("motion", constraint!(next == &a * s.column(t) + &b * inputs.column(t)));
            problem.constrain("fast", constraint!(next.select(6..12) <= 0.6 + excess.at(t)));
            problem.constrain("slow", constraint!(next.select(6..12) >= -0.6 - excess.at(t)));
        }
        problem.minimize(cost);
        Self { problem, measured, inputs, start, a, b }
    }

    pub fn first_state() -> DVector<f64> {
        DVector::from_fn(12, |i, _| if i < 6 { (i as f64 + 1.0).sin() } else { 0.0 })
    }

    /// The first input for a state.
    pub fn control(&self, solver: &mut Solver, state: &[f64]) -> karush::Result<[f64; 3]> {
        solver.set_parameter(self.measured, state)?;
        let inputs = solver.solve()?.as_optimal()?.entries(self.inputs)?;
        Ok([inputs[0], inputs[1], inputs[2]])
    }

    /// The total cost of a thousand disturbed steps, and the last state.
    pub fn closed_loop(&self, mut control: impl FnMut(&[f64]) -> [f64; 3]) -> (f64, DVector<f64>) {
        let (mut state, mut total) = (Self::first_state(), 0.0);
        for k in (1..=1000).map(f64::from) {
            let input = DVector::from(control(state.as_slice()).to_vec());
            let push =
                DVector::from_fn(
                    12,
                    |i, _| if i < 6 { 0.0 } else { 0.05 * (0.1 * k * (i - 5) as f64).sin() },
                );
            state = &self.a * state + &self.b * &input + push;
            total += state.norm_squared() + 0.1 * input.norm_squared();
        }
        (total, state)
    }
}

/// A long-only fund that maximises its return, with a limit on the mean loss in its worst twentieth of scenarios.
pub struct Fund {
    pub problem: Problem,
    pub limit: Parameter,
}

impl Fund {
    pub fn new(assets: usize, scenarios: usize) -> Self {
        Self::with_ridge(assets, scenarios, None)
    }

    /// A ridge on the shares makes it a quadratic program.
    pub fn with_ridge(assets: usize, scenarios: usize, ridge: Option<f64>) -> Self {
        let noise = |i: usize, j: usize| (((i + 1) * (i + 1) + 7 * (i + 2) * (j + 1) * (j + 1)) as f64).sin();
        let means = DVector::from_fn(assets, |j, _| 0.06 + 0.04 * (j as f64).sin());
        let returns = DMatrix::from_fn(scenarios, assets, |s, j| {
            means[j] * (1.0 + 2.0 * noise(s, assets)) + 0.2 * noise(s, j)
        });
        let mut problem = Problem::new();
        let (w, level) = (problem.vector("w", assets), problem.scalar("level"));
        let limit = problem.parameter("limit", 0.1, Sign::Any);
        problem.maximize(ridge.iter().fold(dot(means, w), |mean, ridge| mean - *ridge * sum_squares(w)));
        problem.set_bounds(w, 0.0, f64::INFINITY);
        problem.constrain("budget", constraint!(sum(w) == 1.0));
        let tail = sum(pos(-(returns * w) - level)) / (0.05 * scenarios as f64);
        problem.constrain("CVaR", constraint!(level + tail <= limit));
        Self { problem, limit }
    }

    /// So many limits, from tight to loose.
    pub fn frontier(count: u32) -> impl Iterator<Item = f64> {
        (0..count).map(move |k| 0.05 + 0.15 * f64::from(k) / f64::from(count))
    }
}

/// Optimal transport between two rows of so many points, less this multiple of the plan's entropy.
pub fn transport(count: usize, regulariser: f64) -> Problem {
    let masses = |phase: f64| {
        let masses = DVector::from_fn(count, |i, _| 1.5 + (phase * (i + 1) as f64).sin());
        &masses / masses.sum()
    };
    let costs = DMatrix::from_fn(count, count, |i, j| (i.abs_diff(j) as f64 / count as f64).powi(2));
    let mut problem = Problem::new();
    let plan = problem.matrix("plan", count, count);
    problem.minimize(dot(costs, plan) - regulariser * sum(entropy(plan)));
    problem.constrain("supply", constraint!(row_sums(plan) == masses(1.0)));
    problem.constrain("demand", constraint!(row_sums(plan.transpose()) == masses(2.0)));
    problem
}

/// Flows that share ten links.
pub struct Flows {
    pub problem: Problem,
    pub x: Variable,
    pub links: Constraint,
    /// The share of each link that a unit of each flow takes.
    pub loads: DMatrix<f64>,
}

impl Flows {
    pub fn new(count: usize) -> Self {
        let uses = |l: f64, s: f64| f64::from((l * s + l * l).sin() > 0.4 || (s - l) % 10.0 == 0.0);
        let routes = DMatrix::from_fn(10, count, |l, s| uses(l as f64 + 1.0, s as f64 + 1.0));
        let capacities =
            DVector::from_fn(10, |l, _| (3.0 + 2.0 * (l as f64 + 1.0).cos()) * count as f64 / 30.0);
        let mut problem = Problem::new();
        let x = problem.vector("x", count);
        problem.minimize(-dot(DVector::from_fn(count, |s, _| 2.0 + (s as f64 + 1.0).sin()), log(x)));
        problem.set_bounds(x, f64::NEG_INFINITY, 1.0);
        let links = problem.constrain("links", constraint!(&routes * x <= capacities));
        Self { problem, x, links, loads: DMatrix::from_fn(10, count, |l, s| routes[(l, s)] / capacities[l]) }
    }
}
