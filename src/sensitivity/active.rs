//! Which limits and cones hold a solution back.
//!
//! An approximate solution has a small slack beside a small multiplier everywhere. The larger of the two, in units that make both
//! about 1, is taken to be the one that is not zero.

use crate::check::objective_unit;
use crate::cone::{Face, Ties};
use crate::error::{Error, Result};
use crate::linalg::vector::{dot, larger};
use crate::linalg::{Alarm, Sparse, Threads};
use crate::presolve::geometric_units;
use crate::program::{Candidate, Program, Qp};

/// A slack and a multiplier that differ by less than this many roots of their product, plus the least doubt, may both be zero.
const DOUBT: f64 = 10.0;
pub(super) const LEAST_DOUBT: f64 = 1e-9;

/// A point, or a gradient beside the objective's unit, counts as at least this large. It may be all noise.
const LEAST_SIZE: f64 = 1e-3;

/// A slack or a multiplier that changes at less than this share of the fastest rate is standing still.
const STILL: f64 = 1e-9;

/// The rates at which the data move the optimality conditions, at a fixed solution.
pub(crate) struct Forcing {
    /// Of the Lagrangian's gradient.
    pub(crate) gradient: Vec<f64>,
    /// Of `(x, Ax)`, and of its lower and upper limits.
    pub(crate) activities: Vec<f64>,
    pub(crate) limits: [Vec<f64>; 2],
}

impl Forcing {
    pub(crate) fn zero(Candidate { x, y }: &Candidate) -> Self {
        let zeros = || vec![0.0; y.len()];
        Self { gradient: vec![0.0; x.len()], activities: zeros(), limits: [zeros(), zeros()] }
    }

    /// Whether the two limits of a column or row are equal, and move together.
    pub(super) fn keeps_equality(&self, qp: &Qp, k: usize) -> bool {
        qp.lower[k] == qp.upper[k] && self.limits[0][k] == self.limits[1][k]
    }
}

#[derive(Clone)]
pub(crate) struct ActiveSet {
    /// For each column and row, 0 if its lower limit is active and 1 if its upper is. A cone's apex counts as a lower limit.
    pub(crate) sides: Vec<Option<usize>>,
    pub(super) ties: Ties,
    /// What counts as 1 in each column and row, and in the objective.
    pub(super) units: Vec<f64>,
    pub(super) objective_unit: f64,
    /// The factor that the size of the point has put into all the units.
    pub(super) size: f64,
    /// Whether some slack and its multiplier may both be zero.
    pub(super) is_weak: bool,
}

impl ActiveSet {
    /// The program has tangents for its functions.
    pub(super) fn at(
        program: &Program,
        Candidate { x, y }: &Candidate,
        threads: Threads,
        alarm: &Alarm,
    ) -> Result<Self> {
        let (qp, n) = (&program.qp, x.len());
        let (mut values, mut units) = (vec![0.0; y.len()], coarse_units(&qp.matrix));
        qp.write_activities(&mut values, x);
        for (_, span) in qp.cone_spans() {
            let shared = units[span.clone()].iter().copied().fold(0.0, larger);
            units[span].fill(shared);
        }
        let size = values
            .iter()
            .zip(&units)
            .fold(LEAST_SIZE, |size, (value, unit)| larger(size, value.abs() / unit));
        let pulls = y.iter().zip(&units).chain(qp.linear.iter().zip(&units));
        let pull =
            pulls.fold(LEAST_SIZE * objective_unit(program), |most, (y, unit)| larger(most, y.abs() * unit));
        units.iter_mut().for_each(|unit| *unit *= size);
        let (objective_unit, ties) = (size * pull, Ties::new(qp.rows()));
        let mut active =
            Self { sides: vec![None; y.len()], ties, units, objective_unit, size, is_weak: false };

        for (k, _) in qp.in_cones().into_iter().enumerate().filter(|(_, is_in_cone)| !is_in_cone) {
            let slacks = [values[k] - qp.lower[k], qp.upper[k] - values[k]];
            let side = usize::from(if y[k] == 0.0 { slacks[1] < slacks[0] } else { y[k] > 0.0 });
            let (slack, multiplier) =
                (slacks[side].max(0.0) / active.units[k], y[k].abs() / active.price_unit(k));
            let is_equality = qp.lower[k] == qp.upper[k];
            active.is_weak |=
                !is_equality && slack.is_finite() && (slack - multiplier).abs() <= doubt(slack * multiplier);
            if is_equality || multiplier > slack {
                active.sides[k] = Some(side);
                k.checked_sub(n).into_iter().for_each(|row| active.ties.hold(row..row + 1));
            }
        }
        for (cone, span) in qp.cone_spans() {
            if let Some(reason) = alarm.cut_off() {
                return Err(Error::unfinished("the derivative", Some(reason)));
            }
            let (unit, price, before) =
                (active.units[span.start], active.price_unit(span.start), active.ties.len());
            let slack = Vec::from_iter(span.clone().map(|k| (values[k] - qp.lower[k]) / unit));
            let w = Vec::from_iter(slack.iter().zip(&y[span.clone()]).map(|(s, y)| s + y / price));
            let product = dot(&slack, &y[span.clone()]).abs() / price / cone.degree() as f64;
            let face = Face { first_row: span.start - n, w: &w, doubt: doubt(product) };
            active.is_weak |= cone.tie(&face, &mut active.ties, threads)?;
            active.ties.compliances[before..].iter_mut().for_each(|compliance| *compliance *= unit / price);
            active.sides[span].fill(Some(0));
        }
        Ok(active)
    }

    /// What counts as 1 in a multiplier.
    pub(super) fn price_unit(&self, k: usize) -> f64 {
        self.objective_unit / self.units[k]
    }

    /// Makes the multipliers complementary to the active set. Returns the activities, and the limits with each cone's apex replaced
    /// by the point of the cone that its multiplier is then normal to.
    pub(super) fn complement(
        &self,
        qp: &Qp,
        Candidate { x, y }: &mut Candidate,
    ) -> (Vec<f64>, [Vec<f64>; 2]) {
        let (mut values, mut limits) = (vec![0.0; y.len()], [qp.lower.clone(), qp.upper.clone()]);
        qp.write_activities(&mut values, x);
        y.iter_mut().zip(&self.sides).filter(|(_, side)| side.is_none()).for_each(|(y, _)| *y = 0.0);
        for (cone, span) in qp.cone_spans() {
            let (unit, price) = (self.units[span.start], self.price_unit(span.start));
            let w = Vec::from_iter(span.clone().map(|k| (values[k] - qp.lower[k]) / unit + y[k] / price));
            let mut slack = w.clone();
            cone.project(&mut slack);
            for (k, (w, slack)) in span.clone().zip(w.into_iter().zip(slack)) {
                (y[k], limits[0][k]) = ((w - slack) * price, qp.lower[k] + slack * unit);
            }
            cone.correct_multipliers(&mut y[span]);
        }
        (values, limits)
    }

    /// How far a point of a program without cones can move at this `rate`, and its data at theirs, before a limit that is not
    /// active is met or a multiplier changes sign. It is negative if that has already happened, and `None` if going back would not help.
    pub(crate) fn reach(
        &self,
        program: &Program,
        point: &Candidate,
        rate: &Candidate,
        forcing: &Forcing,
        way: f64,
    ) -> Option<f64> {
        let qp = &program.qp;
        let [values, rates] = [point, rate].map(|own| {
            let mut activities = vec![0.0; qp.lower.len()];
            qp.write_activities(&mut activities, &own.x);
            activities
        });
        // Each is a quantity that must stay nonnegative, and its rate.
        let mut margins = Vec::new();
        for (k, active) in self.sides.iter().enumerate() {
            let is_equality = forcing.keeps_equality(qp, k);
            for (side, (limit, sign)) in [(qp.lower[k], -1.0), (qp.upper[k], 1.0)].into_iter().enumerate() {
                let slack = [limit - values[k], forcing.limits[side][k] - rates[k] - forcing.activities[k]];
                margins.extend((limit.is_finite() && !is_equality).then(|| match *active == Some(side) {
                    true => [point.y[k], rate.y[k]].map(|y| sign * y / self.price_unit(k)),
                    false => slack.map(|slack| sign * slack / self.units[k]),
                }));
            }
        }
        let speeds = rates
            .iter()
            .zip(&self.units)
            .map(|(rate, unit)| rate / unit)
            .chain(rate.y.iter().enumerate().map(|(k, rate)| rate / self.price_unit(k)))
            .chain(margins.iter().map(|margin| margin[1]));
        let still = STILL * speeds.fold(0.0, |most, speed| larger(most, speed.abs()));
        margins.into_iter().try_fold(f64::INFINITY, |reach, [margin, rate]| match -way * rate {
            fall if fall > still => Some(reach.min(margin / fall)),
            _ => (margin >= -LEAST_DOUBT).then_some(reach),
        })
    }
}

fn doubt(product: f64) -> f64 {
    DOUBT * product.sqrt() + LEAST_DOUBT
}

/// The nearest power of 16. Scaling by such factors leaves data of ordinary sizes as they are, and so leaves a least-squares
/// solution the one of least norm in the user's own units.
pub(super) fn coarse(factor: f64) -> f64 {
    if (0.25..=4.0).contains(&factor) {
        1.0
    } else {
        (4.0 * (factor.log2() / 4.0).round().clamp(-50.0, 50.0)).exp2()
    }
}

/// What counts as 1 in each column and row, beside the others.
fn coarse_units(matrix: &Sparse) -> Vec<f64> {
    let (n, mut largest) = (matrix.columns(), vec![0.0; matrix.columns() + matrix.rows()]);
    let (columns, rows) = largest.split_at_mut(n);
    for (j, own) in columns.iter_mut().enumerate() {
        for (i, value) in matrix.column(j) {
            (*own, rows[i]) = (larger(*own, value.abs()), larger(rows[i], value.abs()));
        }
    }
    if largest.iter().all(|&size| size == 0.0 || coarse(size.sqrt()) == 1.0) {
        return vec![1.0; largest.len()];
    }
    geometric_units(&matrix.without_zeros()).into_iter().map(coarse).collect()
}
