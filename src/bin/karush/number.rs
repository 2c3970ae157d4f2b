//! Numbers for people to read.

use std::ops::Range;

/// Ten significant digits.
pub fn readable(value: f64) -> String {
    shown(value, 10, 1e-4..1e12)
}

/// Six significant digits, as C's `%g` gives.
pub fn short(value: f64) -> String {
    to_digits(value, 6)
}

pub fn to_digits(value: f64, digits: usize) -> String {
    shown(value, digits, 1e-4..1e6)
}

/// A size outside `plain` gets an exponent.
fn shown(value: f64, digits: usize, plain: Range<f64>) -> String {
    let rounded: f64 = format!("{value:.*e}", digits - 1).parse().unwrap_or(value);
    if rounded == 0.0 || plain.contains(&rounded.abs()) {
        rounded.to_string()
    } else {
        format!("{rounded:e}")
    }
}
