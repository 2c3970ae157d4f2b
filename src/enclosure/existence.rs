//! The proof that a system of bounds and cones has an exact solution near a point.
//!
//! Let `E` be some rows that are pinned to values, `r` their residual at the point, and `σ > 0` at most the least singular value
//! of `E`. Then the least step that removes `r` is no longer than `‖r‖/σ`. Whatever holds throughout that ball, or follows
//! exactly from the pinned rows, holds at the end of the step.

use std::ops::Range;

use super::affine::Affine;
use super::definite::{RankWitness, least_singular_value};
use super::exact::Elimination;
use crate::cone::{Cone, Space};
use crate::interval::{Interval, Precise};

/// `(u, rows(u))` lies within the bounds, and each run of it in its cone.
pub(crate) struct System {
    pub(super) rows: Affine,
    pub(super) bounds: Vec<[f64; 2]>,
    pub(super) cones: Vec<(Cone, Space, Range<usize>)>,
}

/// A claim that a system has a solution. Nothing in it is trusted.
#[derive(Clone)]
pub(crate) struct Witness {
    /// Each entry is the sum of two numbers.
    pub(crate) point: Vec<[f64; 2]>,
    /// The value that each row is pinned to, where `rank` lists it as independent.
    pub(crate) values: Vec<f64>,
    /// The unit of each column's step; 0 for one that stays.
    pub(crate) units: Vec<f64>,
    pub(crate) rank: RankWitness,
}

/// A box that holds a solution of its system. Only [`System::enclose`] makes one.
pub(crate) struct Enclosure<'a> {
    system: &'a System,
    entries: Vec<Interval>,
}

/// Looks for a solution of any system that it is handed. It is not trusted.
pub(crate) type Search<'a> = &'a dyn for<'s> Fn(&'s System) -> Option<Enclosure<'s>>;

impl Enclosure<'_> {
    pub(super) fn columns(&self) -> &[Interval] {
        &self.entries[..self.system.rows.columns()]
    }

    pub(super) fn rows(&self) -> &[Interval] {
        &self.entries[self.system.rows.columns()..]
    }
}

impl System {
    pub(crate) fn rows(&self) -> &Affine {
        &self.rows
    }

    pub(crate) fn bounds(&self) -> &[[f64; 2]] {
        &self.bounds
    }

    pub(crate) fn cones(&self) -> &[(Cone, Space, Range<usize>)] {
        &self.cones
    }

    /// What the search finds, unless that solves some other system.
    pub(super) fn solved_by(&self, search: Search<'_>) -> Option<Enclosure<'_>> {
        search(self).filter(|found| std::ptr::eq(found.system, self))
    }

    /// Where a solution lies, if the witness proves that there is one.
    pub(crate) fn enclose(&self, witness: &Witness) -> Option<Enclosure<'_>> {
        let (n, Witness { point, values, units, rank }) = (self.rows.columns(), witness);
        let mut columns =
            Vec::from_iter(point.iter().map(|&[head, tail]| Precise { head, tail: tail.into() }));
        let residual =
            |&(i, scale): &(usize, f64)| self.rows.precise_value(i, &columns).above(values[i]) * scale;
        let norm = Interval::norm(rank.independent.iter().map(residual));
        if norm != Interval::ZERO {
            let radius =
                norm / least_singular_value(&self.rows.scaled(&rank.independent, units), &rank.root)?;
            columns
                .iter_mut()
                .zip(units)
                .for_each(|(u, &unit)| u.tail += Interval::within(radius.high()) * unit);
        }
        rank.independent.iter().all(|row| row.1.is_normal()).then_some(())?;

        let mut settled = vec![None; self.rows.rows()];
        for &(i, _) in &rank.independent {
            settled[i] = Some(self.within(n + i, Interval::from(values[i]).into())?);
        }
        rank.basis.iter().all(|&i| settled[i].is_some()).then_some(())?;
        let held = |j: usize| (units[j] == 0.0).then_some(point[j]);
        let elimination = Elimination { rows: &self.rows, held: &held, value: &|i| values[i] };
        for (&i, value) in rank.dependent.iter().zip(elimination.values(&rank.basis, &rank.dependent)?) {
            settled[i] = Some(value.within(self.bounds[n + i])?);
        }
        let rows = settled
            .iter()
            .enumerate()
            .map(|(i, settled)| settled.or_else(|| self.within(n + i, self.rows.precise_value(i, &columns))));
        let entries: Vec<Interval> =
            columns.iter().enumerate().map(|(j, &u)| self.within(j, u)).chain(rows).collect::<Option<_>>()?;
        let holds = |(cone, space, span): &(Cone, Space, Range<usize>)| {
            super::cones::holds(*cone, *space, &entries[span.clone()])
        };
        self.cones.iter().all(holds).then_some(Enclosure { system: self, entries })
    }

    /// The value, if it is sure to be within the bounds of this entry.
    fn within(&self, entry: usize, value: Precise) -> Option<Interval> {
        let [lower, upper] = self.bounds[entry];
        let holds = (lower == f64::NEG_INFINITY || value.above(lower).low() >= 0.0)
            && (upper == f64::INFINITY || value.above(upper).high() <= 0.0);
        Some(value.interval().clamped([lower, upper])).filter(|_| holds && value.interval().is_finite())
    }
}
