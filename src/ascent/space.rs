//! The multipliers of the relaxed sides as one vector, and the set that it must stay in.

use std::ops::Range;

use crate::cone::Cone;
use crate::error::Result;
use crate::lagrangian::Lagrangian;
use crate::model::{Multipliers, Problem, Side};

/// The dual function and a supergradient at some multipliers.
#[derive(Clone, Default)]
pub(crate) struct Tangent {
    pub(crate) lambda: Vec<f64>,
    pub(crate) value: f64,
    pub(crate) supergradient: Vec<f64>,
}

/// A term `λ·sign·(activity − limit)` of the Lagrangian.
struct Coordinate {
    index: usize,
    sign: f64,
    limit: f64,
    /// 0 for an inequality, and otherwise −∞.
    floor: f64,
}

impl Coordinate {
    /// Those of one entry: one for an equality that is relaxed, and otherwise one for each finite side that is.
    fn of(
        index: usize,
        [lower, upper]: [f64; 2],
        is_relaxed: [bool; 2],
        is_cone: bool,
    ) -> impl Iterator<Item = Self> {
        let side = |k: usize, sign: f64, limit: f64| {
            is_relaxed[k].then_some(Self { index, sign, limit, floor: 0.0 })
        };
        let sides = match lower == upper && is_relaxed == [true; 2] {
            true => [
                Some(Self {
                    index,
                    sign: if is_cone { -1.0 } else { 1.0 },
                    limit: lower,
                    floor: f64::NEG_INFINITY,
                }),
                None,
            ],
            false => [side(0, -1.0, lower), side(1, 1.0, upper)],
        };
        sides.into_iter().flatten().filter(|own| own.limit.is_finite())
    }
}

pub(crate) struct Space {
    coordinates: Vec<Coordinate>,
    /// The runs of coordinates that lie in the duals of these cones.
    cones: Vec<(Range<usize>, Cone)>,
}

impl Space {
    pub(super) fn new(lagrangian: &Lagrangian, [lower, upper]: &[Vec<f64>; 2]) -> Self {
        let (mut coordinates, mut cones) = (Vec::new(), Vec::new());
        for (target, block, span) in lagrangian.problem.model().blocks() {
            let [relaxes_lower, relaxes_upper] =
                [Side::Lower, Side::Upper].map(|side| !lagrangian.kept.has(target, side));
            if let Some(cone) = block.bounds.cone().filter(|_| relaxes_lower) {
                let starts = (coordinates.len()..coordinates.len() + span.len()).step_by(cone.dimension());
                cones.extend(starts.map(|start| (start..start + cone.dimension(), cone)));
            }
            for index in span {
                let (limits, is_cone) = ([lower[index], upper[index]], block.bounds.cone().is_some());
                coordinates.extend(Coordinate::of(index, limits, [relaxes_lower, relaxes_upper], is_cone));
            }
        }
        Self { coordinates, cones }
    }

    /// For rows with these limits, all relaxed.
    pub(crate) fn of_limits([lower, upper]: &[Vec<f64>; 2]) -> Self {
        let coordinates =
            (0..lower.len()).flat_map(|k| Coordinate::of(k, [lower[k], upper[k]], [true; 2], false));
        Self { coordinates: coordinates.collect(), cones: Vec::new() }
    }

    pub(super) fn len(&self) -> usize {
        self.coordinates.len()
    }

    pub(super) fn has_cones(&self) -> bool {
        !self.cones.is_empty()
    }

    /// The least that each coordinate may be, cones aside.
    pub(super) fn floors(&self) -> impl Iterator<Item = f64> {
        self.coordinates.iter().map(|coordinate| coordinate.floor)
    }

    /// Whether each coordinate takes part in a step. One that rests on its floor, and would sink, does not.
    pub(super) fn free(&self, at: &Tangent) -> impl Iterator<Item = bool> {
        let slopes = at.lambda.iter().zip(&at.supergradient).zip(self.floors());
        slopes.map(|((&lambda, &slope), floor)| lambda > floor || slope > 0.0)
    }

    /// The nearest point of the set to `from + length·direction`.
    pub(super) fn moved(&self, from: &[f64], length: f64, direction: &[f64]) -> Vec<f64> {
        let entries = from.iter().zip(direction).zip(self.floors());
        let mut moved =
            Vec::from_iter(entries.map(|((from, step), floor)| (from + length * step).max(floor)));
        for (span, cone) in &self.cones {
            // Moreau: the projection onto the dual cone is λ + Π(−λ).
            let mut opposite = Vec::from_iter(moved[span.clone()].iter().map(|lambda| -lambda));
            cone.project(&mut opposite);
            moved[span.clone()].iter_mut().zip(opposite).for_each(|(lambda, part)| *lambda += part);
        }
        moved
    }

    pub(crate) fn supergradient(&self, activities: &[f64]) -> Vec<f64> {
        self.coordinates.iter().map(|own| own.sign * (activities[own.index] - own.limit)).collect()
    }

    /// The multiplier of the upper side less that of the lower, for each of so many entries.
    pub(crate) fn net(&self, lambda: &[f64], entries: usize) -> Vec<f64> {
        let mut net = vec![0.0; entries];
        self.coordinates.iter().zip(lambda).for_each(|(own, lambda)| net[own.index] += own.sign * lambda);
        net
    }

    pub(crate) fn coordinates_of_net(&self, net: &[f64]) -> Vec<f64> {
        self.coordinates.iter().map(|own| (own.sign * net[own.index]).max(own.floor)).collect()
    }

    pub(super) fn multipliers(&self, problem: &Problem, lambda: &[f64]) -> Multipliers {
        let mut multipliers = Multipliers::zero(problem);
        for (own, net) in self.coordinates.iter().zip(lambda).map(|(own, lambda)| (own, own.sign * lambda)) {
            multipliers.lower[own.index] += (-net).max(0.0);
            multipliers.upper[own.index] += net.max(0.0);
        }
        multipliers
    }

    #[track_caller]
    pub(super) fn coordinates_of(&self, problem: &Problem, multipliers: &Multipliers) -> Result<Vec<f64>> {
        multipliers.check_in(problem.model())?;
        let lambda = |own: &Coordinate| match own.sign > 0.0 {
            _ if own.floor < 0.0 => own.sign * multipliers.net(own.index),
            true => multipliers.upper[own.index],
            false => multipliers.lower[own.index],
        };
        Ok(self.coordinates.iter().map(lambda).collect())
    }
}
