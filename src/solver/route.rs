//! The program that a method works on, and the postsolve from there to the stated one.

use super::task::{Ray, Task};
use crate::check::{LastDigits, correction, misses_as_stated};
use crate::cone::Cone;
use crate::error::Result;
use crate::linalg::packed::{packed_place, packing};
use crate::linalg::vector::{add_scaled, norm_inf};
use crate::method::{Goal, Suspect};
use crate::program::{Candidate, Kind, Program, Qp, SmoothRow};

/// A computed ray has noise where it should be zero, and an equation made of noise alone does not
/// cancel. So entries below each of these shares of the largest are dropped in turn.
const NOISE_LEVELS: [f64; 5] = [0.0, 1e-13, 1e-11, 1e-9, 1e-6];

/// Multipliers below this share of the largest are dropped before a correction.
const CORRECTED_NOISE: f64 = 1e-10;

/// On a program so many times larger than the method's, a check that comes too early costs more than the step that it might save.
const COSTLY_CHECK: usize = 20;

#[derive(Clone, Copy)]
pub(super) struct Route<'a> {
    pub(super) task: Task<'a>,
    pub(super) qp: &'a Qp,
    pub(super) goal: Goal,
    /// Writes the stated program's candidate for one of `qp`.
    pub(super) postsolve: &'a dyn Fn(&Candidate, Kind, &mut Candidate),
    /// Whether a point is held to less once its method has ruled out nearly dependent rows and columns.
    pub(super) may_settle: bool,
}

impl Route<'_> {
    pub(super) fn is_costly_to_check(&self) -> bool {
        self.task.program.qp.lower.len() > COSTLY_CHECK * self.qp.lower.len()
    }

    /// Whether an iterate with this error is worth a check.
    pub(super) fn is_near(&self, error: f64) -> bool {
        if self.is_costly_to_check() { error <= self.goal.tolerance } else { self.goal.is_near(error) }
    }

    /// The ray of the stated program that a suspect stands for, if that passes the check.
    pub(super) fn try_ray(&self, suspect: &Suspect) -> Result<Option<Ray>> {
        let (qp, n) = (self.qp, self.qp.columns());
        match suspect {
            Suspect::Farkas(Candidate { x, y }) => {
                let anchor = (!qp.smooth.is_empty()).then(|| {
                    self.restored(&Candidate { x: x[..n].to_vec(), ..Candidate::zero(qp) }, Kind::Point).x
                });
                let Some(linear) = self.task.program.linearised(&anchor.unwrap_or_default())? else {
                    return Ok(None);
                };
                self.try_cleaned(&y[x.len()..], &linear, |ray, rows| {
                    ray.y[n..].copy_from_slice(rows);
                    complete_farkas_ray(qp, &mut ray.y);
                })
            }
            Suspect::Improving(direction) => {
                let mut inside = Vec::from_iter((0..n).map(|j| qp.clip_direction(j, direction[j])));
                qp.smooth.iter().for_each(|term| inside[term.columns.clone()].fill(0.0));
                self.try_cleaned(&inside, self.task.program, |ray, x| ray.x.copy_from_slice(x))
            }
        }
    }

    /// The same for a Farkas ray whose other multipliers first make up for dropping its noise. That costs a factorisation.
    pub(super) fn try_corrected(&self, suspect: &Suspect) -> Result<Option<Ray>> {
        let (Suspect::Farkas(Candidate { x, y }), qp) = (suspect, self.qp) else { return Ok(None) };
        let (mut ray, rows) = (Candidate::zero(qp), &y[x.len()..]);
        let noise = CORRECTED_NOISE * norm_inf(rows);
        ray.x.copy_from_slice(&x[..qp.columns()]);
        ray.y[qp.columns()..]
            .iter_mut()
            .zip(rows)
            .for_each(|(kept, y)| *kept = y * f64::from(y.abs() > noise));
        complete_farkas_ray(qp, &mut ray.y);
        let Some(change) = correction(qp, &ray.y) else { return Ok(None) };
        add_scaled(&mut ray.y, 1.0, &change);
        self.try_ray(&Suspect::Farkas(ray))
    }

    fn try_cleaned(
        &self,
        entries: &[f64],
        linear: &Program,
        fill: impl Fn(&mut Candidate, &[f64]),
    ) -> Result<Option<Ray>> {
        let (size, functions, mut tried) = (norm_inf(entries), &self.task.program.qp.smooth, Vec::new());
        for level in NOISE_LEVELS {
            let clean = |entry: f64| if entry.abs() > level * size { entry / size } else { 0.0 };
            let cleaned = Vec::from_iter(entries.iter().copied().map(clean));
            if cleaned == tried {
                continue;
            }
            let mut ray = Candidate::zero(self.qp);
            fill(&mut ray, &cleaned);
            let mut ray = self.restored(&ray, Kind::Ray);
            drop_faint_lines(&linear.qp, &mut ray.y, level);
            complete_farkas_ray(&linear.qp, &mut ray.y);
            if !functions.is_empty() {
                functions.iter().for_each(|term| balance_arguments(&linear.qp, term, &mut ray.y));
                complete_farkas_ray(&linear.qp, &mut ray.y);
            }
            if let Some(ray) = self.task.ray(linear, ray)? {
                return Ok(Some(ray));
            }
            tried = cleaned;
        }
        Ok(None)
    }

    /// As [`misses_as_stated`], for a point and a ray of the method's program.
    pub(super) fn misses(&self, point: &Candidate, ray: &Candidate, digits: LastDigits) -> bool {
        misses_as_stated(
            self.task.program,
            &self.restored(point, Kind::Point),
            &self.restored(ray, Kind::Ray),
            digits,
        )
    }

    pub(super) fn restored(&self, candidate: &Candidate, kind: Kind) -> Candidate {
        let mut stated = Candidate::default();
        (self.postsolve)(candidate, kind, &mut stated);
        stated
    }
}

/// Gives the rows' multipliers their signs, and lets the bounds cancel what they can of `Aᵀy`.
pub(super) fn complete_farkas_ray(qp: &Qp, y: &mut [f64]) {
    let n = qp.columns();
    (n..y.len()).for_each(|k| y[k] = qp.clip_multiplier(k, y[k]));
    (0..n).for_each(|j| y[j] = qp.clip_multiplier(j, -qp.matrix.column_dot(j, &y[n..])));
}

/// Clears each row and column of a matrix whose diagonal entry is at most this share of the largest entry. The others in it fall only
/// as the root of that one, and a ray on a face needs them all to be zero.
fn drop_faint_lines(qp: &Qp, y: &mut [f64], share: f64) {
    for (cone, span) in qp.cone_spans() {
        let Cone::Semidefinite(order) = cone else { continue };
        let (noise, matrix) = (share * norm_inf(&y[span.clone()]), &mut y[span]);
        let is_faint = Vec::from_iter((0..order).map(|i| matrix[packed_place(i, i).0].abs() <= noise));
        let entries = packing(order).zip(matrix);
        entries.filter(|((i, j, _), _)| is_faint[*i] || is_faint[*j]).for_each(|(_, entry)| *entry = 0.0);
    }
}

/// Lets the row that defines each of a function's arguments cancel what the argument's bounds cannot.
fn balance_arguments(linear: &Qp, term: &SmoothRow, y: &mut [f64]) {
    let n = linear.columns();
    for j in term.columns.clone() {
        if let Some((i, value)) = linear.matrix.column(j).find(|entry| entry.0 != term.row) {
            y[n + i] = -(y[j] + linear.matrix.get(term.row, j) * y[n + term.row]) / value;
        }
    }
}
