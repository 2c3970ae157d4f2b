//! The multipliers of the relaxed sides as one vector, and the set that it must stay in.

use std::ops::Range;

use crate::cone::Cone;
use crate::error::Result;
use crate::lagrangian::Lagrangian;
use crate::model::{Multipliers, Problem, Side};

/// A term `λ·sign·(activity − limit)` of the Lagrangian.
struct Coordinate {
    index: usize,
    sign: f64,
    limit: f64,
    /// 0 for an inequality, and otherwise −∞.
    floor: f64,
}

pub(super) struct Space {
    problem: Problem,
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
            if let Some(cone) = block.limits.cone().filter(|_| relaxes_lower) {
                let starts = (coordinates.len()..coordinates.len() + span.len()).step_by(cone.dimension());
                cones.extend(starts.map(|start| (start..start + cone.dimension(), cone)));
            }
            for index in span {
                let mut add = |sign: f64, limit: f64, floor: f64| {
                    coordinates.extend(limit.is_finite().then_some(Coordinate { index, sign, limit, floor }))
                };
                if lower[index] == upper[index] && relaxes_lower && relaxes_upper {
                    add(
                        if block.limits.cone().is_some() { -1.0 } else { 1.0 },
                        lower[index],
                        f64::NEG_INFINITY,
                    );
                    continue;
                }
                relaxes_lower.then(|| add(-1.0, lower[index], 0.0));
                relaxes_upper.then(|| add(1.0, upper[index], 0.0));
            }
        }
        Self { problem: lagrangian.problem.clone(), coordinates, cones }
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

    pub(super) fn supergradient(&self, activities: &[f64]) -> Vec<f64> {
        self.coordinates.iter().map(|own| own.sign * (activities[own.index] - own.limit)).collect()
    }

    pub(super) fn multipliers(&self, lambda: &[f64]) -> Multipliers {
        let mut multipliers = Multipliers::zero(&self.problem);
        for (own, net) in self.coordinates.iter().zip(lambda).map(|(own, lambda)| (own, own.sign * lambda)) {
            multipliers.lower[own.index] += (-net).max(0.0);
            multipliers.upper[own.index] += net.max(0.0);
        }
        multipliers
    }

    #[track_caller]
    pub(super) fn coordinates_of(&self, multipliers: &Multipliers) -> Result<Vec<f64>> {
        multipliers.check_in(self.problem.model())?;
        let lambda = |own: &Coordinate| match own.sign > 0.0 {
            _ if own.floor < 0.0 => own.sign * multipliers.net(own.index),
            true => multipliers.upper[own.index],
            false => multipliers.lower[own.index],
        };
        Ok(self.coordinates.iter().map(lambda).collect())
    }
}
