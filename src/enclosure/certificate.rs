//! Proved bounds on an optimal value.

use std::fmt;

use super::Unproved;
use crate::interval::Interval;
use crate::model::Sense;

/// Bounds on the optimal value that hold in exact arithmetic, or for each side the reason that it has none.
///
/// Both are +∞ for a minimisation that is proved infeasible, and −∞ for one that is proved unbounded. A maximisation has the reverse.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Certificate {
    /// The optimal value is at least this.
    pub lower: Result<f64, Unproved>,
    /// The optimal value is at most this.
    pub upper: Result<f64, Unproved>,
    sense: Sense,
}

impl Certificate {
    /// Of a minimisation.
    pub(crate) fn exactly(value: f64) -> Self {
        Self { lower: Ok(value), upper: Ok(value), sense: Sense::Minimize }
    }

    /// Of a minimisation, with a reason for each side.
    pub(crate) fn unproved(lower: Unproved, upper: Unproved) -> Self {
        Self { lower: Err(lower), upper: Err(upper), sense: Sense::Minimize }
    }

    /// Whether it proves that no point is feasible.
    pub fn proves_infeasible(&self) -> bool {
        self.is_exactly(self.sense.sign() * f64::INFINITY)
    }

    /// Whether it proves that the objective improves without end over the feasible points.
    pub fn proves_unbounded(&self) -> bool {
        self.is_exactly(self.sense.sign() * f64::NEG_INFINITY)
    }

    fn is_exactly(&self, value: f64) -> bool {
        self.lower == Ok(value) && self.upper == Ok(value)
    }

    /// The distance between the bounds, rounded up; +∞ if one is missing.
    pub fn gap(&self) -> f64 {
        match (&self.lower, &self.upper) {
            (Ok(lower), Ok(upper)) if lower == upper => 0.0,
            (Ok(lower), Ok(upper)) => (Interval::from(*upper) - *lower).high(),
            _ => f64::INFINITY,
        }
    }

    /// Keeps the better bound on each side, or else the later reason.
    pub(super) fn tighten(
        &mut self,
        lower: Option<Result<f64, Unproved>>,
        upper: Option<Result<f64, Unproved>>,
    ) {
        let sides =
            [(&mut self.lower, lower, f64::max as fn(f64, f64) -> f64), (&mut self.upper, upper, f64::min)];
        for (own, new, better) in sides {
            match (&*own, new) {
                (Ok(old), Some(Ok(new))) => *own = Ok(better(*old, new)),
                (Err(_), Some(new)) => *own = new,
                _ => {}
            }
        }
    }

    /// From the minimisation's to those of a problem with this sense.
    pub(super) fn in_sense(self, sense: Sense) -> Self {
        match sense {
            Sense::Minimize => self,
            Sense::Maximize => Self {
                lower: self.upper.map(|upper| 0.0 - upper),
                upper: self.lower.map(|lower| 0.0 - lower),
                sense,
            },
        }
    }

    /// The bounds on the sum of two minima.
    pub(crate) fn plus(self, other: &Self) -> Self {
        let side = |own: Result<f64, Unproved>, other: &Result<f64, Unproved>| {
            Ok(Interval::from(own?) + other.clone()?)
        };
        Self {
            lower: side(self.lower, &other.lower).map(Interval::low),
            upper: side(self.upper, &other.upper).map(Interval::high),
            sense: self.sense,
        }
    }
}

impl fmt::Display for Certificate {
    /// A line for each side, with any width for its label. The digits are those that read back as the same `f64`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = f.width().unwrap_or(16);
        [("proved lower", &self.lower), ("proved upper", &self.upper)].into_iter().try_for_each(
            |(side, bound)| match bound {
                Ok(value) => writeln!(f, "{side:width$}{value:?}"),
                Err(reason) => writeln!(f, "{side:width$}none: {reason}"),
            },
        )
    }
}
