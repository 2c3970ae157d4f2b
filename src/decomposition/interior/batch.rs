//! The data and the iterate of as many blocks with one layout as there are lanes.

use std::sync::Arc;

use super::fill::Factor;
use super::lanes::Lanes;
use super::layout::{Layout, NONE, Role, for_each_entry};
use crate::decomposition::piece::Piece;
use crate::program::Candidate;

/// A block on its way into a batch.
pub(super) struct Member {
    pub(super) index: usize,
    pub(super) piece: Piece,
    /// What counts as 1 in each of its columns and rows, if its coefficients are to be about 1.
    pub(super) units: Arc<[f64]>,
}

/// What the scenarios of a stochastic program mostly have in common.
#[derive(PartialEq)]
pub(super) struct Coefficients<V> {
    pub(super) matrix: Vec<V>,
    pub(super) units: Vec<V>,
}

/// A point, or a direction.
#[derive(Clone)]
pub(super) struct Vectors<V> {
    /// The variables and the rows' multipliers, and then the ports.
    pub(super) u: Vec<V>,
    /// The slack and the multiplier of each side.
    pub(super) t: Vec<V>,
    pub(super) w: Vec<V>,
}

/// How an iterate is read.
#[derive(Clone, Copy, Default)]
pub(super) struct Readout {
    /// On a face, the residual of each column is the reduced cost that its bound takes up.
    pub(super) is_on_face: bool,
    /// A variable that is within the first of these of a bound or of zero is put there, and a multiplier below the second is zero.
    /// They are for a unit and a weight of 1.
    pub(super) noise: [f64; 2],
}

pub(super) struct Batch<V> {
    /// The index of each block. Any further lanes repeat the first.
    pub(super) members: Vec<usize>,
    /// 1 in the lanes of the members, and 0 in the others.
    pub(super) mask: V,
    /// Of its barrier, and of its costs, which may be less.
    pub(super) weight: V,
    pub(super) own_weight: V,
    pub(super) coefficients: Arc<Coefficients<V>>,
    /// A column's cost, or minus the limit of an equality.
    pub(super) constants: Vec<V>,
    /// Of the sides.
    pub(super) limits: Vec<V>,
    pub(super) point: Vectors<V>,
    pub(super) direction: Vectors<V>,
    pub(super) trial: Vectors<V>,
    /// Of the equations, and of the definitions of the slacks.
    pub(super) residuals: Vec<V>,
    pub(super) side_residuals: Vec<V>,
    pub(super) pivots: Vec<V>,
    entries: Vec<V>,
}

impl<V: Lanes> Batch<V> {
    /// About how much memory one takes, with its coefficients and two answers.
    pub(super) fn bytes(layout: &Layout) -> f64 {
        ((11 * layout.order() + 8 * layout.signs.len() + layout.matrix.len() + layout.fill.own())
            * size_of::<V>()) as f64
    }

    /// It shares the `previous` coefficients if they are the same.
    pub(super) fn new(layout: &Layout, members: &[Member], previous: Option<&Arc<Coefficients<V>>>) -> Self {
        let member = |lane: usize| members.get(lane).unwrap_or(&members[0]);
        let mut matrix =
            vec![V::ZERO; layout.matrix.len() + if layout.has_diagonal { layout.order() } else { 0 }];
        layout.ones.iter().for_each(|&slot| matrix[slot] = V::splat(1.0));
        for lane in 0..V::COUNT {
            let mut slots = layout.slots.iter();
            for_each_entry(&member(lane).piece.qp, |_, _, value| {
                if let Some(&slot) = slots.next().filter(|&&slot| slot != NONE) {
                    matrix[slot as usize].lanes_mut()[lane] = value;
                }
            });
        }
        let (count, sides) = (layout.unknowns.len(), layout.signs.len());
        let zeros =
            || Vectors { u: vec![V::ZERO; layout.order()], t: vec![V::ZERO; sides], w: vec![V::ZERO; sides] };
        let (mut point, mut constants, mut limits) = (zeros(), vec![V::ZERO; count], vec![V::ZERO; sides]);
        let qp = |lane: usize| &member(lane).piece.qp;
        for (k, unknown) in layout.unknowns.iter().enumerate() {
            let index = unknown.index as usize;
            if unknown.role.is_column() {
                constants[k] = V::from_fn(|lane| qp(lane).linear[index]);
                point.u[k] = V::from_fn(|lane| qp(lane).clip(index, 0.0));
            } else if unknown.role == Role::Equality {
                constants[k] = V::from_fn(|lane| -qp(lane).lower[index]);
            }
            for side in unknown.sides() {
                limits[side] = V::from_fn(|lane| qp(lane).weighed_bound(index, -layout.signs[side]));
            }
        }
        let units =
            layout.unknowns.iter().map(|own| V::from_fn(|lane| member(lane).units[own.index as usize]));
        let coefficients = Coefficients { matrix, units: units.collect() };
        Self {
            members: members.iter().map(|member| member.index).collect(),
            mask: V::from_fn(|lane| f64::from(lane < members.len())),
            weight: V::ZERO,
            own_weight: V::from_fn(|lane| member(lane).piece.weight),
            coefficients: previous
                .filter(|old| ***old == coefficients)
                .cloned()
                .unwrap_or_else(|| Arc::new(coefficients)),
            constants,
            limits,
            point,
            direction: zeros(),
            trial: zeros(),
            residuals: vec![V::ZERO; count],
            side_residuals: vec![V::ZERO; sides],
            pivots: vec![V::ZERO; count],
            entries: vec![V::ZERO; layout.fill.own()],
        }
    }

    /// With the vector that it solves for.
    #[inline(always)]
    pub(super) fn factor<'a>(&'a mut self, layout: &'a Layout) -> (Factor<'a, V>, &'a mut [V]) {
        let Self { coefficients, entries, pivots, trial, .. } = self;
        (Factor { fill: &layout.fill, matrix: &coefficients.matrix, entries, pivots }, &mut trial.u)
    }

    /// An entry on the Hessian's diagonal.
    #[inline(always)]
    pub(super) fn curvature(&self, layout: &Layout, k: usize) -> V {
        if layout.has_diagonal { self.coefficients.matrix[layout.matrix.len() + k] } else { V::ZERO }
    }

    /// One block's point and multipliers, with zeros where it is linked.
    pub(super) fn candidate(
        &self,
        layout: &Layout,
        lane: usize,
        Readout { is_on_face, noise }: Readout,
    ) -> Candidate {
        let mut candidate = Candidate { x: vec![0.0; layout.sizes.0], y: vec![0.0; layout.sizes.1] };
        let own = |all: &V| all.lanes()[lane];
        for (k, unknown) in layout.unknowns.iter().enumerate() {
            let (index, value, unit) =
                (unknown.index as usize, own(&self.point.u[k]), own(&self.coefficients.units[k]));
            let of_sides = unknown.sides().map(|side| -layout.signs[side] * own(&self.point.w[side]));
            candidate.y[index] = match unknown.role {
                Role::Column if !is_on_face => of_sides.sum(),
                Role::Column | Role::Fixed => -own(&self.residuals[k]),
                _ if value.abs() * unit <= noise[1] * own(&self.weight) => 0.0,
                _ => value,
            };
            if unknown.role.is_column() {
                let mut rests = self.limits[unknown.sides()].iter().map(own).chain([0.0]);
                candidate.x[index] =
                    rests.find(|rest| (value - rest).abs() <= noise[0] * unit).unwrap_or(value);
            }
        }
        candidate
    }

    /// Visits the numbers of the iterate in the order of the piece's own columns and rows, which no layout changes.
    pub(super) fn visit_point(&mut self, layout: &Layout, by_index: &[usize], mut visit: impl FnMut(&mut V)) {
        for &k in by_index {
            visit(&mut self.point.u[k]);
            for side in layout.unknowns[k].sides() {
                visit(&mut self.point.t[side]);
                visit(&mut self.point.w[side]);
            }
        }
    }
}
