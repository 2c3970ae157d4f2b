//! An axis: its range, and where it is ticked.

use std::ops::RangeInclusive;

use super::text::number;
use crate::error::{Error, Result};

/// Within these sizes, neither a range's width nor its ticks overflow or underflow.
const LARGEST: f64 = 1e300;
const NARROWEST: f64 = 1e-300;

/// In a range narrower than this share of its ends, the ticks would need more digits than fit beside them.
const RESOLUTION: f64 = 1e-8;
const TICK_DIGITS: usize = 11;

/// The most steps between ticks, and the same for labels longer than `LONG_LABEL`.
const STEPS: f64 = 8.0;
const STEPS_IF_LONG: f64 = 4.0;
const LONG_LABEL: usize = 7;

/// The most cells that get a label each.
const LABELLED_CELLS: usize = 12;

#[derive(Clone, Debug)]
pub(super) struct Axis {
    pub(super) name: String,
    pub(super) low: f64,
    pub(super) high: f64,
    pub(super) ticks: Vec<(f64, String)>,
}

impl Axis {
    /// Over a range that the user chose.
    pub(super) fn over(name: &str, range: &RangeInclusive<f64>) -> Result<Self> {
        let (low, high) = (*range.start(), *range.end());
        let expected = if !(low.abs() <= LARGEST && high.abs() <= LARGEST) {
            "finite, and within 1e300"
        } else if low >= high {
            "from a smaller number to a larger"
        } else if is_narrow(low, high) {
            "at least 1e-8 as wide as its ends are large"
        } else {
            return Ok(Self::ticked(name, low, high, 0.0));
        };
        Err(Error::argument(format!("the range of `{name}`"), expected, format!("{range:?}")))
    }

    /// Around the finite values, with a share of their spread to spare on each side.
    pub(super) fn around(name: &str, values: impl IntoIterator<Item = f64>, spare: f64) -> Result<Self> {
        let (low, high) = extent(values).unwrap_or_default();
        let size = low.abs().max(high.abs());
        if size > LARGEST {
            return Err(Error::Overflow { what: format!("the axis of `{name}`") });
        }
        let padding = match is_narrow(low, high) {
            false => spare * (high - low),
            true if size * RESOLUTION < NARROWEST => 1.0,
            true => 0.5 * size,
        };
        Ok(Self::ticked(name, low - padding, high + padding, 0.0))
    }

    /// For the whole numbers from 0 to `last`.
    pub(super) fn counting(name: &str, last: usize) -> Self {
        let last = last.max(1) as f64;
        Self::ticked(name, -0.02 * last, 1.02 * last, 1.0)
    }

    /// For values that are logarithms to base 10.
    pub(super) fn of_powers(name: &str, exponents: impl IntoIterator<Item = f64>) -> Self {
        let (low, high) = extent(exponents).unwrap_or_default();
        let mut axis = Self::ticked(name, (low - 0.2).floor(), (high + 0.2).ceil(), 1.0);
        for (exponent, label) in &mut axis.ticks {
            *label = if *exponent == 0.0 { "1".into() } else { format!("1e{label}") };
        }
        axis
    }

    /// With a cell of width 1 about each of 0, 1, 2, ….
    pub(super) fn of_cells(name: &str, labels: Vec<String>) -> Self {
        let (count, ticks) = (labels.len(), labels.into_iter().enumerate());
        let ticks = ticks.step_by(count.div_ceil(LABELLED_CELLS)).map(|(k, label)| (k as f64, label));
        Self { name: name.into(), low: -0.5, high: count as f64 - 0.5, ticks: ticks.collect() }
    }

    fn ticked(name: &str, low: f64, high: f64, least_step: f64) -> Self {
        let ticks_for = |steps: f64| {
            let values = round_values(low, high, ((high - low) / steps).max(least_step));
            Vec::from_iter(values.map(|value| (value, number(value, TICK_DIGITS))))
        };
        let mut ticks = ticks_for(STEPS);
        if ticks.iter().any(|(_, label)| label.chars().count() > LONG_LABEL) {
            ticks = ticks_for(STEPS_IF_LONG);
        }
        Self { name: name.into(), low, high, ticks }
    }

    /// The value that lies this share of the way along.
    pub(super) fn at(&self, share: f64) -> f64 {
        (1.0 - share) * self.low + share * self.high
    }

    pub(super) fn share_of(&self, value: f64) -> f64 {
        (value - self.low) / (self.high - self.low)
    }
}

fn is_narrow(low: f64, high: f64) -> bool {
    high - low < NARROWEST.max(RESOLUTION * low.abs().max(high.abs()))
}

/// The least and the greatest of the finite values.
pub(super) fn extent(values: impl IntoIterator<Item = f64>) -> Option<(f64, f64)> {
    let finite = values.into_iter().filter(|value| value.is_finite());
    finite.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

/// The multiples in the range of the first step of 1, 2 or 5 times a power of ten that is at least `least_step`.
fn round_values(low: f64, high: f64, least_step: f64) -> impl Iterator<Item = f64> {
    let power = 10.0_f64.powf(least_step.log10().floor());
    let step = power * [1.0, 2.0, 5.0].into_iter().find(|k| k * power >= least_step).unwrap_or(10.0);
    // The slack keeps a tick at an end from being lost to rounding.
    let (first, last) = ((low / step - 1e-6).ceil() as i64, (high / step + 1e-6).floor() as i64);
    (first..=last).map(move |k| k as f64 * step)
}
