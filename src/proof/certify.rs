//! Looks for the witnesses of bounds: first near the answer at hand, and then near others that are more exact or further inside.

use std::ops::ControlFlow;

use super::rank::Factored;
use super::repair::enclose;
use crate::compile::exact_conic_form;
use crate::enclosure::{Certificate, Enclosed, Enclosure, Proof, Reading, System, Unproved};
use crate::error::{Error, Result};
use crate::interval::Interval;
use crate::linalg::{Alarm, Sparse, claim};
use crate::model::{Epigraph, Multipliers, Problem};
use crate::solve::{Hints, Infeasibility, Outcome, Solution, Stopped, Unboundedness};
use crate::solver::{Settings, check_tolerance};
use crate::status::{Method, Status};

/// Bounds within this many tolerances of each other are good enough.
const NARROW: f64 = 30.0;

/// The tolerances of a further solve. A sharp one leaves less to repair, but in a cone it also leaves less slack.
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
        certify(&Outcome::Optimal(self.clone()), settings)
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
    /// A problem with atoms is first solved again, with the given settings. If a side is then missing, or the bounds are over
    /// thirty tolerances apart, one more solve follows, which picks its own tolerance and method. The iteration limit is for
    /// each solve. The time limit is for everything: after it, or an [interruption](Settings::interrupt_on), no further step of the
    /// search is begun.
    ///
    /// # Errors
    /// If the problem holds a mistake or is not convex by the rules of DCP, or a setting is out of range. A side that
    /// cannot be proved is no error, and nor is a further solve that fails.
    pub fn certify_with(&self, settings: &Settings) -> Result<Certificate> {
        certify(self, settings)
    }
}

/// A generous estimate of what a proof holds for each column and row, beside its solves.
const BYTES_PER_LINE: f64 = 700.0;

/// The outcome is only a guess at where the witnesses are.
fn certify(guess: &Outcome, settings: &Settings) -> Result<Certificate> {
    let problem = guess.problem();
    check_tolerance(settings.tolerance)?;
    let _ceiling = settings.threads.as_ceiling();
    let alarm = settings.alarm();
    let neither = |reason: Unproved| Ok(Certificate::unproved(reason.clone(), reason));
    let (mut conic, forms) = match exact_conic_form(problem)? {
        Ok(converted) => converted,
        Err(reason) => return neither(reason),
    };
    claim("the proof", BYTES_PER_LINE * (conic.model().columns() + conic.model().rows()) as f64)?;
    if !problem.model().disabled.is_empty() {
        problem.model().disabled.restrict(conic.edit(), false);
    }
    let finder = |matrix: &Sparse| Factored::new(matrix.clone(), settings.threads, &alarm)?.witness(|i| i);
    let program = match (Enclosed::new(conic.model(), &forms, &finder), cut_off(&alarm)) {
        // A test of convexity that was cut off says nothing of the problem.
        (_, Some(reason)) | (Err(reason), None) => return neither(reason),
        (Ok(program), None) => program,
    };
    let mut prover = Prover { proof: Proof::new(program), settings, alarm };
    // A solution has no values for the variables that atoms add.
    let hindrance = prover.search(&conic, problem.model().is_conic().then_some(guess)).err();
    let hindrance = prover.settings_left().err().or(hindrance);
    Ok(prover.proof.finish(problem.sense(), hindrance))
}

/// Why the search must stop now.
fn cut_off(alarm: &Alarm) -> Option<Unproved> {
    alarm.has_rung().then(|| if alarm.is_raised() { Unproved::Interrupted } else { Unproved::TimeLimit })
}

struct Prover<'a> {
    proof: Proof,
    settings: &'a Settings,
    alarm: Alarm,
}

impl Prover<'_> {
    /// An error is what kept the search from its end. What it has proved by then stands.
    fn search(&mut self, conic: &Problem, guess: Option<&Outcome>) -> Result<(), Unproved> {
        let failed = |error: Error| Unproved::Solve(error.to_string());
        match guess {
            Some(guess) => self.improve(guess, true),
            None => self.improve(&conic.solve_with(&self.settings_left()?).map_err(failed)?, true),
        }
        if self.needs(true) == [false; 2] {
            return Ok(());
        }
        let (has_cones, settings) = (conic.model().cones().next().is_some(), self.settings_left()?);
        let settings = match has_cones {
            true => settings.tolerance(USUAL).method(Method::InteriorPoint),
            false => {
                settings.tolerance((SHARPER * self.settings.tolerance).max(SHARPEST)).method(Method::Auto)
            }
        };
        let mut trail = Vec::new();
        let mut keep = |iterate: &Solution| {
            let spaced = trail.last().map_or(ROUGH, |last: &Solution| SPACING * last.relative_gap());
            trail.extend((iterate.relative_gap() <= spaced).then(|| iterate.clone()));
            ControlFlow::Continue(())
        };
        let outcome = conic
            .solve_hinted(&settings, Hints::default(), has_cones.then_some(&mut keep as _))
            .map_err(failed)?;
        self.improve(&outcome, true);
        trail.into_iter().rev().for_each(|iterate| self.improve(&Outcome::Optimal(iterate), false));
        if outcome.status() == Status::IterationLimit { Err(Unproved::IterationLimit) } else { Ok(()) }
    }

    /// The caller's settings, with the time that is left.
    fn settings_left(&self) -> Result<Settings, Unproved> {
        cut_off(&self.alarm).map_or_else(|| Ok(self.settings.clone().until(&self.alarm)), Err)
    }

    /// Whether the lower and the upper bound are worth another try.
    fn needs(&self, may_narrow: bool) -> [bool; 2] {
        let best = self.proof.best();
        let size = best.upper.as_ref().map_or(1.0, |upper| upper.abs().max(1.0));
        let is_wide =
            may_narrow && best.gap().is_finite() && best.gap() > NARROW * self.settings.tolerance * size;
        [&best.lower, &best.upper]
            .map(|side| matches!(side, Err(Unproved::Point | Unproved::Multipliers)) || is_wide)
    }

    fn improve(&mut self, guess: &Outcome, may_narrow: bool) {
        let ([needs_lower, needs_upper], program) = (self.needs(may_narrow), self.proof.program());
        if self.alarm.has_rung() || !(needs_lower || needs_upper) {
            return;
        }
        match guess {
            Outcome::Optimal(solution) | Outcome::Stopped(Stopped { best: solution, .. }) => {
                let x = solution.point().columns();
                let readings = program.read(x, self.settings.threads);
                if needs_lower {
                    let (tangents, mut prices) = prices(program, x, solution.multipliers());
                    let at = program.unstretched(x).into_iter().map(Interval::from).collect();
                    let arguments = program.arguments().values(&program.with_readings(at, &readings));
                    prices.extend(arguments.into_iter().map(Interval::middle));
                    self.proof.try_lower(&tangents, &readings, &self.near(prices));
                }
                if needs_upper {
                    self.try_upper(x, &readings);
                }
            }
            Outcome::Infeasible(Infeasibility { multipliers: ray, .. }) => {
                let mut x = vec![0.0; program.columns()];
                program.functions().iter().for_each(|term| x[term.columns()].copy_from_slice(&term.start));
                let (tangents, prices) = prices(program, &x, ray);
                self.proof.try_infeasible(&tangents, &self.near(prices));
            }
            Outcome::Unbounded(Unboundedness { point: from, direction, .. }) => {
                self.try_upper(from.columns(), &program.read(from.columns(), self.settings.threads));
                self.proof.try_unbounded(&self.near(direction.columns().to_vec()));
            }
        }
    }

    fn try_upper(&mut self, x: &[f64], readings: &[Reading]) {
        let program = self.proof.program();
        let touching =
            Vec::from_iter(program.functions().iter().map(|term| vec![x[term.columns()].to_vec()]));
        self.proof.try_upper(&touching, readings, &self.near(program.unstretched(x)));
    }

    /// The search for a solution near this guess.
    fn near(&self, guess: Vec<f64>) -> impl for<'s> Fn(&'s System) -> Option<Enclosure<'s>> + use<> {
        let (threads, alarm) = (self.settings.threads, self.alarm.clone());
        move |system| enclose(system, &guess, threads, &alarm)
    }
}

/// The points of each function's tangents, and a guess at the price of each row and then of each tangent.
fn prices(program: &Enclosed, x: &[f64], multipliers: &Multipliers) -> (Vec<Vec<Vec<f64>>>, Vec<f64>) {
    let mut prices = Vec::from_iter(multipliers.net_of_constraints().map(|multiplier| -multiplier));
    let tangents =
        Vec::from_iter(program.functions().iter().map(|term| surrounding(term, &x[term.columns()])));
    for (term, points) in program.functions().iter().zip(&tangents) {
        let (price, others) = (std::mem::take(&mut prices[term.row]), points.len() - 1);
        prices.push(if others == 0 { price } else { price / 2.0 });
        prices.extend(std::iter::repeat_n(price / (2 * others) as f64, others));
    }
    (tangents, prices)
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
