//! Cones of dimension 3 that are not their own duals, known by a barrier of the dual cone:
//! `F(z) = −log ψ(z) − Σ cᵢ log |zᵢ|`, of degree 3.
//!
//! The scaling and the corrector are Dahl and Andersen's (2022). `H` takes `z` to `s`, and also
//! the partner of `s` to the partner of `z`; in the one direction left it follows `μF″(z)`.

use nalgebra::{Matrix3, Vector3};

use super::{Scaling, Space, bisect};

pub(super) type Point = Vector3<f64>;

/// Closer to the central path than this, the second secant equation is only rounding.
const CENTRAL: f64 = 1e-4;

/// `normal·normalᵀ + rest`. Near the boundary the first part is far larger, and would drown the second.
#[derive(Clone, Copy)]
pub(super) struct Hessian {
    normal: Point,
    rest: Matrix3<f64>,
}

impl Hessian {
    fn matrix(&self) -> Matrix3<f64> {
        self.normal * self.normal.transpose() + self.rest
    }

    fn form(&self, a: &Point, b: &Point) -> f64 {
        self.normal.dot(a) * self.normal.dot(b) + a.dot(&(self.rest * b))
    }
}

pub(super) trait Barrier {
    fn centre(&self) -> Point;

    fn has_inside(&self, space: Space, point: &Point) -> bool;

    /// The nearest point of the cone to one that is neither inside it nor inside its polar.
    fn nearest(&self, point: &Point) -> Point;

    fn project(&self, point: &mut [f64]) {
        let given = Point::from_column_slice(point);
        if self.has_inside(Space::Dual, &-given) {
            point.fill(0.0);
        } else if !self.has_inside(Space::Primal, &given) {
            point.copy_from_slice(self.nearest(&given).as_slice());
        }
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

pub(super) struct BarrierScaling<B> {
    barrier: B,
    z: Point,
    /// `−F′(z)` and `F″(z)`.
    shadow: Point,
    hessian: Hessian,
    /// `H` is `rest` and the squares of these vectors. Multiplied out, rounding would drown its least eigenvalue.
    roots: [Point; 3],
    rest: Matrix3<f64>,
}

impl<B: Barrier> BarrierScaling<B> {
    /// The scaling is the identity until the first update.
    pub(super) fn new(barrier: B) -> Self {
        let z = barrier.centre();
        let (shadow, hessian) = barrier.derivatives(&z);
        Self { barrier, z, shadow, hessian, roots: [Point::zeros(); 3], rest: Matrix3::identity() }
    }
}

impl<B: Barrier> Scaling for BarrierScaling<B> {
    fn update(&mut self, s: &[f64], z: &[f64]) {
        let (s, z) = (Point::from_column_slice(s), Point::from_column_slice(z));
        let ((shadow, hessian), partner) = (self.barrier.derivatives(&z), self.barrier.partner(&s));
        (self.z, self.shadow, self.hessian) = (z, shadow, hessian);
        let (mu, shadow_mu) = (s.dot(&z) / 3.0, shadow.dot(&partner) / 3.0);
        let (s_offset, z_offset) = (s - mu * shadow, z - mu * partner);

        // What is left of F″ along the axis once z and its offset are eliminated.
        let axis = z.cross(&z_offset).normalize();
        let beside_z = |a: &Point, b: &Point| hessian.form(a, b) - shadow.dot(a) * shadow.dot(b) / 3.0;
        let rest =
            beside_z(&axis, &axis) - beside_z(&axis, &z_offset).powi(2) / beside_z(&z_offset, &z_offset);
        let overlap = s_offset.dot(&z_offset);
        let roots = [s / (3.0 * mu).sqrt(), s_offset / overlap.sqrt(), axis * (mu * rest).sqrt()];
        let is_sound =
            mu * shadow_mu - 1.0 > CENTRAL && rest > 0.0 && roots.iter().sum::<Point>().sum().is_finite();
        (self.roots, self.rest) = match is_sound {
            true => (roots, Matrix3::zeros()),
            false => ([mu.sqrt() * hessian.normal, Point::zeros(), Point::zeros()], mu * hessian.rest),
        };
    }

    fn add_product(&self, out: &mut [f64], factor: f64, x: &[f64]) {
        let x = Point::from_column_slice(x);
        let product = self.roots.iter().fold(self.rest * x, |sum, root| sum + root * root.dot(&x));
        out.iter_mut().zip(&product).for_each(|(out, entry)| *out += factor * entry);
    }

    /// `−s − μF′(z) + ½F‴[dz, F″⁻¹ds]`.
    fn aim(&mut self, change: &mut [f64], s: &[f64], mu: f64, predicted: Option<(&[f64], &[f64])>) {
        let (ds, dz) = predicted.unwrap_or((&[0.0; 3], &[0.0; 3]));
        let pulled = self
            .hessian
            .matrix()
            .cholesky()
            .map_or(Point::zeros(), |factor| factor.solve(&Point::from_column_slice(ds)));
        let correction = self.barrier.third(&self.z, &Point::from_column_slice(dz), &pulled) / 2.0;
        change.copy_from_slice((mu * self.shadow - Point::from_column_slice(s) + correction).as_slice());
    }

    fn step_to_boundary(&self, space: Space, point: &[f64], direction: &[f64], most: f64) -> f64 {
        let fits = |step: f64| {
            self.barrier.has_inside(space, &Point::from_fn(|k, _| point[k] + step * direction[k]))
        };
        match (0..60).map(|halvings| most / f64::from(halvings).exp2()).find(|&step| fits(step)) {
            Some(step) if step < most => bisect(step, 2.0 * step, 8, fits),
            step => step.unwrap_or(0.0),
        }
    }

    fn entries(&self, visit: &mut dyn FnMut(usize, usize, f64)) {
        let scaling = self.roots.iter().fold(self.rest, |sum, root| sum + root * root.transpose());
        (0..3).for_each(|j| (0..=j).for_each(|i| visit(i, j, -scaling[(i, j)])));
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
        let (z, step) = (barrier.centre() + Point::new(0.2, -0.1, 0.3), 1e-6);
        let (a, b) = (Point::new(0.3, -0.7, 0.5), Point::new(-0.2, 0.4, 0.9));
        let (shadow, hessian) = barrier.derivatives(&z);
        assert_relative_eq!(shadow.dot(&z), 3.0, epsilon = 1e-12);
        assert_relative_eq!(hessian.matrix() * z, shadow, epsilon = 1e-12);
        assert_relative_eq!(barrier.partner(&shadow), z, epsilon = 1e-12);
        let (ahead, behind) = (barrier.derivatives(&(z + step * a)), barrier.derivatives(&(z - step * a)));
        assert_relative_eq!((behind.0 - ahead.0) / (2.0 * step), hessian.matrix() * a, epsilon = 1e-7);
        assert_relative_eq!(
            (ahead.1.matrix() - behind.1.matrix()) * b / (2.0 * step),
            barrier.third(&z, &a, &b),
            epsilon = 1e-7
        );
    }

    #[test]
    fn barriers_meet_their_identities_and_their_differences() {
        check(&Exponential);
        check(&Power(0.5));
        check(&Power(0.15));
    }
}
