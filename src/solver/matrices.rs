//! The solver of programs that are given as matrices.

use std::fmt;
use std::ops::ControlFlow;

use super::batch::Batch;
use super::budget::{Budget, Observer};
use super::cold::claim_vectors;
use super::crossover::solve;
use super::derivative::Derivative;
use super::settings::{Settings, check_tolerance};
use super::sharpen::sharpen;
use super::solution::{Outcome, Solution, Statistics};
use super::vertex::{lacks_basis, ranges};
use super::warm::WarmStart;
use crate::error::{Error, ModelFault, Result};
use crate::linalg::{Indefinite, MAX_DENSE_ORDER, Symmetric};
use crate::program::{Program, concavity, finite_vector};
use crate::sensitivity::Linearisation;
use crate::simplex::Ranges;
use crate::status::Status;

/// From this order, a Hessian that is mostly full is tested and multiplied faster as a dense matrix.
const LEAST_DENSE_ORDER: usize = 32;

/// Solves a [`Program`], and then others with the same sparsity pattern.
///
/// Without cones, each solve after the first starts from the last solution, and reuses the ordering and as much of the last
/// factorisation as still holds, unless that has been costing more than solving afresh. With cones it takes
/// [`Method::Admm`](crate::Method::Admm), since an interior point cannot start warm.
pub struct Solver {
    program: Program,
    settings: Settings,
    /// Made for the second solve, or for a given start.
    warm: Option<WarmStart>,
    outcome: Option<Outcome>,
    /// Whether the outcome is that of the present numbers.
    is_solved: bool,
    /// Made for the first derivative of that outcome.
    linearisation: Option<Linearisation>,
    statistics: Statistics,
}

impl Solver {
    /// A solver for this program.
    ///
    /// # Errors
    /// If a setting is out of range, or the program would not fit in memory.
    pub fn new(program: Program, settings: &Settings) -> Result<Self> {
        check_tolerance(settings.tolerance)?;
        claim_vectors(program.qp.columns(), program.qp.rows(), program.qp.cones.iter().map(|cone| cone.1))?;
        Ok(Self {
            program,
            settings: settings.clone(),
            warm: None,
            outcome: None,
            statistics: Statistics::default(),
            is_solved: false,
            linearisation: None,
        })
    }

    /// A solver for each of these programs, to be used side by side. The settings' threads are for all of them together, and
    /// their limits for each solve.
    ///
    /// # Errors
    /// As for [`new`](Self::new).
    pub fn batch(programs: Vec<Program>, settings: &Settings) -> Result<Batch<Self>> {
        Batch::new(programs.into_iter(), settings, Self::new)
    }

    /// Takes new numbers for the next solve.
    ///
    /// # Errors
    /// If the program has other cones, or stores entries of its matrices in other places. A stored entry may be zero.
    pub fn update(&mut self, program: Program) -> Result<()> {
        if !self.program.has_pattern_of(&program) {
            let (what, advice) =
                ("an update with another sparsity pattern or other cones".into(), "make a new solver");
            return Err(Error::Unsupported { what, advice });
        }
        let has_new_matrices = !self.program.has_matrices_of(&program);
        (self.program, self.is_solved) = (program, false);
        if let Some(warm) = &mut self.warm {
            warm.restart();
            warm.follow(&self.program, has_new_matrices, false);
        }
        Ok(())
    }

    /// Has the next solve start from this point and these multipliers of the rows.
    ///
    /// # Errors
    /// If a length is wrong or a number is not finite, or the method cannot start warm on this program.
    pub fn start_from(&mut self, x: &[f64], row_multipliers: &[f64]) -> Result<()> {
        finite_vector("the starting point", x, self.program.qp.columns())?;
        finite_vector("the starting multipliers", row_multipliers, self.program.qp.rows())?;
        let start = self.warm_start()?.start_mut();
        start.x.copy_from_slice(x);
        start.y[..x.len()].fill(0.0);
        start.y[x.len()..].copy_from_slice(row_multipliers);
        Ok(())
    }

    /// Solves with the present numbers. The limits count from this call.
    ///
    /// # Errors
    /// If the objective is not convex, the method does not suit the program, or its factorisation would not fit in memory.
    pub fn solve(&mut self) -> Result<&Outcome> {
        self.run(None)
    }

    /// The same, and shows every iterate to `observer`, whose `Break` ends the run.
    ///
    /// # Errors
    /// As for [`solve`](Self::solve).
    pub fn solve_observed(
        &mut self,
        mut observer: impl FnMut(&Solution) -> ControlFlow<()>,
    ) -> Result<&Outcome> {
        self.run(Some(&mut observer))
    }

    /// The work of the last solve, even if it ended in a ray.
    pub fn statistics(&self) -> Statistics {
        self.statistics
    }

    fn run(&mut self, observer: Option<Observer<'_, Solution>>) -> Result<&Outcome> {
        let _ceiling = self.settings.threads.as_ceiling();
        let mut budget = Budget::new(&self.settings, observer)?;
        self.linearisation = None;
        let mut spare = match self.outcome.take().map(|outcome| (outcome.status(), outcome)) {
            Some((status, Outcome::Optimal(last) | Outcome::Stopped { best: last, .. })) => {
                if self.warm.is_none() {
                    let warm = self.warm_start()?;
                    warm.note_cold(status, last.statistics.iterations);
                    warm.start_mut().copy_from(&last.candidate);
                }
                last
            }
            _ => Solution::default(),
        };
        let warm = self.warm.as_mut().map(|warm| warm.solve(&self.program, &(), &mut budget));
        let outcome = match warm.transpose()?.flatten() {
            Some((reason, solution)) => {
                spare.copy_from(solution);
                if reason == Status::Optimal {
                    Outcome::Optimal(spare)
                } else {
                    Outcome::Stopped { reason, best: spare }
                }
            }
            None => self.solve_from_scratch(&mut budget)?,
        };
        self.is_solved = true;
        self.statistics = budget.statistics();
        Ok(self.outcome.insert(outcome))
    }

    /// The ranges of the costs and the limits at the vertex that the last solve found. The time limit counts from this call.
    ///
    /// # Errors
    /// If the present numbers have not been solved to optimality, or no [vertex](Settings::vertex) was asked for.
    /// [`Error::Unfinished`] if the time limit or an interrupt ends the work.
    #[track_caller]
    pub fn ranges(&self) -> Result<Ranges> {
        let solution = optimum(self.outcome.as_ref().filter(|_| self.is_solved), "ranges")?;
        ranges(
            &self.program.qp,
            solution.basis().ok_or_else(lacks_basis)?,
            solution.x(),
            &self.settings.alarm(),
        )
    }

    /// The derivative of the last solution by the program's numbers. The first call after a solve factors one matrix, and every
    /// product with the derivative reuses that. The time limit counts from this call, and from each product.
    ///
    /// # Errors
    /// If the present numbers have not been solved to optimality, or the factor would not fit in memory.
    /// [`Error::Unfinished`] if the time limit or an interrupt ends the work.
    #[track_caller]
    pub fn derivative(&mut self) -> Result<Derivative<'_>> {
        let Self { program, settings, outcome, is_solved, linearisation, .. } = self;
        let point = &optimum(outcome.as_ref().filter(|_| *is_solved), "derivative")?.candidate;
        let linearisation = match linearisation {
            Some(kept) => kept,
            None => {
                linearisation.insert(Linearisation::at(program, point, settings.threads, &settings.alarm())?)
            }
        };
        Ok(Derivative { program, point, settings, linearisation })
    }

    fn warm_start(&mut self) -> Result<&mut WarmStart> {
        let warm = match self.warm.take() {
            Some(warm) => warm,
            None => {
                let mut warm = WarmStart::new(&self.program, &self.settings)?;
                warm.follow(&self.program, false, false);
                warm
            }
        };
        Ok(self.warm.insert(warm))
    }

    fn solve_from_scratch(&mut self, budget: &mut Budget<'_, Solution>) -> Result<Outcome> {
        let mut program = self.program.without_stored_zeros();
        if let Symmetric::Sparse(hessian) = &program.qp.hessian
            && (LEAST_DENSE_ORDER..=MAX_DENSE_ORDER).contains(&hessian.rows())
            && 2 * hessian.nonzeros() > hessian.rows().pow(2)
        {
            program.qp.hessian = Symmetric::Dense(hessian.to_dense());
        }
        program.concavity =
            concavity(&program.qp, self.settings.threads)?.map_err(|Indefinite(column)| {
                let cause = format!("P curves the wrong way in a direction that involves variable {column}");
                Error::NotConvex { needed: "convex", cause }
            })?;
        let warm_steps = budget.statistics().iterations;
        let mut outcome = solve(&program, &(), budget)?;
        if let Outcome::Optimal(rough) = &mut outcome
            && !rough.is_polished
            && let Some(sharp) = sharpen(&program, &(), &rough.candidate, budget)
        {
            *rough = sharp;
        }
        if let Some(warm) = &mut self.warm {
            warm.note_cold(outcome.status(), budget.statistics().iterations - warm_steps);
            if let Outcome::Optimal(solution) = &outcome {
                warm.start_mut().copy_from(&solution.candidate);
            }
        }
        Ok(outcome)
    }
}

/// The optimal solution of the present numbers, for the `function` that needs it.
#[track_caller]
fn optimum<'a>(outcome: Option<&'a Outcome>, function: &'static str) -> Result<&'a Solution> {
    let unsolved = ModelFault::Argument { function, needs: "a solve before it, and after any update" }.here();
    outcome.ok_or(unsolved)?.optimal()
}

impl fmt::Debug for Solver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Solver")
            .field("settings", &self.settings)
            .field("outcome", &self.outcome)
            .finish_non_exhaustive()
    }
}
