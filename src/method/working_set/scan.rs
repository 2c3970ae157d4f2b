//! The two passes over a working set that each of its steps takes. It has at most [`TAGS`] members.

use pulp::{Simd, WithSimd};

use crate::linalg::lanes::{Lanes, Real, TAGS};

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

/// Adds each change times its row to the gradient, and finds the extremes. The riser's slope is the least in the digits that a tag
/// leaves.
pub(super) struct Update<'a, T> {
    pub(super) gradient: &'a mut [T],
    pub(super) change: [T; 2],
    pub(super) rows: [&'a [T]; 2],
    /// What each variable's separable term adds to its slopes.
    pub(super) up: &'a [T],
    pub(super) down: &'a [T],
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
        let (mut places, stride) = first_places(simd);
        let (mut rising, mut falling, ceiling) = (
            Lanes::splat(simd, T::infinity()),
            Lanes::splat(simd, T::neg_infinity()),
            Lanes::splat(simd, T::max_value()),
        );
        for k in 0..n {
            let change =
                changes[0].mul_add(Lanes::load(simd, first[k]), changes[1] * Lanes::load(simd, second[k]));
            let slope = Lanes::load(simd, gradient[k]) + change;
            gradient[k] = slope.register();
            rising = rising.min((slope + Lanes::load(simd, up[k])).min(ceiling).tagged(places));
            falling = falling.max(slope + Lanes::load(simd, down[k]));
            places = places + stride;
        }
        let (riser, falling) = (rising.least().tag(), -(falling.constant(0.0) - falling).least().as_());
        Extremes { rising: (self.gradient[riser] + self.up[riser]).as_(), riser, falling }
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
            (&Lanes::<S, T>::registers(self.diagonal)[..n], first_places(simd));
        let (zero, rising, own) =
            (Lanes::splat(simd, T::zero()), Lanes::splat(simd, self.rising), Lanes::splat(simd, self.own));
        debug_assert!(self.gradient.len() <= TAGS);
        let (mut best, floor) = (zero, Lanes::splat(simd, T::min_value()));
        for k in 0..n {
            let descent = (Lanes::load(simd, gradient[k]) + Lanes::load(simd, down[k]) - rising).max(zero);
            let concavity = Lanes::load(simd, row[k])
                .mul_add(zero.constant(2.0), zero - own - Lanes::load(simd, diagonal[k]));
            let change = descent * descent / concavity.min(zero.constant(-LEAST_CURVATURE));
            best = best.min(change.max(floor).tagged(places));
            places = places + stride;
        }
        Some(best.least()).filter(|change| change.is_normal()).map(T::tag)
    }
}

/// The tags of the first register's places, and what each register adds to the one before.
#[inline(always)]
fn first_places<S: Simd, T: Real>(simd: S) -> (Lanes<S, T>, Lanes<S, T>) {
    let first = Lanes::first_tags(simd);
    (first, first.constant(Lanes::<S, T>::COUNT as f64))
}
