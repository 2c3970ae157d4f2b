//! Solves a symmetric saddle-point system `K` that may be singular, in the sense of least squares.
//!
//! It factors `K + D`, where `D` is `δ` on the first block and `−δ` on the second, and refines. The null space of `K` splits along
//! the blocks, so `(K + D)⁻¹D` leaves it as it is, and shrinks all that is orthogonal to it. Repeating that map projects on the
//! null space, which tells whether there is one, and gives the pseudo-inverse.

use faer::Mat;

use super::active::coarse;
use crate::error::{Error, Result};
use crate::linalg::vector::{add_scaled, all_finite, larger, norm_inf, scale_each};
use crate::linalg::{Alarm, DenseLdl, Ordering, Pivoting, Sparse, SparseLdl, Threads};

/// The `δ` of a regular system, and that of a singular one. The factors can only show a null vector if `δ²` is well above rounding.
const SLIGHT: f64 = 1e-9;
const FIRM: f64 = 1e-6;

/// A system is regular if refinement takes a random error below this, and each round gains at least the given factor.
const VANISHED: f64 = 1e-6;
const LEAST_GAIN: f64 = 3.0;

/// An iteration ends at this relative error, or after so many rounds.
const ACCURACY: f64 = 1e-11;
const MOST_ROUNDS: usize = 25;

/// A right-hand side is in the range if no more than this share of it is outside.
const CONSISTENT: f64 = 1e-6;

const MOST_SCALING_PASSES: usize = 6;

/// Dense factors are faster up to the first order, and up to the second if one entry of the triangle in so many is stored.
const SMALL_ORDER: usize = 40;
const MOST_DENSE_ORDER: usize = 4000;
const DENSE_SHARE: usize = 5;

enum Factors {
    Dense(DenseLdl),
    Sparse(Box<SparseLdl>),
}

pub(super) struct System {
    /// The upper triangle, with zeros stored on its diagonal, and that diagonal. Both are scaled.
    upper: Sparse,
    diagonal: Vec<f64>,
    scales: Vec<f64>,
    /// `D`.
    shifts: Vec<f64>,
    factors: Factors,
    /// By how much a round of refinement shrinks the error of a regular system.
    contraction: f64,
    /// A random vector of the null space with entries of about 1, in scaled units, unless there is none.
    pub(super) null_vector: Option<Vec<f64>>,
    /// Once it has rung, iterations end early.
    pub(super) alarm: Alarm,
}

impl System {
    /// The first block has so many unknowns. The `scales` are a first guess at those that make the entries about 1.
    pub(super) fn new(
        (mut upper, mut diagonal): (Sparse, Vec<f64>),
        first_block: usize,
        mut scales: Vec<f64>,
        threads: Threads,
        alarm: &Alarm,
    ) -> Result<Self> {
        equilibrate(&mut upper, &mut diagonal, &mut scales);
        let order = diagonal.len();
        let is_full = order <= MOST_DENSE_ORDER && 2 * DENSE_SHARE * upper.nonzeros() >= order * order;
        let factors = if order <= SMALL_ORDER || is_full {
            Factors::Dense(DenseLdl::new(Mat::zeros(order, order), threads))
        } else {
            let ordering = Ordering::by_degree(&upper, &[])?.or_dissected(&upper, alarm);
            Factors::Sparse(Box::new(SparseLdl::in_order(upper.clone(), ordering, threads)?))
        };
        let (shifts, alarm) = (Vec::new(), alarm.clone());
        let mut system =
            Self { upper, diagonal, scales, shifts, factors, contraction: 0.0, null_vector: None, alarm };

        let mut random = fastrand::Rng::with_seed(0);
        let probe = Vec::from_iter((0..order).map(|_| 2.0 * random.f64() - 1.0));
        if !(system.factor(SLIGHT, first_block) && system.refines_away(probe.clone())) {
            system.null_vector = system.factor(FIRM, first_block).then(|| system.null_part(&probe));
            system.confirm(system.null_vector.as_deref().unwrap_or(&[f64::NAN]))?;
        }
        Ok(system)
    }

    fn factor(&mut self, shift: f64, first_block: usize) -> bool {
        self.shifts =
            (0..self.diagonal.len()).map(|k| if k < first_block { shift } else { -shift }).collect();
        let mut diagonal = self.diagonal.clone();
        add_scaled(&mut diagonal, 1.0, &self.shifts);
        match &mut self.factors {
            Factors::Sparse(ldl) => {
                ldl.alarm = self.alarm.clone();
                ldl.factor(&diagonal, Pivoting::Guarded).is_ok()
            }
            Factors::Dense(ldl) => {
                ldl.matrix.fill(0.0);
                self.upper.entries().for_each(|(i, j, value)| ldl.matrix[(j, i)] = value);
                diagonal.iter().enumerate().for_each(|(k, &value)| ldl.matrix[(k, k)] = value);
                ldl.factor(&self.alarm).is_ok()
            }
        }
    }

    /// Overwrites `b` with the solution of least norm among those of least residual, and tells whether that residual is zero.
    pub(super) fn solve(&mut self, b: &mut Vec<f64>) -> Result<bool> {
        scale_each(b, &self.scales);
        let (mut x, mut is_consistent) = (vec![0.0; b.len()], true);
        if self.null_vector.is_some() {
            let outside = self.null_part(b);
            is_consistent = norm_inf(&outside) <= CONSISTENT * norm_inf(b);
            add_scaled(b, -1.0, &outside);
            self.iterate(&mut x, 1.0, |this, x| this.solve_shifted(&this.residual(b, x, 0.0)));
            let idle = self.null_part(&x);
            add_scaled(&mut x, -1.0, &idle);
        } else {
            self.iterate(&mut x, self.contraction, |this, x| this.substitute(this.residual(b, x, 0.0)));
        }
        scale_each(&mut x, &self.scales);
        *b = x;
        self.confirm(b).map(|()| is_consistent)
    }

    fn confirm(&self, result: &[f64]) -> Result<()> {
        match self.alarm.cut_off() {
            None if all_finite(result) => Ok(()),
            cut_off => Err(Error::unfinished("the derivative", cut_off)),
        }
    }

    /// Whether refinement towards `Kx = 0` takes this point to zero.
    fn refines_away(&mut self, mut x: Vec<f64>) -> bool {
        let (zero, mut size) = (vec![0.0; x.len()], 1.0);
        while size > VANISHED {
            let step = self.substitute(self.residual(&zero, &x, 0.0));
            add_scaled(&mut x, 1.0, &step);
            let before = std::mem::replace(&mut size, norm_inf(&x));
            self.contraction = larger(self.contraction, size / before);
            if !all_finite(&x) || LEAST_GAIN * size > before || self.alarm.has_rung() {
                return false;
            }
        }
        true
    }

    /// The orthogonal projection on the null space.
    fn null_part(&mut self, vector: &[f64]) -> Vec<f64> {
        let (mut part, size) = (vector.to_vec(), norm_inf(vector));
        for _ in 0..MOST_ROUNDS {
            let mut change = part.clone();
            scale_each(&mut part, &self.shifts);
            part = self.solve_shifted(&part);
            add_scaled(&mut change, -1.0, &part);
            if norm_inf(&change) <= 1e2 * ACCURACY * size || self.alarm.has_rung() {
                break;
            }
        }
        part
    }

    /// `(K + D)⁻¹b`, without the errors of the factors.
    fn solve_shifted(&mut self, b: &[f64]) -> Vec<f64> {
        let mut x = vec![0.0; b.len()];
        self.iterate(&mut x, f64::EPSILON / (FIRM * FIRM), |this, x| {
            this.substitute(this.residual(b, x, 1.0))
        });
        x
    }

    /// Adds steps to `x` while they shrink, until the error is small. Each leaves about this `contraction` of itself in error.
    fn iterate(&mut self, x: &mut [f64], contraction: f64, step: impl Fn(&mut Self, &[f64]) -> Vec<f64>) {
        let mut last = f64::INFINITY;
        for _ in 0..MOST_ROUNDS {
            let step = step(self, x);
            add_scaled(x, 1.0, &step);
            let length = norm_inf(&step);
            if contraction * length <= ACCURACY * norm_inf(x) || length > 0.9 * last || self.alarm.has_rung()
            {
                break;
            }
            last = length;
        }
    }

    /// `b − (K + share·D)x`.
    fn residual(&self, b: &[f64], x: &[f64], share: f64) -> Vec<f64> {
        let (mut residual, mut product) = (b.to_vec(), vec![0.0; x.len()]);
        if norm_inf(x) > 0.0 {
            let negated = Vec::from_iter(x.iter().map(|x| -x));
            self.upper.add_both_products(&mut residual, &negated, &mut product, x);
            for (k, entry) in residual.iter_mut().enumerate() {
                *entry -= product[k] + (self.diagonal[k] + share * self.shifts[k]) * x[k];
            }
        }
        residual
    }

    fn substitute(&mut self, mut b: Vec<f64>) -> Vec<f64> {
        match &mut self.factors {
            Factors::Dense(ldl) => ldl.solve(&mut b),
            Factors::Sparse(ldl) => ldl.solve(&mut b),
        }
        b
    }
}

/// Applies the `scales`, and improves them by Ruiz's passes.
fn equilibrate(upper: &mut Sparse, diagonal: &mut [f64], scales: &mut [f64]) {
    let mut factors = scales.to_vec();
    for pass in 1.. {
        upper.scale(&factors, &factors);
        diagonal.iter_mut().zip(&factors).for_each(|(entry, factor)| *entry *= factor * factor);
        let mut largest = Vec::from_iter(diagonal.iter().map(|entry| entry.abs()));
        for j in 0..diagonal.len() {
            let mut own = largest[j];
            for (i, value) in upper.column(j) {
                (own, largest[i]) = (larger(own, value.abs()), larger(largest[i], value.abs()));
            }
            largest[j] = own;
        }
        factors =
            largest.iter().map(|&size| if size > 0.0 { coarse(size.sqrt().recip()) } else { 1.0 }).collect();
        if pass == MOST_SCALING_PASSES || factors.iter().all(|&factor| factor == 1.0) {
            break;
        }
        scale_each(scales, &factors);
    }
}
