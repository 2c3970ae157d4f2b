//! Whether small residuals can be trusted to mean a small error in the objective.
//!
//! For any solution `(x*, y*)` that error is at most the gap, plus `Σ |∇Lⱼ|·|x*ⱼ − xⱼ|`, plus `Σ |violationᵢ|·|y*ᵢ|`.
//! The optimality test puts the point at hand in place of the solution, which fails if the solution is far away. Here each
//! residual must instead be one of these:
//!
//! - harmless for certain, because a bound or the variable's own curvature limits how far it can move;
//! - harmless even at a multiple of the [size that the data suggest](super::reach) for what it multiplies;
//! - a tiny share of its own terms. The point is then exact for data that differ by that share, whatever the units. This
//!   is the componentwise backward error of Oettli and Prager (1964).
//!
//! A row or column that is [nearly a multiple of another](super::separation) magnifies its residual, and is excused that much less.
//!
//! If the point fails only through rounding noise, a [repaired](super::repair) copy of it passes.

use super::last_digits::SLIGHT;
use super::optimality::{OBJECTIVE_ALLOWANCE, objective_unit};
use super::reach::Reach;
use super::repair::{Conditions, Repair, Unknown};
use super::separation::Separations;
use super::{ROUNDING, Sums, refill};
use crate::cone::{Cone, Space};
use crate::error::Result;
use crate::linalg::Sparse;
use crate::program::{Candidate, FREE, Program, Qp};
use crate::status::USUAL_TOLERANCE;

/// An inequality is active in a column if it makes up this share of the terms of its reduced cost.
const ACTIVE: f64 = 1e-6;

/// How much a point must show.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Rigour {
    /// For limits that are known to disagree slightly, which no point can meet more closely than that.
    Forgiving,
    /// For a point whose method has shown that its residuals do not come from nearly dependent rows or columns.
    Settled,
    /// That neither bad scaling nor nearly dependent rows or columns hide a better solution, or a worse one.
    Usual,
    /// That it is exact for data that differ only in their last digits.
    Exact,
    /// That bad scaling could not even magnify rounding that much. No share of the terms is excused.
    Rounding,
}

impl Rigour {
    /// The share of its terms that a residual may be, and the multiple of the suggested sizes that it is weighed by.
    fn allowances(self, qp: &Qp, tolerance: f64) -> (f64, f64) {
        let looseness = tolerance / USUAL_TOLERANCE;
        // A looser tolerance asks for a rougher answer, which a first-order method must be able to give.
        let relaxed = |share: f64, safety: f64| match looseness {
            ..=1.0 => (share, safety),
            _ => (
                (share * looseness.powi(2)).min(tolerance.max(share * looseness)),
                (safety.min(1e9) / looseness.powi(2)).max(1e2),
            ),
        };
        // Solves near a cone's boundary lose digits. In a matrix of moments, sizes grow with the powers of a number.
        match self {
            Self::Rounding => (-ROUNDING, 1e2),
            Self::Exact => relaxed(4.0 * ROUNDING, f64::INFINITY),
            Self::Usual if qp.has_matrix() => relaxed(1e-8, 1e12),
            Self::Usual if qp.is_polyhedral() => relaxed(1e-13, f64::INFINITY),
            Self::Usual => relaxed(1e-12, 1e6),
            _ if qp.has_matrix() => relaxed(1e-6, 1e8),
            _ if !qp.is_polyhedral() => relaxed(1e-8, 1e2),
            Self::Settled => relaxed(1e-9, 1e9),
            Self::Forgiving => (SLIGHT * tolerance, 1e2),
        }
    }
}

/// Whether it is the point or the multipliers that must be feasible, so that their objective is a bound.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Side {
    Primal,
    Dual,
}

/// The storage of the test. A second one of the same size allocates nothing, unless it needs a repair.
#[derive(Default)]
pub(crate) struct BackwardError {
    /// Whether the point must pass as it is.
    pub(crate) skips_repair: bool,
    /// Whether only the multipliers are tested. The optimality test must then have found no violation at all.
    pub(crate) skips_rows: bool,
    sums: Sums,
    arguments: Sums,
    /// `∇f`.
    gradient: Sums,
    /// The curvature that each variable has of its own, whatever the others do.
    stiffness: Vec<f64>,
    reach: Reach,
    conditions: Conditions,
    separations: Separations,
    /// For each condition, the distance of its line from the nearest other, or 1.
    distances: Vec<f64>,
}

/// A point on trial.
#[derive(Clone, Copy)]
struct Trial<'a> {
    /// With tangents for its functions, and without. A tangent's slopes vanish at a minimum, and suggest no size.
    program: &'a Program,
    data: &'a Qp,
    x: &'a [f64],
    y: &'a [f64],
    /// The size of the objective, and the most that it may be off by.
    size: f64,
    allowance: f64,
    share: f64,
    safety: f64,
    heeds_near_lines: bool,
}

impl Trial<'_> {
    /// Excuses in each condition a share of its terms, and tells whether they all hold then. `find_near` visits each line that
    /// is near another, with their distance. That is needed only if there is more than rounding to excuse.
    fn excuse(
        &self,
        conditions: &mut Conditions,
        distances: &mut Vec<f64>,
        find_near: impl FnOnce(&Conditions, &mut dyn FnMut(usize, f64)),
    ) -> bool {
        refill(distances, conditions.values.iter().map(|_| 1.0));
        conditions.set_shares(ROUNDING);
        if self.heeds_near_lines && !conditions.hold() {
            find_near(conditions, &mut |line, distance| distances[line] = distance.min(distances[line]));
        }
        refill(&mut conditions.shares, distances.iter().map(|&distance| self.allowances_at(distance).0));
        conditions.hold()
    }

    /// The share and the safety for a line at this distance from another.
    fn allowances_at(&self, distance: f64) -> (f64, f64) {
        let share = (distance * self.allowance / self.size).max(ROUNDING);
        if distance < 1.0 {
            (self.share.min(share), self.safety.max(1e2 / distance))
        } else {
            (self.share, self.safety)
        }
    }
}

impl BackwardError {
    /// Whether a point that passed the optimality test with this objective can be trusted.
    pub(crate) fn is_small(
        &mut self,
        program: &Program,
        candidate: &Candidate,
        objective: f64,
        (rigour, tolerance): (Rigour, f64),
    ) -> Result<bool> {
        // A feature vector is strongly convex, and its dual objective is a bound as it stands.
        if !program.features.is_empty() {
            return Ok(true);
        }
        let Some(linear) = program.linearised(&candidate.x)? else { return Ok(false) };
        let trial =
            Trial { data: &program.qp, ..self.begin(&linear, candidate, objective, (rigour, tolerance)) };
        Ok((self.skips_rows || self.is_feasible(trial)) && self.is_dual_feasible(trial))
    }

    /// The same for one side alone.
    pub(crate) fn is_small_on(
        &mut self,
        side: Side,
        program: &Program,
        candidate: &Candidate,
        objective: f64,
        standard: (Rigour, f64),
    ) -> bool {
        let trial = self.begin(program, candidate, objective, standard);
        match side {
            Side::Primal => self.is_feasible(trial),
            Side::Dual => self.is_dual_feasible(trial),
        }
    }

    fn begin<'a>(
        &mut self,
        program: &'a Program,
        Candidate { x, y }: &'a Candidate,
        objective: f64,
        (rigour, tolerance): (Rigour, f64),
    ) -> Trial<'a> {
        let (Program { qp, squares, .. }, tolerance) = (program, tolerance.max(USUAL_TOLERANCE));
        self.arguments.set_arguments(squares, x, &squares.offsets);
        self.gradient.set_curvature(program, x, &self.arguments.values);
        qp.linear.iter().enumerate().for_each(|(j, &cost)| self.gradient.add(j, cost));
        refill(&mut self.stiffness, (0..x.len()).map(|j| lone_diagonal(qp, j)));
        for (j, k, value) in squares.forms.entries() {
            let slope = 2.0 * squares.weights[k] * value;
            self.gradient.sizes[j] += slope.abs() * self.arguments.sizes[k];
            self.stiffness[j] += if squares.forms.span(k).len() == 1 { slope * value } else { 0.0 };
        }
        let (size, (share, safety)) =
            (objective.abs().max(objective_unit(program)), rigour.allowances(qp, tolerance));
        let (allowance, heeds_near_lines) =
            (OBJECTIVE_ALLOWANCE * tolerance * size, !matches!(rigour, Rigour::Forgiving | Rigour::Settled));
        self.separations.reserve(qp.rows().max(qp.columns()));
        Trial { program, data: qp, x, y, size, allowance, share, safety, heeds_near_lines }
    }

    fn is_feasible(&mut self, trial: Trial<'_>) -> bool {
        let Self { skips_repair, sums, gradient, reach, conditions, separations, distances, .. } = self;
        let (Trial { x, y, size, allowance, share, .. }, qp) = (trial, &trial.program.qp);
        let n = x.len();
        sums.set_activities(qp, x);
        refill(&mut conditions.values, sums.values[n..].iter().copied());
        refill(&mut conditions.terms, (n..y.len()).map(|k| sums.sizes[k] + qp.clip(k, sums.values[k]).abs()));
        refill(&mut conditions.limits, (n..y.len()).map(|k| [qp.lower[k], qp.upper[k]]));
        qp.cones.iter().for_each(|&(row, cone)| conditions.limits[row..][..cone.dimension()].fill(FREE));
        let is_close = trial.excuse(conditions, distances, |_, visit| {
            separations.for_each_near(qp.rows(), qp.matrix.entries(), visit)
        });
        if is_close && qp.cones.is_empty() {
            return true;
        }

        // Even without a cost, a variable that is off by its own size matters as much as the objective does.
        let slopes = (0..n).map(|j| gradient.values[j].abs().max(size / x[j].abs().max(1.0)));
        reach.spread_to_multipliers(trial.data, slopes, &y[n..]);
        let harmless =
            |row: usize| allowance / (trial.allowances_at(distances[row]).1 * reach.rows[row]).max(size);
        for (row, [lower, upper]) in conditions.limits.iter_mut().enumerate() {
            (*lower, *upper) = (*lower - harmless(row), *upper + harmless(row));
        }
        let point = &mut sums.values;
        let mut holds = |conditions: &Conditions, &(start, cone): &(usize, Cone)| {
            refill(point, (start..start + cone.dimension()).map(|i| conditions.values[i] - qp.lower[n + i]));
            cone.holds_within(point, |k| share * conditions.terms[start + k] + harmless(start + k))
        };
        let outside = Vec::from_iter(qp.cones.iter().filter(|cone| !holds(conditions, cone)));
        if outside.is_empty() && conditions.hold() {
            return true;
        } else if *skips_repair || share < 0.0 {
            return false;
        }

        let constants = (n..y.len()).map(|k| (0.0, qp.clip(k, conditions.values[k - n]).abs())).collect();
        let curvatures = curvatures(trial.program);
        let unknowns = (0..n).map(|j| Unknown {
            value: x[j],
            domain: [qp.lower[j], qp.upper[j]],
            price: gradient.values[j].abs(),
            curvature: curvatures[j],
        });
        let mut repair =
            Repair::new(conditions, qp.matrix.transpose(), constants, unknowns.collect(), allowance);
        for &(start, cone) in outside {
            let rows = start..start + cone.dimension();
            let point = Vec::from_iter(rows.clone().map(|i| repair.conditions.values[i] - qp.lower[n + i]));
            let miss = cone.miss(Space::Primal, &point);
            rows.zip(0..).for_each(|(row, k)| repair.shift(row, 2.0 * miss * cone.centre(k)));
        }
        repair.run() && qp.cones.iter().all(|cone| holds(repair.conditions, cone))
    }

    /// The conditions are on the reduced costs `∇f + Aᵀy`.
    fn is_dual_feasible(&mut self, trial: Trial<'_>) -> bool {
        let Self { gradient, stiffness, reach, conditions, separations, distances, .. } = self;
        let (Trial { x, y, size, allowance, share, .. }, qp) = (trial, &trial.program.qp);
        let (n, each) = (x.len(), allowance / x.len() as f64);
        conditions.values.clone_from(&gradient.values);
        conditions.terms.clone_from(&gradient.sizes);
        for (i, j, a) in qp.matrix.entries() {
            conditions.values[j] += a * y[n + i];
            conditions.terms[j] += (a * y[n + i]).abs();
        }

        let limits = (0..n).map(|j| {
            let curved = (2.0 * stiffness[j] * each).sqrt();
            // The gap already holds what the bounds' own multipliers cost.
            let [rise, fall] = [qp.upper[j] - x[j], x[j] - qp.lower[j]].map(|way| each / way.max(0.0));
            [-rise.max(y[j]) - curved, fall.max(-y[j]) + curved]
        });
        refill(&mut conditions.limits, limits);
        let find_near = |Conditions { terms, .. }: &Conditions, visit: &mut dyn FnMut(usize, f64)| {
            // Curvature keeps a column from going far, but an inactive inequality does not. The costs count as a row.
            let is_flat = |j: &usize| gradient.sizes[*j] == qp.linear[*j].abs();
            let column = |j: usize| {
                let active = qp.matrix.column(j).filter(move |&(i, a)| {
                    qp.lower[n + i] == qp.upper[n + i] || (a * y[n + i]).abs() > ACTIVE * terms[j]
                });
                active.chain([(qp.rows(), qp.linear[j])]).map(move |(i, a)| (j, i, a))
            };
            separations.for_each_near(n, (0..n).filter(is_flat).flat_map(column), visit);
        };
        if trial.excuse(conditions, distances, find_near) {
            return true;
        }

        // A small cost matters only over a long way, so that way is what its variable is taken to go.
        let is_linear = |j: usize| qp.linear[j] != 0.0 && gradient.sizes[j] == qp.linear[j].abs();
        let ways = (0..n).map(|j| x[j].abs().max(if is_linear(j) { size / gradient.sizes[j] } else { 1.0 }));
        reach.spread_to_variables(trial.data, ways);
        for (j, [lower, upper]) in conditions.limits.iter_mut().enumerate() {
            let safety = trial.allowances_at(distances[j]).1;
            let harmless = allowance / (safety * reach.columns[j].max(f64::MIN_POSITIVE));
            (*lower, *upper) = (*lower - harmless, *upper + harmless);
        }
        conditions.hold() || (!self.skips_repair && share >= 0.0 && self.repair_multipliers(trial))
    }

    /// The unknowns are the rows' multipliers, and the points where the Hessian's term and each square get their tangents.
    fn repair_multipliers(&mut self, Trial { program, x, y, allowance, share, .. }: Trial<'_>) -> bool {
        let (Program { qp, squares, .. }, n) = (program, x.len());
        let (m, forms, in_cones) = (qp.rows(), squares.forms.transpose(), qp.in_cones());
        let mut matrix = Sparse::with_capacity(m + n + forms.rows(), n, qp.matrix.nonzeros());
        let (mut column, mut constants) = (Vec::new(), Vec::new());
        for j in 0..n {
            column.extend(qp.matrix.column(j));
            qp.hessian.for_column(j, |i, value| column.push((m + i, value)));
            column.extend(forms.column(j).map(|(k, value)| (m + n + k, 2.0 * squares.weights[k] * value)));
            matrix.push_column(column.drain(..));
            let of_squares =
                forms.column(j).map(|(k, a)| (2.0 * squares.weights[k] * a).abs() * self.arguments.sizes[k]);
            constants.push((qp.linear[j], qp.linear[j].abs() + of_squares.sum::<f64>()));
        }
        self.sums.set_activities(qp, x);
        let multipliers = (n..n + m).map(|k| {
            let value = self.sums.values[k];
            // It keeps the sign of the limit that it weighs, or else of the nearer one.
            let is_upper = if y[k] == 0.0 { qp.upper[k] - value < value - qp.lower[k] } else { y[k] > 0.0 };
            let (limit, domain) =
                if is_upper { (qp.upper[k], [0.0, FREE[1]]) } else { (qp.lower[k], [FREE[0], 0.0]) };
            let domain = if in_cones[k] || qp.lower[k] == qp.upper[k] { FREE } else { domain };
            Unknown { value: y[k], domain, price: (value - limit).abs(), curvature: 0.0 }
        });
        let tangent =
            |(&value, curvature): (&f64, f64)| Unknown { value, domain: FREE, price: 0.0, curvature };
        let tangents = x.iter().zip(qp.hessian.diagonal());
        let tangents = tangents.chain(self.arguments.values.iter().zip(squares.weights.iter().copied()));
        let unknowns = multipliers.chain(tangents.map(tangent)).collect();
        let mut repair = Repair::new(&mut self.conditions, matrix, constants, unknowns, allowance);
        repair.run()
            && qp.cone_spans().all(|(cone, span)| {
                let repaired = Vec::from_iter(span.clone().map(|k| -repair.unknowns[k - n].value));
                repaired.iter().zip(&y[span]).all(|(new, old)| *new == -old)
                    || match cone.is_symmetric() {
                        true => cone.holds_within(&repaired, |k| share * repaired[k].abs()),
                        false => cone.holds(Space::Dual, &repaired),
                    }
            })
    }
}

/// A column's entry on the Hessian's diagonal, if it has no other.
fn lone_diagonal(qp: &Qp, column: usize) -> f64 {
    let mut entries = qp.hessian.column_values(column).iter().filter(|&&entry| entry != 0.0);
    if let (Some(&entry), None) = (entries.next(), entries.next()) { entry } else { 0.0 }
}

/// The diagonal of the whole objective's Hessian.
fn curvatures(Program { qp, squares, .. }: &Program) -> Vec<f64> {
    let mut curvatures = qp.hessian.diagonal();
    squares.forms.entries().for_each(|(j, k, a)| curvatures[j] += 2.0 * squares.weights[k] * a * a);
    curvatures
}
