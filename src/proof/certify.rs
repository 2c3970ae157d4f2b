//! Looks for the witnesses of bounds: first near the answer at hand, and then near others that are more exact or further inside.

use std::ops::ControlFlow;
use std::time::Instant;

use super::Certificate;
use super::rank::Factored;
use super::repair::enclose;
use crate::enclosure::{Enclosed, Enclosure, Proved, Reading, Unproved};
use crate::error::{Error, Result};
use crate::interval::Interval;
use crate::linalg::{Sparse, Threads};
use crate::model::{Epigraph, Multipliers, Point, Problem};
use crate::program::exact_conic_form;
use crate::solve::{Hints, Method, Outcome, Settings, Solution, Stopped};

/// Bounds within this many tolerances of each other are good enough.
const NARROW: f64 = 30.0;

/// The tolerances of a further solve. A sharp one leaves less to repair, but in a cone it also leaves less room.
const USUAL: f64 = 1e-8;
const SHARPER: f64 = 1e-3;
const SHARPEST: f64 = 1e-12;

/// Earlier iterates are further inside their cones. They are kept from this gap on, each time it falls to this share.
const ROUGH: f64 = 1e-2;
const SPACING: f64 = 0.5;

/// A function's other tangents are this share of an argument away. One tangent would leave the relaxation unbounded.
const TANGENT_STEP: f64 = 1e-4;

/// A function of more arguments has one tangent, since the others take the square of that in memory.
const MOST_SURROUNDED: usize = 500;

impl Solution {
    /// Proves bounds on the optimal value, with the default [`Settings`]. See [`Outcome::certify_with`].
    ///
    /// # Errors
    /// As for that.
    pub fn certify(&self) -> Result<Certificate> {
        self.certify_with(&Settings::new())
    }

    /// The same with the given settings. This solution need not be optimal, or even feasible.
    ///
    /// # Errors
    /// As for [`Outcome::certify_with`].
    pub fn certify_with(&self, settings: &Settings) -> Result<Certificate> {
        certify(self.point().problem(), Guess::of(self), settings)
    }
}

impl Outcome {
    /// Proves bounds on the optimal value, with the default [`Settings`].
    ///
    /// ```
    /// use karush::prelude::*;
    ///
    /// let mut problem = Problem::new();
    /// let x = problem.scalar("x");
    /// problem.minimize(exp(x));
    /// problem.constrain("floor", constraint!(3.0 * x >= 3.0));
    ///
    /// let proved = problem.solve()?.certify()?;
    /// assert!(proved.gap() < 1e-6);
    /// assert!((proved.lower?..=proved.upper?).contains(&std::f64::consts::E));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// As for [`certify_with`](Self::certify_with).
    pub fn certify(&self) -> Result<Certificate> {
        self.certify_with(&Settings::new())
    }

    /// Proves bounds on the optimal value, or that there is none. This outcome is only a guess at where to look.
    ///
    /// It may solve again, at most twice, with the given settings, if a side is missing or the bounds are over thirty
    /// tolerances apart. The time limit is for all of that.
    ///
    /// # Errors
    /// As for [`Problem::solve_with`]. A side that cannot be proved is no error.
    pub fn certify_with(&self, settings: &Settings) -> Result<Certificate> {
        let guess = Guess::from(self);
        certify(guess.problem(), guess, settings)
    }
}

#[derive(Clone, Copy)]
enum Guess<'a> {
    Optimum(&'a Point, &'a Multipliers),
    Contradiction(&'a Multipliers),
    Runaway { from: &'a Point, direction: &'a Point },
}

impl<'a> Guess<'a> {
    fn of(solution: &'a Solution) -> Self {
        Self::Optimum(solution.point(), solution.multipliers())
    }

    fn problem(self) -> &'a Problem {
        match self {
            Self::Optimum(point, _) | Self::Runaway { from: point, .. } => point.problem(),
            Self::Contradiction(ray) => ray.problem(),
        }
    }
}

impl<'a> From<&'a Outcome> for Guess<'a> {
    fn from(outcome: &'a Outcome) -> Self {
        match outcome {
            Outcome::Optimal(solution) | Outcome::Stopped(Stopped { best: solution, .. }) => {
                Self::of(solution)
            }
            Outcome::Infeasible(proof) => Self::Contradiction(&proof.multipliers),
            Outcome::Unbounded(proof) => Self::Runaway { from: &proof.point, direction: &proof.direction },
        }
    }
}

fn certify(problem: &Problem, guess: Guess<'_>, settings: &Settings) -> Result<Certificate> {
    let (started, threads) = (Instant::now(), settings.threads);
    let neither = |reason: Unproved| Ok(Certificate { lower: Err(reason.clone()), upper: Err(reason) });
    let (conic, forms) = match exact_conic_form(problem) {
        Err(Error::Unsupported { advice, .. }) => return neither(Unproved::Unsupported(advice)),
        converted => converted?,
    };
    let finder = |matrix: &Sparse| Factored::new(matrix.clone(), threads)?.witness(|i| i);
    let program = match Enclosed::new(conic.model(), &forms, &finder) {
        Ok(program) => program,
        Err(reason) => return neither(reason),
    };
    let best = Certificate { lower: Err(Unproved::Multipliers), upper: Err(Unproved::Point) };
    let mut prover = Prover { program, best, threads, wanted: NARROW * settings.tolerance };
    let again = |tolerance: f64| {
        let time_limit = settings.time_limit.map(|limit| limit.saturating_sub(started.elapsed()));
        Settings { tolerance, time_limit, threads, ..Settings::new() }
    };
    // A solution has no values for the variables that atoms add.
    match problem.model().is_conic() {
        true => prover.improve(guess, true),
        false => prover.improve(Guess::from(&conic.solve_with(&again(settings.tolerance))?), true),
    }
    let has_cones = conic.model().cones().next().is_some();
    if prover.needs(true) != [false; 2] {
        let (mut trail, settings) =
            (Vec::new(), again(if has_cones { USUAL } else { (SHARPER * settings.tolerance).max(SHARPEST) }));
        let settings = settings.method(if has_cones { Method::InteriorPoint } else { Method::Auto });
        let mut keep = |iterate: &Solution| {
            let spaced = trail.last().map_or(ROUGH, |last: &Solution| SPACING * last.relative_gap());
            trail.extend((iterate.relative_gap() <= spaced).then(|| iterate.clone()));
            ControlFlow::Continue(())
        };
        let outcome = conic.solve_hinted(&settings, Hints::default(), has_cones.then_some(&mut keep as _))?;
        prover.improve(Guess::from(&outcome), true);
        trail.iter().rev().for_each(|iterate| prover.improve(Guess::of(iterate), false));
    }
    Ok(prover.best.in_sense(problem.sense()))
}

struct Prover {
    program: Enclosed,
    /// Of the minimisation.
    best: Certificate,
    /// The relative gap that is good enough.
    wanted: f64,
    threads: Threads,
}

impl Prover {
    /// Whether the lower and the upper bound are worth another try.
    fn needs(&self, may_narrow: bool) -> [bool; 2] {
        let size = self.best.upper.as_ref().map_or(1.0, |upper| upper.abs().max(1.0));
        let is_wide = may_narrow && self.best.gap().is_finite() && self.best.gap() > self.wanted * size;
        [&self.best.lower, &self.best.upper]
            .map(|side| matches!(side, Err(Unproved::Point | Unproved::Multipliers)) || is_wide)
    }

    fn improve(&mut self, guess: Guess<'_>, may_narrow: bool) {
        let [needs_lower, needs_upper] = self.needs(may_narrow);
        match guess {
            Guess::Optimum(point, multipliers) => {
                let (x, program) = (point.columns(), &self.program);
                let readings = program.read(x, self.threads);
                let lower = needs_lower.then(|| self.lower(program, x, multipliers, &readings));
                let upper = needs_upper.then(|| self.upper(x, &readings));
                self.best.tighten(lower, upper);
            }
            Guess::Contradiction(ray) if self.is_infeasible(ray) => {
                self.best = Certificate::exactly(f64::INFINITY)
            }
            Guess::Contradiction(_) => {}
            Guess::Runaway { from, direction } => {
                let upper = self.upper(from.columns(), &self.program.read(from.columns(), self.threads));
                let ray = enclose(&self.program.recession_system(), direction.columns(), self.threads);
                match upper.is_ok() && ray.is_some_and(|ray| self.program.falls_along(&ray)) {
                    true => self.best = Certificate::exactly(f64::NEG_INFINITY),
                    false => self.best.tighten(None, Some(upper)),
                }
            }
        }
    }

    fn is_infeasible(&self, ray: &Multipliers) -> bool {
        let mut x = vec![0.0; self.program.columns()];
        self.program.functions().iter().for_each(|term| x[term.columns()].copy_from_slice(&term.start));
        self.program.has_crossed_limits()
            || self.lower(&self.program.feasibility(), &x, ray, &[]).is_ok_and(|least| least > 0.0)
    }

    fn upper(&self, x: &[f64], readings: &[Reading]) -> Proved<f64> {
        let touching =
            Vec::from_iter(self.program.functions().iter().map(|term| vec![x[term.columns()].to_vec()]));
        let system = self.program.with_tangents(&touching)?.primal_system(readings);
        self.program.upper_bound(
            &enclose(&system, &self.program.unstretched(x), self.threads).ok_or(Unproved::Point)?,
            readings,
        )
    }

    fn lower(
        &self,
        program: &Enclosed,
        x: &[f64],
        multipliers: &Multipliers,
        readings: &[Reading],
    ) -> Proved<f64> {
        program.confirm_convex()?;
        let mut guess = Vec::from_iter(multipliers.of_constraints().map(|multiplier| -multiplier));
        let points =
            Vec::from_iter(program.functions().iter().map(|term| surrounding(term, &x[term.columns()])));
        for (term, points) in program.functions().iter().zip(&points) {
            let (price, others) = (std::mem::take(&mut guess[term.row]), points.len() - 1);
            guess.push(if others == 0 { price } else { price / 2.0 });
            guess.extend(std::iter::repeat_n(price / (2 * others) as f64, others));
        }
        let at =
            program.with_readings(program.unstretched(x).into_iter().map(Interval::from).collect(), readings);
        guess.extend(program.arguments().values(&at).into_iter().map(Interval::middle));
        let relaxed = program.with_tangents(&points)?;
        let prices: Enclosure =
            enclose(&relaxed.dual_system(), &guess, self.threads).ok_or(Unproved::Multipliers)?;
        relaxed.lower_bound(&prices, readings)
    }
}

/// The point, and then one to each side of it along each axis, within the domain.
fn surrounding(term: &Epigraph, u: &[f64]) -> Vec<Vec<f64>> {
    let mut points = vec![u.to_vec()];
    for j in 0..if u.len() <= MOST_SURROUNDED { u.len() } else { 0 } {
        let pair = |step: f64| {
            [step, -step]
                .map(|step| Vec::from_iter((0..u.len()).map(|k| u[k] + if k == j { step } else { 0.0 })))
        };
        let steps = (0..12).map(|k| TANGENT_STEP * (1.0 + u[j].abs()) * 0.1_f64.powi(k));
        let is_inside = |point: &Vec<f64>| term.function.value(point).is_ok_and(f64::is_finite);
        points.extend(steps.map(pair).find(|pair| pair.iter().all(is_inside)).into_iter().flatten());
    }
    points
}
