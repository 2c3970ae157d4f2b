//! Cones of dimension 3 that are not their own duals, known by a barrier of the dual cone:
//! `F(z) = −log ψ(z) − Σ cᵢ log |zᵢ|`, of degree 3.
//!
//! The scaling and the corrector are Dahl and Andersen's (2022). `H` takes `z` to `s`, and also
//! the partner of `s` to the partner of `z`; in the one direction left it follows `μF″(z)`.

use nalgebra::{Cholesky, Matrix3, U3, Vector3};

use super::geometry::{Geometry, bisect};
use super::scaling::{Scaling, Space, Spectrum};
use super::ties::{Face, Ties};
use crate::error::Result;
use crate::linalg::Threads;
use crate::linalg::vector::{all_finite, norm_inf};

pub(super) type Point = Vector3<f64>;

/// Closer to the central path than this, the second secant equation is only rounding.
const CENTRAL: f64 = 1e-4;

/// More than rounding can hide in a logarithm or a power, whose exponents reach 700.
const CURVED_MARGIN: f64 = 4096.0 * f64::EPSILON;

/// A part of a projection below this share of the point is rounding.
const NOISE: f64 = 1e-13;

/// `normal·normalᵀ + rest`. Near the boundary the first part is far larger, and would drown the second.
#[derive(Clone, Copy)]
pub(super) struct Hessian {
    normal: Point,
    rest: Matrix3<f64>,
}

/// A Hessian's Cholesky factor, in a basis of one axis and two vectors that are orthogonal to its normal.
struct Factored {
    cholesky: Cholesky<f64, U3>,
    /// The basis is the identity less `shear` in the row `axis`.
    axis: usize,
    shear: Point,
}

impl Hessian {
    fn factored(&self) -> Option<Factored> {
        let weakness = |k: usize| self.rest[(k, k)].abs() / self.normal[k].powi(2);
        let axis = (1..3).fold(0, |best, k| if weakness(k) < weakness(best) { k } else { best });
        let (mut shear, column) = (self.normal / self.normal[axis], self.rest.column(axis));
        shear[axis] = 0.0;
        let mut matrix =
            self.rest - column * shear.transpose() - shear * (column - column[axis] * shear).transpose();
        matrix[(axis, axis)] += self.normal[axis].powi(2);
        Some(Factored { cholesky: matrix.cholesky()?, axis, shear })
    }
}

impl Factored {
    fn solve(&self, rhs: &Point) -> Point {
        let mut solution = self.cholesky.solve(&(rhs - rhs[self.axis] * self.shear));
        solution[self.axis] -= self.shear.dot(&solution);
        solution
    }

    /// An `R` with `RRᵀ` for the Hessian.
    fn root(&self) -> Matrix3<f64> {
        let lower = self.cholesky.l();
        lower + self.shear * lower.row(self.axis)
    }
}

/// The eigenvectors and eigenvalues of `RRᵀ`, by rotating the columns of `R` until they are orthogonal. Unlike multiplying
/// out, this keeps the digits of a tiny eigenvalue (Demmel and Veselić, 1992).
fn decompose(root: Matrix3<f64>) -> (Matrix3<f64>, Point) {
    const MOST_SWEEPS: usize = 8;
    const ORTHOGONAL: f64 = 1e-14;
    let mut columns = [0, 1, 2].map(|k| root.column(k).into_owned());
    for _ in 0..MOST_SWEEPS {
        let mut is_done = true;
        for (i, j) in [(0, 1), (0, 2), (1, 2)] {
            let (a, b) = (columns[i], columns[j]);
            let (overlap, sizes) = (a.dot(&b), (a.norm_squared(), b.norm_squared()));
            if overlap * overlap > ORTHOGONAL * ORTHOGONAL * sizes.0 * sizes.1 {
                let half = (sizes.1 - sizes.0) / 2.0;
                let (tangent, cosine) = rotation(overlap, half);
                (columns[i], columns[j]) = (cosine * (a - tangent * b), cosine * (b + tangent * a));
                // The next sweep's overlaps would be the squares of these.
                is_done &= overlap * overlap <= ORTHOGONAL * sizes.0 * sizes.1;
            }
        }
        if is_done {
            break;
        }
    }
    let values = Point::from(columns.map(|column| column.norm_squared()));
    (Matrix3::from_columns(&[0, 1, 2].map(|k| columns[k] * values[k].sqrt().recip())), values)
}

/// The tangent and cosine of the angle whose double has the tangent `overlap / half`. Most angles are small, and a series spares
/// them two roots.
fn rotation(overlap: f64, half: f64) -> (f64, f64) {
    const SMALL: f64 = 1e-4;
    if overlap.abs() < SMALL * half.abs() {
        let ratio = overlap / (2.0 * half);
        return (ratio - ratio.powi(3), 1.0 - ratio * ratio / 2.0);
    }
    let tangent = overlap / (half + (half * half + overlap * overlap).sqrt().copysign(half));
    (tangent, (1.0 + tangent * tangent).sqrt().recip())
}

pub(super) trait Barrier: Send + 'static {
    fn central_point(&self) -> Point;

    fn has_inside(&self, space: Space, point: &Point) -> bool;

    /// The nearest point of the cone to one that is neither inside it nor inside its polar.
    fn nearest(&self, point: &Point) -> Point;

    /// If the point lies in the plane of a flat face, whether it is on that face.
    fn is_on_flat_face(&self, space: Space, point: &Point) -> Option<bool>;

    /// A direction out of the cone, whose entries are as large as the point's own.
    fn outwards(&self, space: Space, point: &Point) -> Point;

    /// The points that are most likely to be in the cone, among those within `allowance` of this one.
    fn loosened(&self, point: &Point, allowance: &Point) -> impl IntoIterator<Item = Point>;

    /// The second derivative along the unit vector `t` of the constraint's term in the Lagrangian.
    fn curvature(&self, s: &Point, z: &Point, t: &Point) -> f64;

    /// Moves a point by `noise` if it is where that curvature is only a limit.
    fn leave_axes(&self, _point: &mut Point, _noise: f64) {}

    /// Whether the point is on a flat face, or stays inside when its entries move outwards by this `share` of themselves.
    fn holds_with_margin(&self, space: Space, point: &Point, share: f64) -> bool {
        self.is_on_flat_face(space, point).unwrap_or_else(|| {
            all_finite(point.as_slice())
                && self.has_inside(space, &(point + share * self.outwards(space, point)))
        })
    }

    /// The `cᵢ`.
    fn log_weights(&self) -> Point;

    /// `ψ`, its gradient and its Hessian.
    fn psi(&self, z: &Point) -> (f64, Point, Matrix3<f64>);

    /// `ψ‴[a, b]`.
    fn psi_third(&self, z: &Point, a: &Point, b: &Point) -> Point;

    /// The `z` with `−F′(z) = s`.
    fn partner(&self, s: &Point) -> Point;

    /// `cᵢ/zᵢ^power`, which is zero where `cᵢ` is.
    fn weights_over(&self, z: &Point, power: i32) -> Point {
        self.log_weights().zip_map(z, |c, z| if c == 0.0 { 0.0 } else { c / z.powi(power) })
    }

    /// `−F′(z)` and `F″(z)`.
    fn derivatives(&self, z: &Point) -> (Point, Hessian) {
        let (psi, slope, curvature) = self.psi(z);
        let (normal, rest) =
            (slope / psi, Matrix3::from_diagonal(&self.weights_over(z, 2)) - curvature / psi);
        (normal + self.weights_over(z, 1), Hessian { normal, rest })
    }

    /// `F‴(z)[a, b]`.
    fn third(&self, z: &Point, a: &Point, b: &Point) -> Point {
        let (psi, slope, curvature) = self.psi(z);
        let (g, h) = (slope / psi, curvature / psi);
        let (ga, gb) = (g.dot(a), g.dot(b));
        let of_logs = 2.0 * self.weights_over(z, 3).component_mul(a).component_mul(b);
        g * (a.dot(&(h * b)) - 2.0 * ga * gb) + h * (a * gb + b * ga)
            - self.psi_third(z, a, b) / psi
            - of_logs
    }
}

impl<B: Barrier> Geometry for B {
    fn dimension(&self) -> usize {
        3
    }

    fn degree(&self) -> usize {
        3
    }

    fn centre(&self, index: usize) -> f64 {
        self.central_point()[index]
    }

    fn miss(&self, space: Space, point: &[f64]) -> f64 {
        let (given, centre) = (Point::from_column_slice(point), self.central_point());
        let is_enough = |step: f64| self.has_inside(space, &(given + step * centre));
        if is_enough(0.0) {
            0.0
        } else {
            bisect(16.0 * norm_inf(point), 0.0, f64::MANTISSA_DIGITS + 4, is_enough)
        }
    }

    fn project(&self, point: &mut [f64]) {
        let given = Point::from_column_slice(point);
        if self.has_inside(Space::Dual, &-given) {
            point.fill(0.0);
        } else if !self.has_inside(Space::Primal, &given) {
            point.copy_from_slice(self.nearest(&given).as_slice());
        }
    }

    fn holds_within(&self, point: &[f64], allowance: impl Fn(usize) -> f64) -> bool {
        let (point, allowance) = (Point::from_column_slice(point), Point::from_fn(|k, _| allowance(k)));
        self.loosened(&point, &allowance)
            .into_iter()
            .any(|moved| self.holds_with_margin(Space::Primal, &moved, 0.0))
    }

    fn surely_holds(&self, space: Space, point: &[f64]) -> bool {
        self.holds_with_margin(space, &Point::from_column_slice(point), CURVED_MARGIN)
    }

    fn write_partner(&self, z: &mut [f64], s: &[f64]) {
        z.copy_from_slice(self.partner(&Point::from_column_slice(s)).as_slice());
    }

    fn is_symmetric(&self) -> bool {
        false
    }

    fn scaling(self, _: Threads) -> Box<dyn Scaling> {
        Box::new(BarrierScaling::new(self))
    }

    /// The boundary has one normal, one ray, and so one direction left in which to curve.
    fn tie(&self, &Face { first_row, w, doubt }: &Face<'_>, ties: &mut Ties, _: Threads) -> Result<bool> {
        let (noise, mut w) = (NOISE * norm_inf(w), Point::from_column_slice(w));
        self.leave_axes(&mut w, noise);
        let split = |w: Point| {
            let mut s = w;
            self.project(s.as_mut_slice());
            [s, s - w].map(|part| Some(part).filter(|part| part.amax() > 4.0 * noise))
        };
        match split(w) {
            [_, None] => {}
            [None, _] => ties.hold(first_row..first_row + 3),
            [Some(s), Some(z)] => {
                let across = z.normalize().cross(&s.normalize());
                ties.push(first_row, z.normalize().iter().copied(), 0.0);
                ties.push(first_row, across.iter().copied(), self.curvature(&s, &z, &across).recip());
            }
        }
        let shift = doubt * self.central_point();
        let [inwards, outwards] = [w + shift, w - shift].map(|w| split(w).map(|part| part.is_some()));
        Ok(inwards != outwards)
    }
}

struct BarrierScaling<B> {
    barrier: B,
    z: Point,
    /// `−F′(z)` and `F″(z)`.
    shadow: Point,
    hessian: Option<Factored>,
    /// The spectrum of `H`.
    vectors: Matrix3<f64>,
    values: Point,
}

impl<B: Barrier> BarrierScaling<B> {
    /// It has no use until it is updated.
    fn new(barrier: B) -> Self {
        let zero = Point::zeros();
        Self { barrier, z: zero, shadow: zero, hessian: None, vectors: Matrix3::zeros(), values: zero }
    }

    fn own_spectrum(&self) -> Spectrum<'_> {
        Spectrum { vectors: self.vectors.as_slice(), values: self.values.as_slice() }
    }
}

impl<B: Barrier> Scaling for BarrierScaling<B> {
    fn update(&mut self, s: &[f64], z: &[f64]) {
        let (s, z) = (Point::from_column_slice(s), Point::from_column_slice(z));
        let ((shadow, hessian), partner) = (self.barrier.derivatives(&z), self.barrier.partner(&s));
        (self.z, self.shadow, self.hessian) = (z, shadow, hessian.factored());
        // Rounding has put `z` on the boundary. The factorisation will notice.
        let Some(hessian) = &self.hessian else { return self.values.fill(f64::NAN) };
        let (mu, shadow_mu) = (s.dot(&z) / 3.0, shadow.dot(&partner) / 3.0);
        let (s_offset, z_offset) = (s - mu * shadow, z - mu * partner);

        // The last column is what is left of F″ once z and its offset are eliminated.
        let axis = z.cross(&z_offset);
        let root = Matrix3::from_columns(&[
            s * (3.0 * mu).sqrt().recip(),
            s_offset * s_offset.dot(&z_offset).sqrt().recip(),
            axis * (mu / axis.dot(&hessian.solve(&axis))).sqrt(),
        ]);
        let is_sound = mu * shadow_mu - 1.0 > CENTRAL && root.sum().is_finite();
        (self.vectors, self.values) = decompose(if is_sound { root } else { mu.sqrt() * hessian.root() });
    }

    fn add_product(&self, out: &mut [f64], factor: f64, x: &[f64]) {
        self.own_spectrum().add_product(out, factor, x);
    }

    /// `−s − μF′(z) + ½F‴[dz, F″⁻¹ds]`.
    fn aim(&mut self, change: &mut [f64], s: &[f64], mu: f64, predicted: Option<(&[f64], &[f64])>) {
        let correction =
            predicted.zip(self.hessian.as_ref()).map_or(Point::zeros(), |((ds, dz), hessian)| {
                let pulled = hessian.solve(&Point::from_column_slice(ds));
                self.barrier.third(&self.z, &Point::from_column_slice(dz), &pulled) / 2.0
            });
        change.copy_from_slice((mu * self.shadow - Point::from_column_slice(s) + correction).as_slice());
    }

    fn step_to_boundary(&self, space: Space, point: &[f64], direction: &[f64], most: f64) -> f64 {
        let fits = |step: f64| {
            self.barrier.has_inside(space, &Point::from_fn(|k, _| point[k] + step * direction[k]))
        };
        match (0..60).map(|halvings| most / (1_u64 << halvings) as f64).find(|&step| fits(step)) {
            Some(step) if step < most => bisect(step, 2.0 * step, 8, fits),
            step => step.unwrap_or(0.0),
        }
    }

    fn entries(&self, visit: &mut dyn FnMut(usize, usize, f64)) {
        self.own_spectrum().entries(visit);
    }

    fn spectrum(&self) -> Option<Spectrum<'_>> {
        Some(self.own_spectrum())
    }
}

/// Newton's method from the left on a function that is monotone and curves so as never to overshoot.
/// `newton` gives the step at a point.
pub(super) fn climb(mut t: f64, newton: impl Fn(f64) -> f64) -> f64 {
    for _ in 0..100 {
        let step = newton(t);
        t += step.max(0.0);
        // The next step would be the square of this one.
        if step.is_nan() || step <= 1e-8 * t {
            break;
        }
    }
    t
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;

    use super::super::{Exponential, Power};
    use super::*;

    fn check(barrier: &impl Barrier) {
        let (z, step) = (barrier.central_point() + Point::new(0.2, -0.1, 0.3), 1e-6);
        let (a, b) = (Point::new(0.3, -0.7, 0.5), Point::new(-0.2, 0.4, 0.9));
        let (shadow, hessian) = barrier.derivatives(&z);
        assert_relative_eq!(shadow.dot(&z), 3.0, epsilon = 1e-12);
        let whole = |Hessian { normal, rest }| normal * normal.transpose() + rest;
        let (factored, hessian) = (hessian.factored().unwrap(), whole(hessian));
        assert_relative_eq!(hessian * z, shadow, epsilon = 1e-12);
        assert_relative_eq!(factored.solve(&shadow), z, epsilon = 1e-12);
        assert_relative_eq!(factored.root() * factored.root().transpose(), hessian, epsilon = 1e-12);
        assert_relative_eq!(barrier.partner(&shadow), z, epsilon = 1e-12);
        let (ahead, behind) = (barrier.derivatives(&(z + step * a)), barrier.derivatives(&(z - step * a)));
        assert_relative_eq!((behind.0 - ahead.0) / (2.0 * step), hessian * a, epsilon = 1e-7);
        assert_relative_eq!(
            (whole(ahead.1) - whole(behind.1)) * b / (2.0 * step),
            barrier.third(&z, &a, &b),
            epsilon = 1e-7
        );
    }

    /// The product of the eigenvalues is the square of the root's determinant, which is 1.
    #[test]
    fn an_eigenvalue_far_below_the_rounding_of_the_largest_keeps_its_digits() {
        let root = Matrix3::new(2.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 2.0)
            * Matrix3::from_diagonal(&Point::new(1e7, 1.0, 1e-7));
        let (vectors, values) = decompose(root);
        assert_relative_eq!(values.product(), 1.0, epsilon = 1e-12);
        assert_relative_eq!(vectors.tr_mul(&vectors), Matrix3::identity(), epsilon = 1e-13);
    }

    #[test]
    fn barriers_meet_their_identities_and_their_differences() {
        check(&Exponential);
        check(&Power(0.5));
        check(&Power(0.15));
    }
}
