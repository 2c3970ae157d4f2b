//! Shows that a point is far from every solution, though its residuals are tiny.
//!
//! That happens where the rows or columns that bind are nearly dependent, and the dependence is then nearly a ray. Multipliers
//! `u` add the constraints up to one, which every feasible point meets. A direction `d` gives the equation `∇Lᵀd = 0`, which every
//! solution meets. If even the most favourable point nearby misses that by more than the last digits of the data explain, no
//! solution is nearby.
//!
//! A ray here is a [`Candidate`] that holds one of the two, with 1 for its largest entry. The program is scaled.

use super::ROUNDING;
use super::last_digits::LastDigits;
use crate::linalg::vector::dot;
use crate::program::{Candidate, Program, Qp, Squares};
use crate::status::objective_allowance;

/// The weights of a ray are refined until they cancel in the free columns. In the others their rounding adds up along the rows.
const NOISE_AT_A_BOUND: f64 = 1e-12;

/// The points that count as near one.
pub(crate) struct Neighbourhood<'a> {
    qp: &'a Qp,
    point: &'a Candidate,
    /// The share by which each entry may differ, and what that may add to the gap.
    share: f64,
    allowance: f64,
}

impl<'a> Neighbourhood<'a> {
    /// Of a point whose objective has this size.
    pub(crate) fn new(qp: &'a Qp, point: &'a Candidate, size: f64, tolerance: f64) -> Self {
        let [share, allowance] = [1.0, size].map(|size| objective_allowance(size, tolerance));
        Self { qp, point, share, allowance }
    }

    /// The one that comes closest to meeting the condition of a ray, if it still misses. The ray's signs must be allowed.
    pub(crate) fn closest_miss(&self, ray: &Candidate) -> Option<Candidate> {
        let mut closest = self.point.clone();
        let from_curvature = match is_direction(ray) {
            true => self.move_multipliers(&mut closest.y, &ray.x),
            false => self.move_variables(&mut closest.x, &ray.y[ray.x.len()..]).then_some(0.0)?,
        };
        (miss(self.qp, &closest, ray) > from_curvature).then_some(closest)
    }

    /// How much of a ray's residual the points nearby can remove, if the entries of `(x, Ax)` that `bind` stay where they are, and
    /// the others have no multipliers.
    pub(crate) fn clearable(&self, ray: &Candidate, binds: &[bool]) -> f64 {
        let (Candidate { x, y }, n) = (self.point, ray.x.len());
        let gain = |rate: f64, entry: f64, slack: f64| {
            rate.abs() * slack.abs().min(self.share * (1.0 + entry.abs()))
        };
        let qp = self.qp;
        if is_direction(ray) {
            let mut rates = vec![0.0; binds.len()];
            qp.write_activities(&mut rates, &ray.x);
            let to_wrong_sign = |k: usize| if qp.lower[k] == qp.upper[k] { f64::INFINITY } else { y[k] };
            let of_rows =
                (n..binds.len()).filter(|&k| binds[k]).map(|k| gain(rates[k], y[k], to_wrong_sign(k)));
            return of_rows.sum::<f64>() + self.removable_by_curvature(&ray.x);
        }
        let free = (0..n).filter(|&j| !binds[j]);
        free.map(|j| gain(qp.matrix.column_dot(j, &ray.y[n..]), x[j], x[j] - qp.nearer_limit(j, x[j]))).sum()
    }

    /// Tells whether the rows fail to cancel in some variable that is free to move. If not, they are dependent, and a slight
    /// disagreement of their limits is forgiven.
    fn move_variables(&self, x: &mut [f64], u: &[f64]) -> bool {
        let mut can_be_met = false;
        for (j, x) in x.iter_mut().enumerate() {
            let slope = self.qp.matrix.column_dot(j, u);
            let reach = (self.share * (1.0 + x.abs())).copysign(slope);
            let [ahead, behind] = [*x - reach, *x + reach].map(|to| self.qp.clip(j, to) == to);
            let terms = || self.qp.matrix.column(j).map(|(i, a)| (a * u[i]).abs()).sum::<f64>().max(1.0);
            let noise = if behind { ROUNDING } else { NOISE_AT_A_BOUND };
            can_be_met = can_be_met || (ahead && slope.abs() > noise * terms());
            *x = self.qp.clip(j, *x - reach);
        }
        can_be_met
    }

    /// Returns the slope that curvature can remove within the allowance.
    fn move_multipliers(&self, y: &mut [f64], d: &[f64]) -> f64 {
        for (y, (rate, most)) in y.iter_mut().zip(self.largest_multipliers(d)) {
            let way = rate.signum();
            *y += way * (self.share * (1.0 + y.abs())).min(most - way * *y).max(0.0);
        }
        self.removable_by_curvature(d)
    }

    fn removable_by_curvature(&self, d: &[f64]) -> f64 {
        let mut bent = vec![0.0; d.len()];
        self.qp.hessian.add_product(&mut bent, d);
        (2.0 * self.allowance * dot(d, &bent).abs()).sqrt()
    }

    /// How fast each entry of `(x, Ax)` moves along `d`, and the largest multiplier that the limit ahead of it can have. That is
    /// small if the limit is far, since their product adds to the gap.
    pub(crate) fn largest_multipliers(&self, d: &[f64]) -> impl Iterator<Item = (f64, f64)> {
        let qp = self.qp;
        let [mut values, mut rates] = [(); 2].map(|()| vec![0.0; qp.lower.len()]);
        qp.write_activities(&mut values, &self.point.x);
        qp.write_activities(&mut rates, d);
        qp.cone_spans().for_each(|(_, span)| values[span.clone()].copy_from_slice(&qp.lower[span]));
        rates.into_iter().zip(values).enumerate().map(move |(k, (rate, value))| {
            let slack = rate.signum() * (qp.weighed_bound(k, rate.signum()) - value);
            (rate, self.allowance / slack.max(f64::MIN_POSITIVE))
        })
    }
}

fn is_direction(ray: &Candidate) -> bool {
    ray.x.iter().any(|&entry| entry != 0.0)
}

/// By how much a point misses the condition of a ray.
fn miss(qp: &Qp, point: &Candidate, ray: &Candidate) -> f64 {
    let Candidate { x: d, y: u } = ray;
    if is_direction(ray) {
        return -dot(&qp.precise_gradient(point, |j| d[j] != 0.0), d);
    }
    let terms = qp.precise_activities(&point.x).into_iter().zip(u).enumerate();
    let weighed = terms.filter(|&(k, (_, &u))| qp.clip_multiplier(k, u) != 0.0);
    weighed.map(|(k, (value, &u))| u * value.above(qp.weighed_bound(k, u))).sum()
}

/// What rounded data may add to that.
pub(crate) fn rounding_along(
    qp: &Qp,
    squares: &Squares,
    point: &Candidate,
    ray: &Candidate,
    digits: LastDigits,
) -> f64 {
    match is_direction(ray) {
        true => digits.in_rows(qp, &ray.x, &point.y) + digits.in_slope(qp, squares, &point.x, &ray.x),
        false => digits.in_rows(qp, &point.x, &ray.y) + digits.in_limits(qp, &ray.y),
    }
}

/// Whether a miss stands on the program as it was stated, in spite of what rounding may have done to these digits of its data.
pub(crate) fn misses_as_stated(
    Program { qp, squares, .. }: &Program,
    point: &Candidate,
    ray: &Candidate,
    digits: LastDigits,
) -> bool {
    let arguments = squares.arguments(&point.x).into_iter().enumerate();
    let of_squares =
        arguments.map(|(k, at)| 2.0 * squares.weights[k] * at * squares.forms.column_dot(k, &ray.x));
    miss(qp, point, ray) - of_squares.sum::<f64>() > rounding_along(qp, squares, point, ray, digits)
}
