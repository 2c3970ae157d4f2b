//! A closer look at the bounds near a point, in units of its own violation.
//!
//! An interior-point method with no objective tends to the relative interior of what is feasible. So it leaves every bound
//! that can be left, and the multipliers that it keeps mark those that cannot.

use super::repair::Repair;
use crate::linalg::{Alarm, Sparse, Symmetric, Threads};
use crate::method::{Goal, PathFollowing, Stepper};
use crate::program::{Candidate, Qp};

/// How many violations each column may move by. The further it may, the more the bound gives away.
const REACHES: [f64; 3] = [1e2, 1e4, 1e7];

/// The residual at which a look ends, in units of its reach, and the most iterations.
const TOLERANCE: f64 = 1e-12;
const MAX_ITERATIONS: usize = 40;

/// It ends sooner if every bound is left by this many residuals.
const CLEAR: f64 = 1e5;

/// An entry, and 0 for its lower bound or 1 for its upper.
type Side = (usize, usize);

impl Repair<'_> {
    /// Moves the point inside the bounds that can hold strictly, and pins the others.
    pub(super) fn zoom(&mut self) -> Option<()> {
        let (bounds, mut violation) = (self.system.bounds(), 0.0_f64);
        let distances = Vec::from_iter((0..bounds.len()).map(|k| {
            let (bounds, value) =
                (self.pins[k].map_or(bounds[k], |pin| [pin; 2]), std::cell::LazyCell::new(|| self.value(k)));
            [(bounds[0], 1.0), (bounds[1], -1.0)].map(|(bound, way)| {
                if bound.is_infinite() {
                    return bound;
                }
                let above = value.above(bound);
                violation = violation.max((10.0 * above.radius() - way * above.middle()) / self.units[k]);
                -above.middle() / self.units[k]
            })
        }));
        let alarm = self.alarm.clone();
        REACHES
            .into_iter()
            .take_while(|_| !alarm.has_rung())
            .find_map(|reach| self.look(&distances, Some(reach * violation).filter(|unit| unit.is_normal())?))
    }

    /// `distances` has the steps that take each entry to its bounds, and each column may move by one `unit`.
    fn look(&mut self, distances: &[[f64; 2]], unit: f64) -> Option<()> {
        let n = self.point.len();
        let columns = Vec::from_iter((0..n).filter(|&j| self.pins[j].is_none()));
        let mut reaches = vec![0.0; distances.len()];
        for &j in &columns {
            reaches[j] = 1.0;
            self.by_columns
                .column(j)
                .for_each(|(i, a)| reaches[n + i] += (a * self.units[j] / self.units[n + i]).abs());
        }
        let near = |k: usize, side: usize| {
            Some(distances[k][side] / unit).filter(|distance| distance.abs() < reaches[k])
        };
        let rows =
            Vec::from_iter((0..distances.len() - n).filter(|i| near(n + i, 0).or(near(n + i, 1)).is_some()));
        let mut matrix: Sparse = self.by_columns.select(&rows, &columns);
        matrix.scale(
            &Vec::from_iter(rows.iter().map(|i| self.units[n + i].recip())),
            &Vec::from_iter(columns.iter().map(|&j| self.units[j])),
        );
        let entries = Vec::from_iter(columns.iter().copied().chain(rows.iter().map(|i| n + i)));
        let side = |side: usize, far: f64| {
            entries
                .iter()
                .map(|&k| near(k, side).unwrap_or(if k < n { far } else { far * f64::INFINITY }))
                .collect()
        };
        let qp = Qp {
            hessian: Symmetric::zeros(columns.len()),
            linear: vec![0.0; columns.len()],
            constant: 0.0,
            matrix,
            lower: side(0, -1.0),
            upper: side(1, 1.0),
            cones: Vec::new(),
            smooth: Vec::new(),
        };
        let (step, tight) = relative_interior(&qp, self.threads, &self.alarm)?;
        let pins: Option<Vec<(usize, f64)>> = tight
            .into_iter()
            .map(|(k, side)| {
                near(entries[k], side).map(|_| (entries[k], self.system.bounds()[entries[k]][side]))
            })
            .collect();
        let pins = pins?;
        columns.iter().zip(step).for_each(|(&j, step)| self.advance(j, step * unit * self.units[j]));
        pins.into_iter().for_each(|(k, bound)| self.pin(k, bound));
        Some(())
    }
}

/// A point of it, and each bound that holds as an equality throughout.
fn relative_interior(qp: &Qp, threads: Threads, alarm: &Alarm) -> Option<(Vec<f64>, Vec<Side>)> {
    let goal = Goal { tolerance: TOLERANCE, unit: 1.0, is_feasibility: true };
    let mut method = PathFollowing::new(qp, goal, threads, alarm.clone()).ok()?;
    let mut found = method.start().ok()?.then(Candidate::default)?;
    for _ in 0..MAX_ITERATIONS {
        let progress = method.optimality();
        method.write_point(&mut found);
        let mut values = vec![0.0; qp.lower.len()];
        qp.write_activities(&mut values, &found.x);
        let sides = (0..values.len()).filter(|&k| qp.lower[k] < qp.upper[k]).flat_map(|k| [(k, 0), (k, 1)]);
        let slack =
            |&(k, side): &Side| if side == 0 { values[k] - qp.lower[k] } else { qp.upper[k] - values[k] };
        let is_tight = |place: &Side| slack(place) < found.y[place.0] * if place.1 == 0 { -1.0 } else { 1.0 };
        let residual = progress.primal_residual.max(f64::EPSILON);
        let is_clear = sides.clone().all(|place| slack(&place) > CLEAR * residual);
        if is_clear || (residual <= 1e2 * TOLERANCE && progress.complementarity <= TOLERANCE) {
            let tight = sides.filter(|place| !is_clear && is_tight(place)).collect();
            return Some((found.x.clone(), tight));
        }
        if progress.farkas_error < 1e-6 || alarm.has_rung() {
            break;
        }
        method.step(1).ok()??;
    }
    None
}
