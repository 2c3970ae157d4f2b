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
use crate::method::{DENSE_PADDING, DenseSmo, DenseVariable, Reading, WorkingSet, add_dense_product};
use crate::model::{Affine, Expander, Expr, Problem};
use crate::program::{GROUPS, KernelQp, Kind, SeparableCost};
use crate::solver::Settings;

/// A dual that takes more steps than this for each variable is badly conditioned, and better left to other methods.
const MOST_STEPS: usize = 50;

/// The working set gives up after aiming lower so many times.
const MOST_CHECKS: usize = 8;

/// The shares of the tolerance that the slopes of a small dual are taken to in turn, until an answer is accepted.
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

/// The storage of a solve, with the last point that was checked.
#[derive(Default)]
pub(crate) struct Workspace {
    method: DenseSmo,
    /// `β` and `Kβ`.
    pub(crate) coefficients: Vec<f64>,
    pub(crate) values: Vec<f64>,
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

    /// The point with the coefficients and values of the workspace, and these levels.
    fn checked(
        &self,
        rows: &[Row],
        space: &Workspace,
        levels: [f64; GROUPS],
        (largest, steps): (f64, usize),
    ) -> Option<Checked> {
        let z = std::array::from_fn(|k| (0..GROUPS).map(|group| levels[group] * self.shared[group][k]).sum());
        let objectives = self.stated.bounds(rows, (&space.coefficients, &space.values), z, largest)?;
        let outputs = self
            .outputs
            .map(|(constant, factors)| constant + (0..SHARED).map(|k| factors[k] * z[k]).sum::<f64>());
        Some(Checked { outputs, objectives, steps })
    }

    /// Solves with this semidefinite Gram matrix, ever more accurately, until a point is accepted. Its rows are padded to a multiple
    /// of [`DENSE_PADDING`]. `start` is empty, or has coefficients to start near.
    pub(crate) fn solve_dense(
        &self,
        (rows, matrix): (&[Row], &[f64]),
        start: &[f64],
        tolerance: f64,
        space: &mut Workspace,
        accepts: Accepts<'_>,
    ) -> Option<Checked> {
        let (qp, stride) = (&self.qp, rows.len().next_multiple_of(DENSE_PADDING));
        let (per_weight, per_factor) = (qp.weight.recip(), self.factor.recip());
        let variable = |(j, &Row { kind, weight }): (usize, &Row)| {
            let SeparableCost { lower, upper, linear, .. } = qp.weighted_cost(kind, weight);
            let variable =
                DenseVariable { lower, upper, linear: linear * per_weight, group: qp.groups[kind].into() };
            (variable, start.get(j).map_or(0.0, |beta| beta * per_factor))
        };
        let totals = qp.weighted_totals(rows.iter().map(|row| row.weight).sum());
        space.method.begin(matrix, rows.iter().enumerate().map(variable), totals).then_some(())?;
        let largest = (0..rows.len()).fold(0.0, |most, j| larger(most, matrix[j * (stride + 1)].abs()));
        let costs = qp.costs[0].linear.abs().max(qp.costs[1].linear.abs());
        let multiply = |Workspace { method, coefficients, values }: &mut Workspace| {
            coefficients.clear();
            coefficients.extend(method.u.iter().map(|u| self.factor * u));
            values.clear();
            values.resize(stride, 0.0);
            add_dense_product(values, matrix, coefficients);
        };
        let size = |space: &Workspace| qp.weight * per_factor.abs() * norm_inf(&space.values);
        let mut scale = if costs > 0.0 {
            costs
        } else {
            multiply(space);
            size(space)
        };
        for strictness in STRICTNESS {
            let allowed = tolerance * scale.min(1.0);
            space
                .method
                .run(matrix, strictness * allowed * per_weight, MOST_STEPS * rows.len())
                .then_some(())?;
            multiply(space);
            if costs < 1.0 {
                scale = size(space).max(costs).max(LEAST_SCALE * scale);
            }
            let levels = space.method.levels().map(|level| qp.weight * level);
            let found = self.checked(rows, space, levels, (largest, space.method.steps))?;
            if strictness * allowed <= tolerance * scale.min(1.0) && accepts(&found) {
                return Some(found);
            }
        }
        None
    }

    /// The same by the working set, which computes kernel values as it needs them, in single precision while that will do.
    pub(crate) fn solve(
        &self,
        (rows, gram): (&[Row], Gram),
        start: &[f64],
        settings: &Settings,
        space: &mut Workspace,
        accepts: Accepts<'_>,
    ) -> Result<Option<Checked>> {
        let qp = self.qp.repeated(gram, rows.iter().map(|row| (row.kind, row.weight)));
        let start = Vec::from_iter(start.iter().map(|beta| beta / self.factor));
        let Some(u) = WorkingSet::<f64>::start(&qp, (!start.is_empty()).then_some(&start)) else {
            return Ok(None);
        };
        let mut run =
            Run { dual: self, rows, qp: &qp, settings, alarm: settings.alarm(), space, accepts, u, steps: 0 };
        if settings.tolerance >= SINGLE_TOLERANCE
            && let Break(found) = run.in_precision::<f32>()?
        {
            return Ok(found);
        }
        Ok(run.in_precision::<f64>()?.break_value().flatten())
    }
}

/// The working set's run on some rows.
struct Run<'a> {
    dual: &'a RowwiseDual,
    rows: &'a [Row],
    qp: &'a KernelQp,
    settings: &'a Settings,
    alarm: Alarm,
    space: &'a mut Workspace,
    accepts: Accepts<'a>,
    /// Where it is to go on from.
    u: Vec<f64>,
    steps: usize,
}

impl Run<'_> {
    /// It is to continue if this precision falls short.
    fn in_precision<T: Real>(&mut self) -> Result<ControlFlow<Option<Checked>>> {
        let (qp, &Settings { tolerance, kernel_memory, threads, .. }) = (self.qp, self.settings);
        let Some(mut method) = WorkingSet::<T>::new(qp, &self.u, kernel_memory, threads)? else {
            return Ok(Continue(()));
        };
        if !method.begin(&self.alarm)? {
            return Ok(Break(None));
        }
        let (least_scale, mut strictness, mut checks) = (LEAST_SCALE * method.scale(), 1.0, 0);
        while checks < MOST_CHECKS {
            let allowed = tolerance * method.scale().max(least_scale).min(1.0);
            if method.needs_double_precision(allowed) {
                break;
            } else if method.violation() > strictness * allowed {
                let steps = method
                    .round(0.9 * strictness * allowed, MOST_STEPS * self.rows.len() - self.steps)?
                    .steps;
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
                let Workspace { coefficients, values, .. } = self.space;
                *coefficients = method.variables().iter().map(|u| self.dual.factor * u).collect();
                *values = gram.aligned_with(coefficients).times(coefficients)?;
                let largest = norm_inf(qp.gram.diagonal()?);
                let Some(mut found) = self.dual.checked(self.rows, self.space, levels, (largest, self.steps))
                else {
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
        self.u = method.variables().to_vec();
        Ok(Continue(()))
    }
}
