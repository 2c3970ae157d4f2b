//! The dual function: the infimum of the Lagrangian over the variables.
//!
//! At fixed multipliers that is a problem with only the constraints that are kept. It falls into independent blocks,
//! each of which has a closed form, is the user's to minimise, or is solved like any other problem.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::Lagrangian;
use super::coefficients::Coefficients;
use super::domain::Restricted;
use super::infimum::{Forgiven, Infimum, Inquiry, Minimisation, Minimum};
use super::once::cached;
use super::part::Part;
use super::separable::Closed;
use super::split::Split;
use super::structure::Structure;
use crate::check::objective_unit;
use crate::compile::{conic_form, lower_objective};
use crate::error::{Error, Result};
use crate::linalg::Threads;
use crate::linalg::vector::compensated_sum;
use crate::model::{Multipliers, Point, Problem, Sense};
use crate::solve::solve_directly;
use crate::solver::{Allowance, Settings};
use crate::status::Status;

/// With fewer blocks to solve than this, and fewer columns in them than the next, other threads are not woken.
const PARALLEL_PARTS: usize = 8;
const PARALLEL_COLUMNS: usize = 100;

/// The dual function at some multipliers. For a maximisation of `f` it is that of minimising `−f`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum DualValue {
    /// The infimum is finite, perhaps only once small reduced costs are `forgiven`.
    #[non_exhaustive]
    Finite {
        /// The infimum, less a charge for what was forgiven: a lower bound on the problem's minimum.
        value: f64,
        /// Where the infimum is attained, or approached to within the tolerance. The constraints' values there, from
        /// [`Problem::constraint_at`], are a supergradient of the dual function.
        minimizer: Point,
        /// A bound on the reduced costs that were taken for zero, each over the unit plus the size of its own terms.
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
    /// `L_D(λ, μ)`, the infimum of the Lagrangian over the domain of the problem, subject to the constraints that are kept.
    /// An atom's domain holds even where its weight in `L` is zero, unless a variable has [a minimiser](Self::with_minimizer).
    ///
    /// The first call splits the Lagrangian into independent blocks, for all later calls and for clones. Blocks with no
    /// closed form are solved, each on one thread of rayon's pool, so the number of threads does not change the result. A
    /// lone block is solved as [`Problem::solve`] would.
    ///
    /// # What is forgiven
    /// Computed multipliers cancel a reduced cost only to rounding. With `t` for the [tolerance](Self::with_tolerance),
    /// `c` for the size of a scalar variable's linear cost and `m` for the summed sizes of what the multipliers add to
    /// that, a reduced cost of up to `t·(c + m) + min(m, t·unit)` is taken for zero where it would make the value −∞. The
    /// unit is 1, or the largest coefficient of a linear or quadratic objective if that is smaller. So a cost that
    /// nothing cancels is not forgiven, however small, and a multiplier of 10⁻⁹ that should be 0 is.
    ///
    /// If a block's solve ends without a verdict, as when the infimum is not attained, each of its reduced costs may be
    /// forgiven up to `t·unit` more.
    ///
    /// # Why the value is still a bound
    /// Each forgiven reduced cost is charged for: the value is lowered by that reduced cost times the distance from the
    /// minimiser to a solution of the problem. The variables' bounds give the distance if they make the charge less than 10⁻⁹ of
    /// the value. Otherwise the problem is solved, once for all calls and clones, unless a variable has a minimiser of your own.
    ///
    /// If neither gives a distance, nothing is forgiven: a reduced cost gives −∞, and an infimum that is not attained is
    /// bounded by minimising the objective and each constraint's term separately. A block that is solved counts with its dual
    /// objective. The bound is as accurate as these solves, whose tolerance is 10⁻⁸ or less.
    ///
    /// # Errors
    /// If the multipliers are another problem's, or the minimisation overflows or ends without a verdict. A Lagrangian
    /// that is not convex is refused too, unless it is a quadratic with nothing kept: a local minimum would be no bound.
    #[track_caller]
    pub fn dual_function(&self, multipliers: &Multipliers) -> Result<DualValue> {
        Ok(self.bound(multipliers, &Allowance::default())?.0)
    }

    /// Whether the dual function needs no solve, as far as can be told before the multipliers are known.
    pub(crate) fn is_closed(&self) -> Result<bool> {
        Ok(self.prepared()?.1.as_ref().is_some_and(|split| split.solved.is_empty()))
    }

    fn prepared(&self) -> Result<&(Structure, Option<Split>)> {
        cached(&self.prepared.blocks, || {
            let structure = Structure::new(self, unit_of(&self.problem)?)?;
            Split::new(self, &structure).map(|split| (structure, split))
        })
    }

    /// The dual function, and the reduced costs that were forgiven.
    #[track_caller]
    pub(crate) fn bound(
        &self,
        multipliers: &Multipliers,
        allowance: &Allowance,
    ) -> Result<(DualValue, Vec<Forgiven>)> {
        let structure = &self.prepared()?.0;
        let at = structure.at(self, multipliers)?;
        let may_leave_domain = structure.may_drop_a_domain(&at);
        let found = self.charged(at, multipliers, allowance);
        if !may_leave_domain {
            return found;
        }
        let minimizer = found.as_ref().ok().and_then(|found| found.0.minimizer());
        match self.restricted()? {
            // If this fails, the infimum over the larger set is still a bound.
            Some(restricted) if !minimizer.is_some_and(|point| restricted.contains(point)) => {
                self.bound_within(restricted, multipliers, allowance).or(found)
            }
            _ => found,
        }
    }

    fn bound_within(
        &self,
        restricted: &Restricted,
        multipliers: &Multipliers,
        allowance: &Allowance,
    ) -> Result<(DualValue, Vec<Forgiven>)> {
        let inner = Self { tolerance: self.tolerance, ..restricted.lagrangian.clone() };
        let multipliers = &multipliers.widened(&inner.problem);
        let at = inner.prepared()?.0.at(&inner, multipliers)?;
        let (mut bound, forgiven) = inner.charged(at, multipliers, allowance)?;
        if let DualValue::Finite { minimizer: point, .. }
        | DualValue::MinusInfinity { direction: Some(point) } = &mut bound
        {
            *point = Point::from_columns(&self.problem, point.columns().to_vec());
        }
        Ok((bound, forgiven))
    }

    /// The infimum of the terms that have a weight, less the charge for what was forgiven.
    #[track_caller]
    fn charged(
        &self,
        at: Coefficients,
        multipliers: &Multipliers,
        allowance: &Allowance,
    ) -> Result<(DualValue, Vec<Forgiven>)> {
        let mut infimum = self.infimum(&at, multipliers, Inquiry::Full, allowance)?;
        let Infimum::Finite(minimum) = &mut infimum else {
            return Ok((self.dual_value(infimum, &at)?, Vec::new()));
        };
        let (forgiven, charge) = (minimum.forgiven.clone(), self.charge(minimum, &at, allowance)?);
        let unsettled: Option<Vec<Status>> = minimum.chargeable(&at).map(|cost| cost.unsettled).collect();
        minimum.value = match unsettled.as_deref() {
            _ if charge.is_finite() => minimum.value - minimum.gap - charge,
            Some(&[status, ..]) => self
                .termwise_bound(multipliers, allowance)?
                .ok_or(Error::NotOptimal { status, caveat: None })?,
            _ => return Ok((DualValue::MinusInfinity { direction: None }, Vec::new())),
        };
        Ok((self.dual_value(infimum, &at)?, forgiven))
    }

    /// The Lagrangian at its minimiser, and apart from it the charge that makes it a bound: the steps of an ascent need values
    /// that agree with their supergradients.
    #[track_caller]
    pub(crate) fn uncharged(
        &self,
        multipliers: &Multipliers,
        inquiry: Inquiry,
        allowance: &Allowance,
    ) -> Result<(DualValue, f64)> {
        let at = self.prepared()?.0.at(self, multipliers)?;
        let infimum = self.infimum(&at, multipliers, inquiry, allowance)?;
        let charge = match &infimum {
            Infimum::Finite(minimum) => self.charge(minimum, &at, allowance)?,
            _ => 0.0,
        };
        Ok((self.dual_value(infimum, &at)?, charge))
    }

    #[track_caller]
    fn infimum(
        &self,
        at: &Coefficients,
        multipliers: &Multipliers,
        inquiry: Inquiry,
        allowance: &Allowance,
    ) -> Result<Infimum> {
        let (structure, split) = self.prepared()?;
        match split
            .as_ref()
            .map(|split| self.by_blocks(structure, split, at, multipliers, inquiry, allowance))
        {
            // A block has lost the user's names, so the whole must say what is not convex.
            None | Some(Err(Error::Composition { .. } | Error::NotConvex { .. })) => {
                self.as_a_whole(at, multipliers, inquiry, allowance)
            }
            Some(infimum) => infimum,
        }
    }

    fn dual_value(&self, infimum: Infimum, at: &Coefficients) -> Result<DualValue> {
        let point = |columns: Vec<f64>| Point::from_columns(&self.problem, columns);
        Ok(match infimum {
            Infimum::Finite(Minimum { value, .. }) if !value.is_finite() => {
                return Err(overflow());
            }
            Infimum::Finite(Minimum { value, x, forgiven, .. }) => {
                let shares =
                    forgiven.iter().map(|cost| cost.size() / (at.unit + at.reduced_costs[cost.column].size));
                DualValue::Finite { value, minimizer: point(x), forgiven: shares.fold(0.0, f64::max) }
            }
            Infimum::Unbounded(direction) => DualValue::MinusInfinity { direction: direction.map(point) },
            Infimum::Empty => DualValue::PlusInfinity,
        })
    }

    fn by_blocks(
        &self,
        structure: &Structure,
        split: &Split,
        at: &Coefficients,
        multipliers: &Multipliers,
        inquiry: Inquiry,
        allowance: &Allowance,
    ) -> Result<Infimum> {
        let ((mut x, supplied), mut overflows) = (self.supplied(split, at, multipliers)?, false);
        let (mut forgiven, mut failed, mut steps) = (Vec::new(), Vec::new(), Vec::new());
        let closed = split.closed_forms(structure, at).filter_map(|(j, closed)| {
            match closed {
                Closed::Attained { x: best, value, forgiven: cost } => {
                    x[j] = best;
                    forgiven.extend((cost != 0.0).then(|| Forgiven::reduced_cost(j, cost)));
                    return Some(value);
                }
                Closed::Unbounded(step) => steps.push((j, step)),
                Closed::Overflow => overflows = true,
                Closed::Unknown => failed.push(j),
            }
            None
        });
        let mut values = vec![at.constant, supplied, compensated_sum(closed)];
        if overflows && steps.is_empty() {
            return Err(overflow());
        } else if inquiry == Inquiry::Trial && !steps.is_empty() {
            return Ok(Infimum::Unbounded(None));
        }

        let others = split.parts_for(&self.problem, structure, &failed);
        let parts: Vec<&Part> = split.solved.iter().chain(&others).collect();
        let (mut is_unbounded, mut faults, mut gap) = (!steps.is_empty(), Vec::new(), 0.0);
        for (part, infimum) in parts.iter().zip(solve_each(&parts, at, inquiry, allowance)) {
            match infimum {
                Ok(Infimum::Finite(own)) => {
                    values.push(own.value);
                    gap += own.gap;
                    part.columns.iter().zip(own.x).for_each(|(&j, best)| x[j] = best);
                    let placed = |cost: Forgiven| Forgiven { column: part.columns[cost.column], ..cost };
                    forgiven.extend(own.forgiven.into_iter().map(placed));
                }
                Ok(Infimum::Unbounded(direction)) => {
                    is_unbounded = true;
                    steps.extend(part.columns.iter().copied().zip(direction.into_iter().flatten()));
                }
                Ok(Infimum::Empty) => return Ok(Infimum::Empty),
                Err(fault) => faults.push((part, fault)),
            }
        }
        // A mistake is reported first. Beside an unbounded block, one without a verdict need only be feasible.
        faults.sort_by_key(|(_, fault)| matches!(fault, Error::NotOptimal { .. }));
        for (part, fault) in faults {
            if !(is_unbounded
                && matches!(fault, Error::NotOptimal { .. })
                && is_feasible(part, at, allowance)?)
            {
                return Err(fault);
            }
        }
        if !is_unbounded {
            return Ok(Infimum::Finite(Minimum { value: compensated_sum(values), gap, x, forgiven }));
        }
        x.fill(0.0);
        steps.iter().for_each(|&(j, step)| x[j] = step);
        Ok(Infimum::Unbounded(steps.iter().any(|step| step.1 != 0.0).then_some(x)))
    }

    /// The user's minimisers, with zero in the other columns, and the value of their terms.
    fn supplied(
        &self,
        split: &Split,
        at: &Coefficients,
        multipliers: &Multipliers,
    ) -> Result<(Vec<f64>, f64)> {
        let Some(part) = &split.supplied else { return Ok((vec![0.0; at.reduced_costs.len()], 0.0)) };
        let mut point = Point::zero(&self.problem);
        for oracle in &self.oracles {
            let costs =
                at.reduced_costs[oracle.columns(self.problem.model())?].iter().map(|cost| cost.value());
            point = oracle.answer(point, costs.collect(), multipliers)?;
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
        inquiry: Inquiry,
        allowance: &Allowance,
    ) -> Result<Infimum> {
        let mut stated = self.problem.clone();
        self.kept.restrict(stated.edit(), true);
        stated.optimize(Sense::Minimize, self.terms(multipliers)?.iter().sum());
        self.oracles.iter().try_for_each(|oracle| oracle.fix(&mut stated, multipliers))?;
        let (conic, columns) = (conic_form(&stated)?, Vec::from_iter(0..at.reduced_costs.len()));
        Minimisation { stated, conic, columns: &columns, at, may_be_flat: true, inquiry, allowance }.run()
    }
}

/// What stands for 1 beside the objective, in relative tolerances.
pub(crate) fn unit_of(problem: &Problem) -> Result<f64> {
    let model = problem.checked()?;
    Ok(match model.objective.traits().beyond_quadratic {
        true => 1.0,
        false => objective_unit(&lower_objective(model, &model.objective, Threads::All)?.unchecked()),
    })
}

fn overflow() -> Error {
    Error::Overflow { what: "the dual function".into() }
}

/// In a trial the list ends at the first part without a minimum, whichever thread meets one first.
fn solve_each(
    parts: &[&Part],
    at: &Coefficients,
    inquiry: Inquiry,
    shared: &Allowance,
) -> Vec<Result<Infimum>> {
    let allowance = &if parts.len() > 1 { shared.on_one_thread() } else { shared.clone() };
    let minimise = |part: &Part| {
        let stated = part.stated(at);
        let conic = part.conic(&stated, at)?;
        Minimisation {
            stated,
            conic,
            columns: &part.columns,
            at,
            may_be_flat: !part.has_fixed_curvature(),
            inquiry,
            allowance,
        }
        .run()
    };
    let wanted = AtomicUsize::new(parts.len());
    let solve = |k: usize| {
        let infimum = (k < wanted.load(Ordering::Relaxed)).then(|| minimise(parts[k]))?;
        if inquiry == Inquiry::Trial && !matches!(infimum, Ok(Infimum::Finite(_))) {
            wanted.fetch_min(k + 1, Ordering::Relaxed);
        }
        Some(infimum)
    };
    let columns: usize = parts.iter().map(|part| part.columns.len()).sum();
    let is_long = parts.len() >= PARALLEL_PARTS || (parts.len() > 1 && columns >= PARALLEL_COLUMNS);
    let all = 0..parts.len();
    let mut found: Vec<_> = match shared.threads {
        Threads::All if is_long => all.into_par_iter().filter_map(solve).collect(),
        Threads::AtMost(count @ 2..) if is_long => {
            let runs = all.into_par_iter().chunks(parts.len().div_ceil(count));
            runs.flat_map_iter(|run| run.into_iter().filter_map(solve)).collect()
        }
        _ => all.filter_map(solve).collect(),
    };
    found.truncate(wanted.into_inner());
    found
}

/// Whether a point is found that meets a block's constraints, within the domain of its terms.
fn is_feasible(part: &Part, at: &Coefficients, allowance: &Allowance) -> Result<bool> {
    let stated = part.stated(at);
    let mut search = part.conic(&stated, at)?.unwrap_or(stated);
    search.minimize(0.0);
    Ok(solve_directly(&search, &allowance.settings(Settings::new().tolerance))?.optimal().is_ok())
}
