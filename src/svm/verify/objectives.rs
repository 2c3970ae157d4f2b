//! Both objectives of one function: the primal's as it is stated, and the dual's as it is derived.

use super::Mismatch;
use super::matching::Twins;
use crate::constraint;
use crate::error::{Error, Result};
use crate::kernel::{Batch, Dataset, Kernel, Sample};
use crate::linalg::vector::{all_finite, dot};
use crate::linalg::{Sparse, Threads};
use crate::model::{Expander, Point, Problem, ToExpr};
use crate::solve::{Breach, KernelDual, Outcome};
use crate::solver::Settings;
use crate::svm::engine::Engine;
use crate::svm::primal::{Primal, Terms};
use crate::svm::rows::Rows;

/// The least slacks are solved for to the first tolerance, or failing that the second.
const TOLERANCES: [f64; 2] = [1e-11, 1e-8];

impl<K: Kernel<Input = Sample>> Engine<K> {
    /// The primal's and the dual's, for a function with these coefficients by support vector, this remainder and this bias.
    pub(super) fn objectives(
        &self,
        twins: &Twins,
        (terms, remainder, bias): (&[(usize, f64)], Option<&Sample>, f64),
        (own, rows): (&[usize], &Rows<Sample>),
        threads: Threads,
    ) -> Result<([f64; 2], Option<Mismatch>)> {
        // Training gives a pair with a weightless class a constant, and objectives of zero.
        if rows.classes > 0 && rows.targets.iter().all(|y| Some(y) == rows.targets.first()) {
            return Ok(match terms.first() {
                Some(&(centre, _)) => {
                    ([0.0, f64::NEG_INFINITY], Some(Mismatch::SupportVector { index: centre }))
                }
                None => ([0.0; 2], None),
            });
        }
        if rows.len() == 0 {
            return Err(Error::argument("the number of rows with a weight", "at least 1", 0));
        }
        let dual = KernelDual::new(&self.problem(rows)?.0, threads)?;
        // A ν-SVC was divided by its margin, which it does not record. The dual's equalities tell what that was.
        let size: f64 = terms.iter().map(|term| term.1.abs()).sum();
        let unit = match self.primal {
            Primal::NuMargin { .. } if size > 0.0 => dual.total_size() / size,
            _ => 1.0,
        };

        let (centres, betas) = nonzero(&twins.centres, terms.iter().copied());
        let mut values = self.values(&centres, &betas, remainder, &rows.points, threads);
        values.iter_mut().for_each(|value| *value *= unit);
        let norm_squared = unit * unit * self.form(&centres, &betas, remainder, threads);
        if !(all_finite(&values) && norm_squared.is_finite()) {
            return Err(Error::Overflow { what: "a decision value of the model".into() });
        }
        let Some(primal) =
            self.primal_objective(rows, &values, norm_squared, [unit * bias, unit], threads)?
        else {
            return Ok(([f64::INFINITY, f64::NEG_INFINITY], Some(Mismatch::Machine)));
        };

        let terms = Vec::from_iter(terms.iter().map(|&(centre, beta)| (centre, unit * beta)));
        let coefficients = twins.coefficients(&terms, (own, rows), |k| dual.limits(k));
        let bound = dual.objective(&coefficients, |betas| {
            let (centres, betas) = nonzero(&rows.points, betas.iter().copied().enumerate());
            self.form(&centres, &betas, None, threads)
        })?;
        let objectives =
            [primal, *bound.as_ref().unwrap_or(&f64::NEG_INFINITY)].map(|value| value / (unit * unit));
        let mismatch = bound.err().map(|breach| match breach {
            Breach::Limit { point, coefficient, limits } => {
                Mismatch::Coefficient { row: own[point], value: coefficient, limits }
            }
            Breach::Sum { found, needed } => Mismatch::Sum { found, needed },
        });
        Ok((objectives, mismatch))
    }

    fn values(
        &self,
        centres: &Dataset,
        betas: &[f64],
        remainder: Option<&Sample>,
        points: &Dataset,
        threads: Threads,
    ) -> Vec<f64> {
        let (coefficients, remainder) =
            (&Sparse::row(betas.iter().copied()), remainder.map(|own| (0, own.clone())));
        Batch { kernel: &*self.kernel, centres, coefficients, remainders: remainder.as_slice() }
            .values(points, threads)
    }

    /// `‖w‖²`, which is `βᵀKβ` if it has no remainder.
    fn form(&self, centres: &Dataset, betas: &[f64], remainder: Option<&Sample>, threads: Threads) -> f64 {
        let of_remainder = remainder.map_or(0.0, |own| {
            own.dot(own) + dot(betas, &self.values(&centres.subset([]), &[], remainder, centres, threads))
        });
        dot(betas, &self.values(centres, betas, remainder, centres, threads)) + of_remainder
    }

    /// The least objective with `w`, `b` and the margin fixed, over the slacks and whatever else is left. `None` if the primal cannot
    /// have this bias.
    fn primal_objective(
        &self,
        rows: &Rows<Sample>,
        values: &[f64],
        norm_squared: f64,
        [bias, unit]: [f64; 2],
        threads: Threads,
    ) -> Result<Option<f64>> {
        // With no slack, the feasible point is (w, b) over the least score, as in training.
        let scale = match self.primal {
            Primal::HardMargin => {
                values.iter().zip(&rows.targets).map(|(f, y)| y * (f + bias)).fold(f64::INFINITY, f64::min)
            }
            _ => 1.0,
        };
        if scale <= 0.0 {
            return Ok(Some(f64::INFINITY));
        }
        let mut problem = Problem::new();
        let terms = Terms {
            values: values.to_expr(),
            norm_squared: (norm_squared / (scale * scale)).to_expr(),
            targets: &rows.targets,
            sample_weights: &rows.weights,
            cost: self.cost,
        };
        let readout = self.primal.state(&mut problem, &terms);
        let model = problem.checked()?;
        if readout.bias.is_data() && Expander::new(model).values(&readout.bias)?[0] != bias {
            return Ok(None);
        }
        // A built-in primal with one variable has only its bias.
        if model.columns() <= 1 && !matches!(self.primal, Primal::Own(_)) {
            return problem
                .objective_at(&Point::from_columns(&problem, vec![bias; model.columns()]))
                .map(Some);
        }
        problem.constrain("bias", constraint!(&readout.bias == bias));
        if !readout.unit.is_data() {
            problem.constrain("margin", constraint!(&readout.unit == unit));
        }
        match problem.solve_with(&Settings { threads, ..Settings::new().tolerance(TOLERANCES[0]) })? {
            Outcome::Infeasible(_) => Ok(Some(f64::INFINITY)),
            Outcome::Stopped(stopped) if stopped.best.least_tolerance() <= TOLERANCES[1] => {
                Ok(Some(stopped.best.objective()))
            }
            outcome => Ok(Some(outcome.optimal()?.objective())),
        }
    }
}

/// The points that have a coefficient, and those coefficients.
fn nonzero(points: &Dataset, terms: impl Iterator<Item = (usize, f64)>) -> (Dataset, Vec<f64>) {
    let (places, betas): (Vec<usize>, Vec<f64>) = terms.filter(|term| term.1 != 0.0).unzip();
    (points.subset(places), betas)
}
