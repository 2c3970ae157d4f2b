//! The two passes over a working set that each of its steps takes.

use pulp::{Simd, WithSimd};

use crate::linalg::lanes::{Lanes, Real};

/// Stands for the curvature along a pair that has none, or a negative one.
pub(super) const LEAST_CURVATURE: f64 = 1e-12;

/// The least slope upwards and the greatest downwards. A step is worth taking if the first is below the second.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Extremes {
    pub(super) rising: f64,
    pub(super) falling: f64,
    /// Who has the first.
    pub(super) riser: usize,
}

/// Adds each change times its row to the gradient, and finds the extremes.
pub(super) struct Update<'a, T> {
    pub(super) gradient: &'a mut [T],
    pub(super) change: [T; 2],
    pub(super) rows: [&'a [T]; 2],
    /// What each variable's separable term adds to its slopes.
    pub(super) up: &'a [T],
    pub(super) down: &'a [T],
    /// `0, 1, 2, …`.
    pub(super) places: &'a [T],
}

impl<T: Real> WithSimd for Update<'_, T> {
    type Output = Extremes;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Extremes {
        let (gradient, changes) = (
            Lanes::<S, T>::registers_mut(self.gradient),
            [Lanes::splat(simd, self.change[0]), Lanes::splat(simd, self.change[1])],
        );
        let n = gradient.len();
        let (first, second) =
            (&Lanes::<S, T>::registers(self.rows[0])[..n], &Lanes::<S, T>::registers(self.rows[1])[..n]);
        let (up, down) = (&Lanes::<S, T>::registers(self.up)[..n], &Lanes::<S, T>::registers(self.down)[..n]);
        let (mut places, stride) = first_places(simd, self.places);
        let (mut rising, mut falling) =
            (Lanes::splat(simd, T::infinity()), Lanes::splat(simd, T::neg_infinity()));
        let mut riser = Lanes::splat(simd, T::zero());
        for k in 0..n {
            let change =
                changes[0].mul_add(Lanes::load(simd, first[k]), changes[1] * Lanes::load(simd, second[k]));
            let slope = Lanes::load(simd, gradient[k]) + change;
            gradient[k] = slope.register();
            let upwards = slope + Lanes::load(simd, up[k]);
            riser = upwards.if_less(rising, places, riser);
            places = places + stride;
            (rising, falling) = (rising.min(upwards), falling.max(slope + Lanes::load(simd, down[k])));
        }
        let (rising, riser) = least(rising, riser);
        Extremes { rising, riser, falling: -least(falling.constant(0.0) - falling, falling.constant(0.0)).0 }
    }
}

/// Finds the variable whose fall beside the riser gains most, to second order (Fan, Chen and Lin, 2005).
pub(super) struct Partner<'a, T> {
    pub(super) gradient: &'a [T],
    pub(super) down: &'a [T],
    /// The riser's slope, its row, and its entry of the diagonal.
    pub(super) rising: T,
    pub(super) row: &'a [T],
    pub(super) own: T,
    pub(super) diagonal: &'a [T],
    pub(super) places: &'a [T],
}

impl<T: Real> WithSimd for Partner<'_, T> {
    type Output = Option<usize>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Option<usize> {
        let gradient = Lanes::<S, T>::registers(self.gradient);
        let n = gradient.len();
        let (down, row) =
            (&Lanes::<S, T>::registers(self.down)[..n], &Lanes::<S, T>::registers(self.row)[..n]);
        let (diagonal, (mut places, stride)) =
            (&Lanes::<S, T>::registers(self.diagonal)[..n], first_places(simd, self.places));
        let (zero, rising, own) =
            (Lanes::splat(simd, T::zero()), Lanes::splat(simd, self.rising), Lanes::splat(simd, self.own));
        let (mut best, mut partner) = (zero, zero);
        for k in 0..n {
            let descent = (Lanes::load(simd, gradient[k]) + Lanes::load(simd, down[k]) - rising).max(zero);
            let curvature =
                Lanes::load(simd, row[k]).mul_add(zero.constant(-2.0), own + Lanes::load(simd, diagonal[k]));
            let gain = descent * descent / curvature.max(zero.constant(LEAST_CURVATURE));
            partner = best.if_less(gain, places, partner);
            places = places + stride;
            best = best.max(gain);
        }
        let (loss, partner) = least(zero - best, partner);
        (loss < 0.0).then_some(partner)
    }
}

/// The first register of places, and what each adds to the one before.
#[inline(always)]
fn first_places<S: Simd, T: Real>(simd: S, places: &[T]) -> (Lanes<S, T>, Lanes<S, T>) {
    let first = Lanes::load(simd, Lanes::<S, T>::registers(places)[0]);
    (first, first.constant(Lanes::<S, T>::COUNT as f64))
}

/// The least lane, and its place.
#[inline(always)]
fn least<S: Simd, T: Real>(values: Lanes<S, T>, places: Lanes<S, T>) -> (f64, usize) {
    let least = values.least();
    let place =
        Lanes::constant(values, least).if_less(values, values.constant(f64::INFINITY), places).least();
    (least, if place.is_finite() { place as usize } else { 0 })
}
