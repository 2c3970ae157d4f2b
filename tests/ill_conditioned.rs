//! No false status and no false bound on small programs that are built to mislead, against exact arithmetic.
//!
//! `PROPTEST_CASES=20000 cargo test --release --test main ill_conditioned -- --nocapture` is the long run.

use std::ops::RangeInclusive;

use crate::common::lemke::{Truth, exact, truth};
use karush::prelude::*;
use karush::{Caveat, Claim};
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::{Config, RngSeed, TestRunner};

const INF: f64 = f64::INFINITY;
const METHODS: [Method; 4] = [Method::Auto, Method::Admm, Method::AugmentedLagrangian, Method::DualAscent];

#[derive(Debug)]
struct Small {
    hessian: Vec<Vec<f64>>,
    costs: Vec<f64>,
    bounds: Vec<[f64; 2]>,
    rows: Vec<(Vec<f64>, [f64; 2])>,
}

struct Dice(TestRunner);

impl Dice {
    fn int(&mut self, range: RangeInclusive<i32>) -> i32 {
        range.new_tree(&mut self.0).unwrap().current()
    }

    fn index(&mut self, count: usize) -> usize {
        self.int(0..=count as i32 - 1) as usize
    }

    fn chance(&mut self, percent: i32) -> bool {
        self.int(0..=99) < percent
    }

    fn digit(&mut self) -> f64 {
        f64::from(self.int(1..=9) * if self.chance(50) { 1 } else { -1 })
    }

    /// A digit, which so many times in a hundred is times a power of ten from 10⁻⁹ to 10¹¹.
    fn number(&mut self, wild: i32) -> f64 {
        let exponent = if self.chance(wild) { self.int(-9..=11) } else { 0 };
        format!("{}e{exponent}", self.digit()).parse().unwrap()
    }

    fn entries(&mut self, count: usize, wild: i32) -> Vec<f64> {
        (0..count).map(|_| if self.chance(70) { self.number(wild) } else { 0.0 }).collect()
    }

    /// Wild coefficients, big-M rows, nearly parallel rows, or all three. Most limits admit a point of small whole numbers.
    fn program(&mut self) -> Small {
        let (n, kind) = (2 + self.index(4), self.int(0..=3));
        let wild = [[25, 100][self.index(2)], 0, 0, 20][kind as usize];
        let point = Vec::from_iter((0..n).map(|_| f64::from(self.int(0..=2))));
        let mut rows = Vec::from_iter((0..self.int(1..=3)).map(|_| self.entries(n, wild)));
        for _ in 0..if kind % 2 == 1 { self.int(1..=2) } else { 0 } {
            let mut row = Vec::from_iter((0..n).map(|_| f64::from(self.int(-1..=1))));
            row[self.index(n)] = self.digit().signum() * 10_f64.powi(self.int(5..=12));
            rows.push(row);
        }
        for _ in 0..if kind >= 2 { self.int(1..=3) } else { 0 } {
            let (factor, j) = (f64::from([-3, -1, 1, 2][self.index(4)]), self.index(n));
            let mut row = Vec::from_iter(rows[self.index(rows.len())].iter().map(|a| factor * a));
            row[j] += self.digit().signum() * row[j].abs().max(1.0) * 0.5_f64.powi(self.int(10..=40));
            rows.push(row);
        }
        let rows = Vec::from_iter(rows.into_iter().map(|row| {
            let at: f64 = row.iter().zip(&point).map(|(a, x)| a * x).sum();
            let limit = if self.chance(15) { self.number(wild) } else { at };
            let slack = if self.chance(50) { self.number(wild).abs() } else { 0.0 };
            (row, [[limit - slack, INF], [-INF, limit + slack], [limit; 2]][self.index(5) / 2])
        }));
        let bounds = Vec::from_iter((0..n).map(|_| {
            let upper =
                if self.chance(45) { 2.0 * 10_f64.powi([0, 1, 3, 9, 12][self.index(5)]) } else { INF };
            [if self.chance(15) { -upper } else { 0.0 }, upper]
        }));
        // `FᵀF` is exact, and often singular.
        let units = Vec::from_iter(
            (0..n).map(|_| 2_f64.powi(if self.chance(wild) { self.int(-15..=15) } else { 0 })),
        );
        let rank = if self.chance(35) { 1 + self.index(n) } else { 0 };
        let f = Vec::from_iter((0..rank).map(|_| self.entries(n, 0)));
        let entry = |i: usize, j: usize| f.iter().fold(0.0, |sum, f| sum + f[i] * f[j]) * units[i] * units[j];
        let hessian = (0..n).map(|i| (0..n).map(|j| entry(i, j)).collect()).collect();
        Small { hessian, costs: self.entries(n, wild), bounds, rows }
    }
}

impl Small {
    fn problem(&self) -> Problem {
        let (n, m) = (self.costs.len(), self.rows.len());
        let p = DMatrix::from_fn(n, n, |i, j| self.hessian[i][j]);
        let a = DMatrix::from_fn(m, n, |i, j| self.rows[i].0[j]);
        let [l, u] = [0, 1].map(|side| Vec::from_iter(self.rows.iter().map(|row| row.1[side])));
        let (mut problem, x, _) = Problem::from_matrices(p, &self.costs, a, l, u);
        let [lower, upper] = [0, 1].map(|side| Vec::from_iter(self.bounds.iter().map(|bounds| bounds[side])));
        problem.set_bounds(x, lower, upper);
        problem
    }

    fn truth(&self) -> Truth {
        let unit = |j: usize| Vec::from_iter((0..self.costs.len()).map(|k| f64::from(k == j)));
        let bounds = self.bounds.iter().enumerate().map(|(j, &bounds)| (unit(j), bounds));
        truth(&self.hessian, &self.costs, &Vec::from_iter(self.rows.iter().cloned().chain(bounds)))
    }

    /// Whether it is feasible once each limit has moved by the tolerance, both absolutely and beside itself or its
    /// row's terms at `x`, and by the rounding of those.
    fn is_nearly_feasible(&self, x: &[f64]) -> bool {
        let widened = |[lower, upper]: [f64; 2], terms: f64| {
            let way = |limit: f64| 1e-8 * limit.abs().max(terms).min(1.0) + 1e-15 * terms;
            [lower - way(lower), upper + way(upper)]
        };
        let terms = |row: &[f64]| row.iter().zip(x).map(|(a, x)| (a * x).abs()).sum();
        let rows =
            self.rows.iter().map(|(row, limits)| (row.clone(), widened(*limits, terms(row)))).collect();
        let bounds = self.bounds.iter().map(|&bounds| widened(bounds, 0.0)).collect();
        Self { rows, bounds, hessian: self.hessian.clone(), costs: self.costs.clone() }.truth()
            != Truth::Infeasible
    }

    /// Limits that disagree by less than the tolerance may be taken to agree.
    fn is_right(&self, outcome: &Outcome, truth: &Truth) -> bool {
        match (outcome, truth) {
            (Outcome::Optimal(solution), Truth::Value(value)) => {
                is_near(solution.objective(), value.to_f64().value())
            }
            (Outcome::Optimal(solution), Truth::Infeasible) => {
                self.is_nearly_feasible(solution.point().entries())
            }
            (Outcome::Unbounded(ray), Truth::Infeasible) => self.is_nearly_feasible(ray.point.entries()),
            (Outcome::Infeasible(_), Truth::Infeasible) | (Outcome::Unbounded(_), Truth::Unbounded) => true,
            (outcome, _) => matches!(outcome, Outcome::Stopped(_)),
        }
    }
}

fn is_near(objective: f64, value: f64) -> bool {
    (objective - value).abs() <= 1e-4 * value.abs().max(1.0)
}

fn as_truth(bound: f64) -> Truth {
    match bound {
        INF => Truth::Infeasible,
        f64::NEG_INFINITY => Truth::Unbounded,
        _ => Truth::Value(exact(bound)),
    }
}

/// What is false in an outcome, in its proved bounds, or in the verdict of `verify` on its point.
fn faults(small: &Small, problem: &Problem, outcome: &Outcome, truth: &Truth) -> Vec<&'static str> {
    let proved = outcome.certify().unwrap();
    let is_misjudged = |best: &Solution| {
        let rows = Vec::from_iter(best.multipliers().net_of_constraints());
        let found = problem.verify(&Claim::optimal(best.point().entries(), rows), 1e-8);
        found.is_ok_and(|found| found.is_verified) && !small.is_right(&Outcome::Optimal(best.clone()), truth)
    };
    let faults = [
        ("status", !small.is_right(outcome, truth)),
        ("lower bound", proved.lower.is_ok_and(|lower| as_truth(lower) > *truth)),
        ("upper bound", proved.upper.is_ok_and(|upper| as_truth(upper) < *truth)),
        ("verify", outcome.best().is_some_and(is_misjudged)),
    ];
    faults.into_iter().filter_map(|(fault, is_found)| is_found.then_some(fault)).collect()
}

#[test]
fn no_method_claims_what_is_false_and_the_default_concludes() {
    let cases = std::env::var("PROPTEST_CASES").map_or(150, |cases| cases.parse().unwrap());
    let mut dice = Dice(TestRunner::new(Config { rng_seed: RngSeed::Fixed(16), ..Config::default() }));
    let (mut concluded, mut lost_in_rounding, mut false_claims) = ([0; METHODS.len() + 1], 0, 0);
    for case in 0..cases {
        let small = dice.program();
        let (problem, truth) = (small.problem(), small.truth());
        let settings = Settings::new().max_iterations(3000).threads(1);
        let outcomes = METHODS.map(|method| problem.solve_with(&settings.clone().method(method)).unwrap());
        let is_lost = |best: &Solution| best.caveat() == Some(Caveat::LostInRounding);
        lost_in_rounding += usize::from(outcomes[0].best().is_some_and(is_lost));
        let compiled = problem.compile_with(&settings).unwrap().solve().unwrap().clone();
        for (way, outcome) in outcomes.into_iter().chain([compiled]).enumerate() {
            concluded[way] += usize::from(!matches!(outcome, Outcome::Stopped(_)));
            for fault in faults(&small, &problem, &outcome, &truth) {
                let value = if let Truth::Value(value) = &truth {
                    format!("{:e}", value.to_f64().value())
                } else {
                    format!("{truth:?}")
                };
                println!("case {case}, way {way}: false {fault}; it is {value}, not {outcome}\n{small:?}");
                false_claims += 1;
            }
        }
    }
    println!("of {cases}, {METHODS:?} and a compiled solver conclude on {concluded:?}");
    assert_eq!(false_claims, 0);
    // Multipliers beyond 10⁹ cannot meet the tolerance as `f64`, even where the exact solution is known.
    println!("the default solves {lost_in_rounding} more exactly");
    assert!(100 * concluded[0] >= 96 * cases && 100 * (concluded[0] + lost_in_rounding) >= 99 * cases);
}
