//! The dual of a [`RowwiseProgram`], derived once on two rows, and then solved and checked on any rows.
//!
//! Each row has one variable in the dual. A row of weight 2 is two rows at one point, so a weight scales that variable's interval.

use std::ops::ControlFlow::{self, Break, Continue};

use super::kernel_route::Derived;
use super::pace::{LEAST_SCALE, MOST_DOUBT, SINGLE_TOLERANCE, stricter};
use crate::check::{Row, RowwiseProgram, SHARED};
use crate::error::Result;
use crate::kernel::Gram;
use crate::linalg::lanes::Real;
use crate::linalg::vector::{larger, norm_inf};
use crate::linalg::{Alarm, Threads};
use crate::method::{
    Chunking, DENSE_PADDING, DenseSmo, DenseVariable, Reading, WorkingSet, add_dense_product, meet_sums,
};
use crate::model::{Affine, Expander, Expr, Problem};
use crate::program::{GROUPS, KernelQp, Kind, SeparableCost};
use crate::solver::Settings;

/// A dual that takes more steps than this for each variable is badly conditioned, and better left to other methods.
const MOST_STEPS: usize = 50;

/// The working set gives up after aiming lower so many times.
const MOST_CHECKS: usize = 8;

/// The shares of the tolerance that the slopes are taken to in turn, until an answer is accepted.
const STRICTNESS: [f64; 6] = [1.0, 0.3, 0.1, 0.01, 1e-3, 5e-5];

pub(crate) struct RowwiseDual {
    stated: RowwiseProgram,
    /// On one row of each kind.
    qp: KernelQp,
    /// A coefficient of `w` over its variable, and the shared variables for a level of 1 in each group.
    factor: f64,
    shared: [[f64; SHARED]; GROUPS],
    /// The expressions that the caller reads, each as a constant and the factors of the shared variables.
    outputs: [(f64, [f64; SHARED]); 2],
}

/// What a point that has passed the check gives.
#[derive(Clone, Copy)]
pub(crate) struct Checked {
    pub(crate) outputs: [f64; 2],
    /// The primal's and the dual's.
    pub(crate) objectives: [f64; 2],
    pub(crate) steps: usize,
}

/// Whether such a point is good enough for the caller.
type Accepts<'a> = &'a dyn Fn(&Checked) -> bool;

/// `β` and `Kβ` at the last point that was checked.
#[derive(Default)]
pub(crate) struct Expanded {
    pub(crate) coefficients: Vec<f64>,
    pub(crate) values: Vec<f64>,
}

/// The storage of a solve.
#[derive(Default)]
pub(crate) struct Workspace {
    method: DenseSmo<f64>,
    pub(crate) point: Expanded,
}

/// A method on some rows, in the units of the [`DenseVariable`]s.
trait Run {
    /// Tells whether it got the violation down to this.
    fn reach(&mut self, violation: f64) -> Result<bool>;

    /// Writes its point, times a factor.
    fn write(&self, factor: f64, point: &mut Expanded);

    /// With the number of its steps.
    fn levels(&self) -> ([f64; GROUPS], usize);

    /// If the values that it writes are running sums, it finds them afresh, and gives the violation that they show.
    fn refresh(&mut self) -> Result<Option<f64>> {
        Ok(None)
    }
}

/// With the whole Gram matrix, and the distance between its rows.
struct DenseRun<'a> {
    method: &'a mut DenseSmo<f64>,
    matrix: (&'a [f64], usize),
}

impl Run for DenseRun<'_> {
    fn reach(&mut self, violation: f64) -> Result<bool> {
        Ok(self.method.run(self.matrix, violation, MOST_STEPS * self.method.variables.len()))
    }

    fn write(&self, factor: f64, Expanded { coefficients, values }: &mut Expanded) {
        let Self { method, matrix: (matrix, stride) } = self;
        coefficients.clear();
        coefficients.extend(method.variables.iter().map(|variable| factor * variable.u));
        values.clear();
        values.resize(*stride, 0.0);
        if coefficients.iter().any(|&beta| beta != 0.0) {
            add_dense_product(values, matrix, coefficients);
        }
    }

    fn levels(&self) -> ([f64; GROUPS], usize) {
        (self.method.levels(), self.method.steps)
    }
}

impl<T: Real> Run for Chunking<'_, T> {
    fn reach(&mut self, violation: f64) -> Result<bool> {
        self.run(violation, MOST_STEPS)
    }

    fn write(&self, factor: f64, point: &mut Expanded) {
        (point.coefficients, point.values) = self.point(factor);
    }

    fn levels(&self) -> ([f64; GROUPS], usize) {
        (self.levels, self.steps())
    }

    fn refresh(&mut self) -> Result<Option<f64>> {
        self.recompute().map(|()| Some(self.violation))
    }
}

impl RowwiseDual {
    /// From the problem on one row of each kind; `None` unless it has that form, and the `outputs` only its shared variables.
    pub(crate) fn new(problem: &Problem, outputs: [&Expr; 2]) -> Result<Option<Self>> {
        let Some(Derived { stated: Some(program), qp, recovery, .. }) =
            Derived::new(problem, Threads::AtMost(1))?
        else {
            return Ok(None);
        };
        let suits = |(point, j, _): (usize, usize, f64)| {
            let cost = &qp.costs[j];
            let is_linear = cost.square == 0.0 && cost.kink == 0.0 && !cost.has_entropy();
            is_linear && point == j && qp.offsets[j] == 0.0 && usize::from(qp.groups[j]) < GROUPS
        };
        let suits = qp.costs.len() == 2 && qp.is_plain() && qp.map.entries().all(suits);
        let Some(stated) = RowwiseProgram::new(&program).filter(|_| suits) else { return Ok(None) };
        // The way back is linear, so a few points show it.
        let back = |u: f64, levels| {
            recovery.cross(&program.qp, &qp.candidate(&[u, 0.0], levels, [0.0; 2].into_iter()), Kind::Point).x
        };
        let of_shared =
            |of: &dyn Fn(usize) -> f64| std::array::from_fn(|k| stated.shared.get(k).map_or(0.0, |&j| of(j)));
        let shared = [[1.0, 0.0], [0.0, 1.0]].map(|levels| back(0.0, levels)).map(|x| of_shared(&|j| x[j]));
        let (factor, mut expander) =
            (back(1.0, [0.0; GROUPS])[program.features[0].columns.start], Expander::new(problem.model()));
        let forms = [expander.affine(outputs[0])?, expander.affine(outputs[1])?];
        let is_shared =
            forms.iter().flat_map(|form| form.forms.column(0)).all(|entry| stated.shared.contains(&entry.0));
        let outputs = forms.map(|Affine { forms, offsets }| (offsets[0], of_shared(&|j| forms.get(j, 0))));
        Ok(is_shared.then_some(Self { stated, qp, factor, shared, outputs }))
    }

    /// At these levels, in the units of the [`DenseVariable`]s, after so many steps. No kernel value is larger than `largest`.
    fn checked(
        &self,
        (rows, largest): (&[Row], f64),
        (levels, steps): ([f64; GROUPS], usize),
        point: &Expanded,
    ) -> Option<Checked> {
        let shared = |k: usize| (0..GROUPS).map(|group| levels[group] * self.shared[group][k]).sum::<f64>();
        let z = std::array::from_fn(|k| self.qp.weight * shared(k));
        let objectives = self.stated.bounds(rows, (&point.coefficients, &point.values), z, largest)?;
        let outputs = self
            .outputs
            .map(|(constant, factors)| constant + (0..SHARED).map(|k| factors[k] * z[k]).sum::<f64>());
        Some(Checked { outputs, objectives, steps })
    }

    /// One variable for each row, and whether they meet their sums. `start` is empty, or has coefficients to start near.
    fn set_variables(&self, rows: &[Row], start: &[f64], variables: &mut Vec<DenseVariable>) -> bool {
        let (qp, per_weight, per_factor) = (&self.qp, self.qp.weight.recip(), self.factor.recip());
        variables.clear();
        variables.extend(rows.iter().enumerate().map(|(j, &Row { kind, weight })| {
            let SeparableCost { lower, upper, linear, .. } = qp.weighted_cost(kind, weight);
            let u = start.get(j).map_or(0.0, |beta| beta * per_factor).max(lower).min(upper);
            DenseVariable { u, lower, upper, linear: linear * per_weight, group: qp.groups[kind].into() }
        }));
        meet_sums(variables, qp.weighted_totals(rows.iter().map(|row| row.weight).sum()))
    }

    /// Runs ever more accurately, until a point is accepted.
    fn until_accepted(
        &self,
        rows: (&[Row], f64),
        (run, point): (&mut impl Run, &mut Expanded),
        tolerance: f64,
        accepts: Accepts<'_>,
    ) -> Result<Option<Checked>> {
        let costs = self.qp.costs[0].linear.abs().max(self.qp.costs[1].linear.abs());
        let size = |point: &Expanded| self.qp.weight / self.factor.abs() * norm_inf(&point.values);
        let allowed = |scale: f64| tolerance * scale.min(1.0) / self.qp.weight;
        let mut scale = costs;
        if costs == 0.0 {
            run.write(self.factor, point);
            scale = size(point);
        }
        for strictness in STRICTNESS {
            let target = strictness * allowed(scale);
            if !run.reach(target)? {
                break;
            }
            run.write(self.factor, point);
            if costs < 1.0 {
                scale = size(point).max(costs).max(LEAST_SCALE * scale);
            }
            let Some(found) = self.checked(rows, run.levels(), point) else { break };
            if target > allowed(scale) || !accepts(&found) {
                continue;
            }
            let Some(violation) = run.refresh()? else { return Ok(Some(found)) };
            run.write(self.factor, point);
            let found = self.checked(rows, run.levels(), point).filter(accepts);
            if violation <= allowed(scale) && found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }

    /// Solves with this semidefinite Gram matrix, whose rows are padded to a multiple of [`DENSE_PADDING`].
    pub(crate) fn solve_dense(
        &self,
        (rows, matrix): (&[Row], &[f64]),
        start: &[f64],
        tolerance: f64,
        Workspace { method, point }: &mut Workspace,
        accepts: Accepts<'_>,
    ) -> Option<Checked> {
        self.set_variables(rows, start, &mut method.variables).then_some(())?;
        let stride = rows.len().next_multiple_of(DENSE_PADDING);
        let largest = (0..rows.len()).fold(0.0, |most, j| larger(most, matrix[j * (stride + 1)].abs()));
        let (mut run, per_factor) = (DenseRun { method, matrix: (matrix, stride) }, self.factor.recip());
        run.write(self.factor, point);
        run.method.steps = 0;
        run.method.begin(run.matrix, |j, _| per_factor * point.values[j]);
        self.until_accepted((rows, largest), (&mut run, point), tolerance, accepts).ok()?
    }

    /// The same with kernel values that are computed as they are needed, in single precision while that will do. Chunking goes
    /// first, and the working set goes on from where that gives up. It also returns the coefficients.
    pub(crate) fn solve(
        &self,
        (rows, gram): (&[Row], &Gram),
        start: &[f64],
        settings: &Settings,
        accepts: Accepts<'_>,
    ) -> Result<Option<(Checked, Vec<f64>)>> {
        let mut variables = Vec::new();
        if !self.set_variables(rows, start, &mut variables) {
            return Ok(None);
        }
        let (rows, may_be_single) =
            ((rows, norm_inf(gram.diagonal()?)), settings.tolerance >= SINGLE_TOLERANCE);
        let point = Expanded {
            coefficients: variables.iter().map(|own| self.factor * own.u).collect(),
            values: Vec::new(),
        };
        let mut job =
            Job { dual: self, rows, gram, settings, alarm: settings.alarm(), accepts, point, steps: 0 };
        let mut end = Continue(());
        if may_be_single {
            end = job.by_chunking::<f32>(&variables)?;
        }
        if end.is_continue() {
            end = job.by_chunking::<f64>(&variables)?;
        }
        // Explicit features have better ways than the working set.
        if !matches!(end, Break(Some(_))) && gram.extent().is_none() {
            let qp = self.qp.repeated(gram.clone(), rows.0.iter().map(|row| (row.kind, row.weight)));
            end = if may_be_single { job.by_working_set::<f32>(&qp)? } else { Continue(()) };
            if end.is_continue() {
                end = job.by_working_set::<f64>(&qp)?;
            }
        }
        Ok(end.break_value().flatten().map(|found| (found, job.point.coefficients)))
    }
}

/// A solve on some rows. Each way of it says to continue if its precision does not suit.
struct Job<'a> {
    dual: &'a RowwiseDual,
    /// With the largest kernel value.
    rows: (&'a [Row], f64),
    gram: &'a Gram,
    settings: &'a Settings,
    alarm: Alarm,
    accepts: Accepts<'a>,
    /// Where it is to go on from.
    point: Expanded,
    steps: usize,
}

impl Job<'_> {
    fn by_chunking<T: Real>(&mut self, variables: &[DenseVariable]) -> Result<ControlFlow<Option<Checked>>> {
        let &Settings { tolerance, kernel_memory, threads, .. } = self.settings;
        let Some(mut run) =
            Chunking::<T>::new(self.gram, variables, (kernel_memory, threads), self.alarm.clone())?
        else {
            return Ok(Continue(()));
        };
        let found =
            self.dual.until_accepted(self.rows, (&mut run, &mut self.point), tolerance, self.accepts)?;
        if found.is_none() {
            run.write(self.dual.factor, &mut self.point);
            self.steps = run.steps();
        }
        Ok(Break(found))
    }

    fn by_working_set<T: Real>(&mut self, qp: &KernelQp) -> Result<ControlFlow<Option<Checked>>> {
        let (factor, &Settings { tolerance, kernel_memory, threads, .. }) = (self.dual.factor, self.settings);
        let reached = Vec::from_iter(self.point.coefficients.iter().map(|beta| beta / factor));
        let Some(u) = WorkingSet::<T>::start(qp, Some(&reached)) else { return Ok(Break(None)) };
        let Some(mut method) = WorkingSet::<T>::new(qp, &u, kernel_memory, threads)? else {
            return Ok(Continue(()));
        };
        if !method.begin(&self.alarm)? {
            return Ok(Break(None));
        }
        let (least_scale, mut strictness, mut checks) = (LEAST_SCALE * method.scale(), 1.0, 0);
        let most_steps = self.steps + MOST_STEPS * u.len();
        while checks < MOST_CHECKS {
            let allowed = tolerance * method.scale().max(least_scale).min(1.0);
            if method.needs_double_precision(allowed) {
                break;
            } else if method.violation() > strictness * allowed {
                let steps = method.round(0.9 * strictness * allowed, most_steps - self.steps)?.steps;
                if steps == 0 || self.alarm.has_rung() {
                    return Ok(Break(None));
                }
                self.steps += steps;
                continue;
            } else if !method.is_awake() {
                method.wake()?;
                continue;
            }
            let mut gap = method.relative_gap();
            if gap <= tolerance {
                let Reading { levels, gram, rounding, .. } = method.read(Some(tolerance))?;
                if qp.weight * gram.doubt() > MOST_DOUBT * allowed {
                    break;
                }
                let Expanded { coefficients, values } = &mut self.point;
                *coefficients = method.variables().iter().map(|u| factor * u).collect();
                *values = gram.aligned_with(coefficients).times(coefficients)?;
                let levels = levels.map(|level| level / qp.weight);
                let Some(mut found) = self.dual.checked(self.rows, (levels, self.steps), &self.point) else {
                    return Ok(Break(None));
                };
                let [primal, dual] = [found.objectives[0] + rounding, found.objectives[1] - rounding];
                found.objectives = [primal, dual];
                if method.violation() <= allowed && (self.accepts)(&found) {
                    return Ok(Break(Some(found)));
                }
                gap = tolerance.max((primal - dual) / primal.abs());
            }
            (strictness, checks) = (stricter(method.violation(), gap, tolerance) / allowed, checks + 1);
        }
        self.point.coefficients = method.variables().iter().map(|u| factor * u).collect();
        Ok(Continue(()))
    }
}
