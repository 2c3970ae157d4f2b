//! The second-order cone `t ≥ ‖x‖`, which is its own dual, with Nesterov and Todd's scaling.
//!
//! With `J = diag(1, −1, …, −1)`, the scaling is `H = W² = η²(2wwᵀ − J)` for a point `w` with `wᵀJw = 1`.
//! Complementarity is linearised at `λ = Wz = W⁻¹s`, in the product `a∘b = (aᵀb, a₀b₁ + b₀a₁)`.

use std::f64::consts::FRAC_1_SQRT_2;
use std::fmt;

use super::geometry::{Definition, DualMap, Geometry, Maps};
use super::scaling::{LARGEST_SPECTRAL, Scaling, Space, Spectrum};
use super::ties::{Face, Ties};
use crate::error::{Error, Result};
use crate::linalg::Threads;
use crate::linalg::vector::{self, add_scaled, compensated_sum, norm_inf};

/// Near the boundary `I − vvᵀ` is singular to rounding. This keeps it definite, and refinement takes it out again.
const MARGIN: f64 = 1e-12;

/// A determinant above this share of its terms is positive in spite of rounding.
const CLEAR: f64 = 1e-12;

/// The least share of its terms that the determinant of an iterate is. It then has a digit or two.
const LEAST_DEPTH: f64 = 32.0 * f64::EPSILON;

/// Each small term that is added to a large one rounds at its size, and over a long cone that would outweigh the determinant. So
/// the terms are added in blocks.
#[inline]
fn dot(a: &[f64], b: &[f64]) -> f64 {
    const BLOCK: usize = 256;
    if a.len() <= BLOCK {
        return vector::dot(a, b);
    }
    compensated_sum(a.chunks(BLOCK).zip(b.chunks(BLOCK)).map(|(a, b)| vector::dot(a, b)))
}

fn tail_norm(x: &[f64]) -> f64 {
    dot(&x[1..], &x[1..]).sqrt()
}

/// `xᵀJx`, factored so that it does not cancel near the boundary.
fn determinant(x: &[f64]) -> f64 {
    let tail = tail_norm(x);
    (x[0] - tail) * (x[0] + tail)
}

/// With its dimension.
pub(super) struct SecondOrder(pub(super) usize);

impl fmt::Display for SecondOrder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the second-order cone")
    }
}

impl Definition for SecondOrder {
    fn validate(&self, rows: usize) -> Result<()> {
        match (2..=rows).contains(&self.0) {
            true => Ok(()),
            false => Err(Error::argument(
                "the dimension of a second-order cone",
                "from 2 to the number of rows",
                self.0 as f64,
            )),
        }
    }

    fn dual_map(&self) -> Option<DualMap> {
        None
    }

    /// A Lorentz boost, along the axis that matters most.
    fn balance(&self, s: &[f64], z: &[f64], maps: &mut dyn Maps) -> Vec<f64> {
        let Some(k) = (1..self.0).max_by(|&a, &b| (s[a] * z[a]).abs().total_cmp(&(s[b] * z[b]).abs())) else {
            return Vec::new();
        };
        // The larger of `v₀ ± vₖ` over the smaller, which is found without cancellation as it is on the boundary.
        let skew = |v: &[f64]| {
            let (larger, rest) =
                (v[0] + v[k].abs(), (1..self.0).filter(|&i| i != k).map(|i| v[i] * v[i]).sum::<f64>());
            (larger / (v[0] - v[k].abs()).max(rest / larger)).powf(v[k].signum())
        };
        let boost = maps.factor(skew(s) / skew(z), 0.25);
        for (map, a, b) in [(0, 1.0, 1.0), (1, 0.5 / boost, 0.5 * boost)] {
            for (i, j, value) in [(0, 0, a), (0, k, b), (k, 0, a), (k, k, -b)] {
                maps.set(map, i, j, value);
            }
        }
        vec![boost]
    }
}

impl Geometry for SecondOrder {
    fn dimension(&self) -> usize {
        self.0
    }

    fn degree(&self) -> usize {
        1
    }

    fn centre(&self, index: usize) -> f64 {
        f64::from(index == 0)
    }

    fn miss(&self, _: Space, x: &[f64]) -> f64 {
        (tail_norm(x) - x[0]).max(0.0)
    }

    fn project(&self, x: &mut [f64]) {
        let tail = tail_norm(x);
        if tail > x[0] {
            let head = x[0].midpoint(tail).max(0.0);
            x.iter_mut().for_each(|entry| *entry = if head > 0.0 { *entry * head / tail } else { 0.0 });
            x[0] = head;
        }
    }

    fn holds_within(&self, x: &[f64], allowance: impl Fn(usize) -> f64) -> bool {
        let shrunk = (1..x.len()).map(|k| (x[k].abs() - allowance(k)).max(0.0).powi(2));
        shrunk.sum::<f64>().sqrt() <= x[0] + allowance(0)
    }

    fn surely_holds(&self, _: Space, x: &[f64]) -> bool {
        match x[1..].iter().filter(|&&entry| entry != 0.0).count() {
            0 | 1 => norm_inf(&x[1..]) <= x[0],
            _ => x[0] - tail_norm(x) > 8.0 * f64::EPSILON * norm_inf(x),
        }
    }

    /// `s⁻¹ = Js/sᵀJs`.
    fn write_partner(&self, z: &mut [f64], s: &[f64]) {
        let determinant = determinant(s);
        z.iter_mut().zip(s).for_each(|(z, s)| *z = -s / determinant);
        z[0] = -z[0];
    }

    fn is_symmetric(&self) -> bool {
        true
    }

    fn keep_inside(&self, x: &mut [f64]) {
        let least = (1.0 + LEAST_DEPTH) * dot(&x[1..], &x[1..]);
        if x[0] * x[0].abs() < least {
            x[0] = least.sqrt();
        }
    }

    fn scaling(self, _: Threads) -> Box<dyn Scaling> {
        Box::new(NesterovTodd::new(self.0))
    }

    fn tie(&self, &Face { first_row, w, doubt }: &Face<'_>, ties: &mut Ties, _: Threads) -> Result<bool> {
        let radius = tail_norm(w);
        let (slack, multiplier) = (radius + w[0], radius - w[0]);
        if slack <= 0.0 {
            ties.hold(first_row..first_row + w.len());
        } else if multiplier > 0.0 {
            let ray = w[1..].iter().map(|entry| entry / radius);
            ties.push(first_row, [-1.0].into_iter().chain(ray.clone()), 0.0);
            ties.hold_across(first_row + 1, ray, slack / multiplier);
        }
        Ok(slack.abs().min(multiplier.abs()) <= doubt)
    }
}

/// Moves `x` to the centre by the cone's own symmetry, where the step to the boundary is plain to see.
fn step_to_boundary(x: &[f64], direction: &[f64]) -> f64 {
    let size = determinant(x).sqrt();
    let head = (x[0] * direction[0] - dot(&x[1..], &direction[1..])) / size;
    let along = (head + direction[0]) / (x[0] + size);
    let tail: f64 = direction[1..].iter().zip(&x[1..]).map(|(d, x)| (d - along * x).powi(2)).sum();
    // Near the boundary that has few digits, and a step towards the apex could pass through it.
    if size > 0.0 { ((tail.sqrt() - head) / size).max(-direction[0] / x[0]).max(0.0).recip() } else { 0.0 }
}

struct NesterovTodd {
    eta: f64,
    dimension: usize,
    /// `w`, `λ` and a scratch vector; then, for a small cone, the eigenvalues and the eigenvectors.
    numbers: Vec<f64>,
}

impl NesterovTodd {
    /// It has no use until it is updated.
    fn new(dimension: usize) -> Self {
        let vectors = if dimension > LARGEST_SPECTRAL { 3 } else { 4 + dimension };
        Self { eta: 1.0, dimension, numbers: vec![0.0; vectors * dimension] }
    }

    fn w(&self) -> &[f64] {
        &self.numbers[..self.dimension]
    }

    /// Those three vectors, and the rest.
    fn parts(&mut self) -> [&mut [f64]; 4] {
        let mut rest = &mut self.numbers[..];
        let [w, lambda, scratch] = [(); 3].map(|()| rest.split_off_mut(..self.dimension).unwrap_or_default());
        [w, lambda, scratch, rest]
    }
}

/// With `w₁ = tu` for a unit vector `u`, the eigenvectors `(1, ±u)` have the eigenvalues `η²(w₀ + t)^±2`. The reflection that
/// takes `u` to the first axis gives the others, which have `η²`.
fn write_spectrum(values: &mut [f64], vectors: &mut [f64], eta: f64, w: &[f64]) {
    let (n, tail) = (w.len(), tail_norm(w));
    values.fill(eta * eta);
    if tail < f64::EPSILON {
        return vectors.iter_mut().enumerate().for_each(|(k, entry)| *entry = f64::from(k % (n + 1) == 0));
    }
    let (stretch, inverse) = ((w[0] + tail).powi(2), tail.recip());
    (values[0], values[1]) = (values[0] * stretch, values[1] / stretch);
    let mirror = |i: usize| inverse * w[i] + if i == 1 { 1.0_f64.copysign(w[1]) } else { 0.0 };
    for (k, vector) in vectors.chunks_exact_mut(n).enumerate() {
        if k < 2 {
            let along = if k == 0 { FRAC_1_SQRT_2 * inverse } else { -FRAC_1_SQRT_2 * inverse };
            vector.iter_mut().zip(w).for_each(|(entry, w)| *entry = along * w);
            vector[0] = FRAC_1_SQRT_2;
        } else {
            let share = mirror(k) / mirror(1).abs();
            (1..n).for_each(|i| vector[i] = f64::from(i == k) - share * mirror(i));
            vector[0] = 0.0;
        }
    }
}

/// `x ← Wx` for a `sign` of 1, and `x ← W⁻¹x` for −1.
fn scale(eta: f64, w: &[f64], sign: f64, x: &mut [f64]) {
    let (head, overlap) = (x[0], dot(&w[1..], &x[1..]));
    add_scaled(&mut x[1..], sign * head + overlap / (1.0 + w[0]), &w[1..]);
    x[0] = w[0] * head + sign * overlap;
    let factor = if sign > 0.0 { eta } else { eta.recip() };
    x.iter_mut().for_each(|x| *x *= factor);
}

impl Scaling for NesterovTodd {
    fn update(&mut self, s: &[f64], z: &[f64]) {
        let (s_size, z_size) = (determinant(s).sqrt(), determinant(z).sqrt());
        let length = (2.0 + 2.0 * dot(s, z) / (s_size * z_size)).sqrt();
        self.eta = (s_size / z_size).sqrt();
        let (eta, [w, lambda, _, spectrum]) = (self.eta, self.parts());
        for (w, (s, z)) in w.iter_mut().zip(s.iter().zip(z)) {
            *w = (s / s_size - z / z_size) / length;
        }
        w[0] = (1.0 + dot(&w[1..], &w[1..])).sqrt();
        // Wz, in a form whose terms do not cancel.
        let (s_head, z_head, half) = (s[0] / s_size, z[0] / z_size, length / 2.0);
        let size = (s_size * z_size).sqrt();
        for (lambda, (s, z)) in lambda.iter_mut().zip(s.iter().zip(z)) {
            *lambda = size * ((half + z_head) * s / s_size + (half + s_head) * z / z_size)
                / (s_head + z_head + length);
        }
        lambda[0] = size * half;
        if let Some((values, vectors)) = spectrum.split_at_mut_checked(s.len()) {
            write_spectrum(values, vectors, eta, w);
        }
    }

    fn add_product(&self, out: &mut [f64], factor: f64, x: &[f64]) {
        let factor = factor * self.eta * self.eta;
        add_scaled(out, 2.0 * factor * dot(self.w(), x), self.w());
        out[0] -= factor * x[0];
        add_scaled(&mut out[1..], factor, &x[1..]);
    }

    /// `−s + W(λ \ (μe − W⁻¹ds ∘ Wdz))`.
    fn aim(&mut self, change: &mut [f64], s: &[f64], mu: f64, predicted: Option<(&[f64], &[f64])>) {
        let (eta, [w, lambda, other, _]) = (self.eta, self.parts());
        change.fill(0.0);
        if let Some((ds, dz)) = predicted {
            change.copy_from_slice(ds);
            scale(eta, w, -1.0, change);
            other.copy_from_slice(dz);
            scale(eta, w, 1.0, other);
        }
        let (head, wanted) = (change[0], mu - dot(change, other));
        change[1..].iter_mut().zip(&other[1..]).for_each(|(a, b)| *a = -(other[0] * *a + head * b));

        let head = (lambda[0] * wanted - dot(&lambda[1..], &change[1..])) / determinant(lambda);
        change[1..]
            .iter_mut()
            .zip(&lambda[1..])
            .for_each(|(entry, l)| *entry = (*entry - head * l) / lambda[0]);
        change[0] = head;
        scale(eta, w, 1.0, change);
        add_scaled(change, -1.0, s);
    }

    fn step_to_boundary(&self, _: Space, point: &[f64], direction: &[f64], most: f64) -> f64 {
        // Most cones allow the whole step, which shows without a root or a division.
        let tail = point[1..].iter().zip(&direction[1..]).map(|(x, dx)| (x + most * dx).powi(2)).sum::<f64>();
        let head = point[0] + most * direction[0];
        if head > 0.0 && head.powi(2) - tail > CLEAR * point[0].powi(2).max(tail) {
            most
        } else {
            step_to_boundary(point, direction).min(most)
        }
    }

    fn extra_rows(&self) -> usize {
        if self.dimension > LARGEST_SPECTRAL { 2 } else { 0 }
    }

    fn spectrum(&self) -> Option<Spectrum<'_>> {
        let (values, vectors) = self.numbers[3 * self.dimension..].split_at_checked(self.dimension)?;
        Some(Spectrum { vectors, values })
    }

    /// A large `H` is `η²(I + uuᵀ − vvᵀ)`, along its two eigenvectors `(1, ±w₁/‖w₁‖)` with the eigenvalues
    /// `(w₀ ± ‖w₁‖)²`. As `I − vvᵀ` is definite, the system stays quasi-definite.
    fn entries(&self, visit: &mut dyn FnMut(usize, usize, f64)) {
        if let Some(spectrum) = self.spectrum() {
            return spectrum.entries(visit);
        }
        let (n, w, eta) = (self.dimension, self.w(), self.eta);
        let tail = tail_norm(w);
        let stretch = w[0] + tail;
        // Each eigenvalue's distance from 1, shared between the head and the tail of its vector.
        let (rise, fall) = (eta * (tail * stretch).sqrt(), eta * (tail / stretch).sqrt());
        for (i, w) in w.iter().enumerate() {
            let (u, v) = if i == 0 {
                (1.0, -1.0)
            } else if tail > 0.0 {
                (w / tail, w / tail)
            } else {
                (0.0, 0.0)
            };
            visit(i, i, -eta * eta);
            visit(i, n, rise * u);
            visit(i, n + 1, fall * v);
        }
        visit(n, n, 1.0);
        visit(n + 1, n + 1, -1.0 - MARGIN);
    }
}
