//! The user's functions: from above by their values in intervals, and from below by tangents, since they are declared convex.

use super::program::no_bounds;
use super::proof::Tangents;
use super::{Enclosed, Proved, Unproved};
use crate::interval::Interval;
use crate::model::Epigraph;

impl Enclosed {
    pub(crate) fn functions(&self) -> &[Epigraph] {
        &self.functions
    }

    /// A relaxation without functions. Their rows lose their bounds, and a new row holds each function's tangent at each of its
    /// points, which must be inside its domain.
    pub(super) fn with_tangents(&self, points: &Tangents) -> Proved<Self> {
        assert_eq!(points.len(), self.functions.len(), "each function has its points");
        let mut relaxed = Self { functions: Vec::new(), ..self.clone() };
        for (term, points) in self.functions.iter().zip(points) {
            let bounds = std::mem::replace(&mut relaxed.bounds[self.columns() + term.row], no_bounds());
            for point in points {
                let u = Vec::from_iter(point.iter().map(|&u| Interval::from(u)));
                let (value, gradient) = enclose(term, &u)?.ok_or(Unproved::Multipliers)?;
                let intercept =
                    gradient.iter().zip(&u).fold(value, |sum, (&derivative, &u)| sum - derivative * u);
                let mut row = Vec::from_iter(
                    term.columns().zip(gradient).map(|(j, derivative)| (j, derivative * term.weight)),
                );
                row.extend(self.rows.row(term.row));
                row.sort_by_key(|entry| entry.0);
                relaxed.rows.push(row, self.rows.offset(term.row) + intercept * term.weight);
                relaxed.bounds.push(bounds);
            }
        }
        Ok(relaxed)
    }

    /// Confirms that the functions' rows hold throughout a box.
    pub(super) fn confirm_functions(&self, x: &[Interval]) -> Proved<()> {
        self.functions.iter().try_for_each(|term| {
            let (value, _) = enclose(term, &x[term.columns()])?.ok_or(Unproved::Point)?;
            let activity = self.rows.value(term.row, x) + value * term.weight;
            (activity.high() <= self.bounds[self.columns() + term.row][1].low())
                .then_some(())
                .ok_or(Unproved::Point)
        })
    }
}

fn enclose(term: &Epigraph, u: &[Interval]) -> Proved<Option<(Interval, Vec<Interval>)>> {
    let tape = term.function.tape().ok_or(Unproved::Unsupported("a function with supplied derivatives"))?;
    Ok(tape.enclose(u).filter(|_| term.function.surrounds(u)))
}
