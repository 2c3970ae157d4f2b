//! The dual function: the infimum of the Lagrangian over the variables.
//!
//! At fixed multipliers that is a problem with only the constraints that are kept. It falls into independent blocks,
//! each of which has a closed form, is the user's to minimise, or is solved like any other problem.

use rayon::prelude::*;

use super::Settings;
use super::budget::Allowance;
use super::infimum::{Infimum, Minimisation};
use crate::check::objective_unit;
use crate::duality::{Closed, Coefficients, Lagrangian, Part, Prepared, Split, cached};
use crate::error::{Error, Result};
use crate::linalg::Threads;
use crate::linalg::vector::compensated_sum;
use crate::model::{Multipliers, Point, Problem, Sense};
use crate::program::{conic_form, lower_objective};

/// With fewer blocks to solve than this, and fewer columns in them than the next, other threads are not woken.
const PARALLEL_PARTS: usize = 8;
const PARALLEL_COLUMNS: usize = 100;

/// The dual function at some multipliers. For a maximisation of `f` it is that of minimising `−f`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum DualValue {
    /// The infimum is finite. It is a lower bound on the minimum if nothing was `forgiven`, and otherwise on the minimum
    /// of a problem whose costs differ by the forgiven slopes: it can then be too high by each of those times the
    /// distance from the minimiser to a solution.
    #[non_exhaustive]
    Finite {
        /// The infimum.
        value: f64,
        /// Where it is attained, or approached to within the tolerance. The constraints' values there, from
        /// [`Problem::constraint_at`], are a supergradient of the dual function.
        minimizer: Point,
        /// A bound on the slopes that were taken for zero, each over the unit plus the size of its own terms.
        /// [`Lagrangian::dual_function`] has the rule.
        forgiven: f64,
    },
    /// The Lagrangian has no lower bound.
    #[non_exhaustive]
    MinusInfinity {
        /// A direction along which it falls, where one was found.
        direction: Option<Point>,
    },
    /// No point meets the constraints that are kept, within the domain of the Lagrangian.
    PlusInfinity,
}

impl DualValue {
    /// The value, which may be infinite.
    pub fn value(&self) -> f64 {
        match self {
            Self::Finite { value, .. } => *value,
            Self::MinusInfinity { .. } => f64::NEG_INFINITY,
            Self::PlusInfinity => f64::INFINITY,
        }
    }

    /// Where a finite value is attained.
    pub fn minimizer(&self) -> Option<&Point> {
        if let Self::Finite { minimizer, .. } = self { Some(minimizer) } else { None }
    }
}

impl Lagrangian {
    /// `L_D(λ, μ)`, the infimum of the Lagrangian over the variables, subject to the constraints that are kept.
    ///
    /// The first call splits the Lagrangian into independent blocks, for all later calls and for clones. Blocks with no
    /// closed form are solved, each on one thread of rayon's pool, so the number of threads does not change the result. A
    /// lone block is solved as [`Problem::solve`] would.
    ///
    /// # What is forgiven
    /// Computed multipliers cancel a slope only to rounding. With `t` for the [tolerance](Self::with_tolerance), `c` for the
    /// size of an unknown's linear cost and `m` for the summed sizes of what the multipliers add to that, a slope of up
    /// to `t·(c + m) + min(m, t·unit)` is taken for zero where it would make the value −∞. The unit is 1, or the largest
    /// coefficient of a linear or quadratic objective if that is smaller. So a cost that nothing cancels
    /// is not forgiven, however small, and a multiplier of 10⁻⁹ that should be 0 is.
    ///
    /// A block that is solved is also subject to the solver's tolerance, which is 10⁻¹⁰ or failing that 10⁻⁸, and is
    /// not reported. If its solve ends without a verdict, as when the infimum is not attained, each of its slopes may be
    /// forgiven up to `t·unit` more.
    ///
    /// # Errors
    /// If the multipliers are another problem's, or the minimisation ends without a verdict. A Lagrangian that is
    /// not convex is refused too, unless it is a quadratic with nothing kept: a local minimum would be no bound.
    #[track_caller]
    pub fn dual_function(&self, multipliers: &Multipliers) -> Result<DualValue> {
        Ok(self.forgiving(multipliers, &Allowance::default())?.0)
    }

    /// Whether the dual function needs no solve, as far as can be told before the multipliers are known.
    pub(super) fn is_closed(&self) -> Result<bool> {
        Ok(self.prepared()?.split.as_ref().is_some_and(|split| split.solved.is_empty()))
    }

    fn prepared(&self) -> Result<&Prepared> {
        cached(&self.prepared, || Prepared::new(self, unit_of(&self.problem)?))
    }

    /// The dual function, and each column whose slope was forgiven, with a bound on that slope.
    #[track_caller]
    pub(super) fn forgiving(
        &self,
        multipliers: &Multipliers,
        allowance: &Allowance,
    ) -> Result<(DualValue, Vec<(usize, f64)>)> {
        let prepared = self.prepared()?;
        let at = prepared.at(self, multipliers)?;
        let infimum = match prepared
            .split
            .as_ref()
            .map(|split| self.by_blocks(prepared, split, &at, multipliers, allowance))
        {
            // A block has lost the user's names, so the whole must say what is not convex.
            None | Some(Err(Error::Composition { .. } | Error::NotConvex { .. })) => {
                self.as_a_whole(&at, multipliers, allowance)?
            }
            Some(infimum) => infimum?,
        };
        let point = |columns: Vec<f64>| Point::from_columns(&self.problem, columns);
        Ok(match infimum {
            Infimum::Finite { value, .. } if !value.is_finite() => {
                return Err(Error::Overflow { what: "the dual function".into() });
            }
            Infimum::Finite { value, x, forgiven: slopes } => {
                let shares = slopes.iter().map(|&(j, slope)| slope / (at.unit + at.slopes[j].size));
                (
                    DualValue::Finite { value, minimizer: point(x), forgiven: shares.fold(0.0, f64::max) },
                    slopes,
                )
            }
            Infimum::Falling(direction) => {
                (DualValue::MinusInfinity { direction: direction.map(point) }, Vec::new())
            }
            Infimum::Empty => (DualValue::PlusInfinity, Vec::new()),
        })
    }

    fn by_blocks(
        &self,
        prepared: &Prepared,
        split: &Split,
        at: &Coefficients,
        multipliers: &Multipliers,
        allowance: &Allowance,
    ) -> Result<Infimum> {
        let (mut x, supplied) = self.supplied(split, at, multipliers)?;
        let (mut forgiven, mut failed, mut steps) = (Vec::new(), Vec::new(), Vec::new());
        let closed = prepared.closed(split, at).filter_map(|(j, closed)| {
            match closed {
                Closed::Attained { x: best, value, forgiven: slope } => {
                    x[j] = best;
                    forgiven.extend((slope > 0.0).then_some((j, slope)));
                    return Some(value);
                }
                Closed::Falling(step) => steps.push((j, step)),
                Closed::Unknown => failed.push(j),
            }
            None
        });
        let mut values = vec![at.constant, supplied, compensated_sum(closed)];

        let others = prepared.parts_for(split, &self.problem, &failed);
        let parts: Vec<&Part> = split.solved.iter().chain(&others).collect();
        let (mut falls, mut faults) = (!steps.is_empty(), Vec::new());
        for (part, infimum) in parts.iter().zip(solve_each(&parts, at, allowance)) {
            match infimum {
                Ok(Infimum::Finite { value, x: own, forgiven: slopes }) => {
                    values.push(value);
                    part.columns.iter().zip(own).for_each(|(&j, best)| x[j] = best);
                    forgiven.extend(slopes.into_iter().map(|(k, slope)| (part.columns[k], slope)));
                }
                Ok(Infimum::Falling(direction)) => {
                    falls = true;
                    steps.extend(part.columns.iter().copied().zip(direction.into_iter().flatten()));
                }
                Ok(Infimum::Empty) => return Ok(Infimum::Empty),
                Err(fault) => faults.push((part, fault)),
            }
        }
        // A mistake is told first. Beside a block that falls, one without a verdict needs only a point.
        faults.sort_by_key(|(_, fault)| matches!(fault, Error::NotOptimal { .. }));
        for (part, fault) in faults {
            if !(falls && matches!(fault, Error::NotOptimal { .. }) && has_a_point(part, at, allowance)?) {
                return Err(fault);
            }
        }
        if !falls {
            return Ok(Infimum::Finite { value: compensated_sum(values), x, forgiven });
        }
        x.fill(0.0);
        steps.iter().for_each(|&(j, step)| x[j] = step);
        Ok(Infimum::Falling(steps.iter().any(|step| step.1 != 0.0).then_some(x)))
    }

    /// The user's minimisers, with zero in the other columns, and the value of their terms.
    fn supplied(
        &self,
        split: &Split,
        at: &Coefficients,
        multipliers: &Multipliers,
    ) -> Result<(Vec<f64>, f64)> {
        let Some(part) = &split.supplied else { return Ok((vec![0.0; at.slopes.len()], 0.0)) };
        let mut point = Point::zero(&self.problem);
        for oracle in &self.oracles {
            let slope = at.slopes[oracle.columns(self.problem.model())?].iter().map(|slope| slope.value());
            point = oracle.answer(point, slope.collect(), multipliers)?;
        }
        let (x, stated) = (point.entries().to_vec(), part.stated(at));
        let own = Point::from_columns(&stated, part.columns.iter().map(|&j| x[j]).collect());
        match stated.objective_at(&own)? {
            value if value.is_finite() => Ok((x, value)),
            value => Err(Error::argument("the Lagrangian at a supplied minimiser", "finite", value)),
        }
    }

    fn as_a_whole(
        &self,
        at: &Coefficients,
        multipliers: &Multipliers,
        allowance: &Allowance,
    ) -> Result<Infimum> {
        let mut stated = self.problem.clone();
        self.kept.restrict(stated.edit(), true);
        stated.optimize(Sense::Minimize, self.terms(multipliers)?.iter().sum());
        self.oracles.iter().try_for_each(|oracle| oracle.fix(&mut stated, multipliers))?;
        let (conic, columns) = (conic_form(&stated)?, Vec::from_iter(0..at.slopes.len()));
        Minimisation { stated, conic, columns: &columns, at, may_be_flat: true, allowance }.run()
    }
}

pub(super) fn unit_of(problem: &Problem) -> Result<f64> {
    let model = problem.checked()?;
    Ok(match model.objective.traits().beyond_quadratic {
        true => 1.0,
        false => objective_unit(&lower_objective(model, &model.objective, Threads::All)?.unchecked()),
    })
}

fn solve_each(parts: &[&Part], at: &Coefficients, shared: &Allowance) -> Vec<Result<Infimum>> {
    let allowance = &if parts.len() > 1 { shared.on_one_thread() } else { shared.clone() };
    let solve = |part: &&Part| {
        let stated = part.stated(at);
        let conic = part.conic(&stated, at)?;
        Minimisation { stated, conic, columns: &part.columns, at, may_be_flat: !part.is_steady(), allowance }
            .run()
    };
    let columns: usize = parts.iter().map(|part| part.columns.len()).sum();
    let is_long = parts.len() >= PARALLEL_PARTS || (parts.len() > 1 && columns >= PARALLEL_COLUMNS);
    match shared.threads {
        Threads::All if is_long => parts.par_iter().map(solve).collect(),
        Threads::AtMost(count @ 2..) if is_long => {
            let runs = parts.par_chunks(parts.len().div_ceil(count));
            runs.flat_map_iter(|run| run.iter().map(solve)).collect()
        }
        _ => parts.iter().map(solve).collect(),
    }
}

/// Whether a point is found that meets a block's constraints, within the domain of its terms.
fn has_a_point(part: &Part, at: &Coefficients, allowance: &Allowance) -> Result<bool> {
    let stated = part.stated(at);
    let mut search = part.conic(&stated, at)?.unwrap_or(stated);
    search.minimize(0.0);
    Ok(search.solve_with(&allowance.settings(Settings::new().tolerance))?.optimal().is_ok())
}
