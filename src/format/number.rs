//! Numbers in files.

use std::fmt;

/// A bound of this size or more is infinite.
pub(super) const INFINITE: f64 = 1e20;

/// A cause, for the caller to give a line to.
pub(super) type Parsed<T> = Result<T, String>;

/// A word for a message, cut short if it is long.
pub(super) fn quoted(word: &str) -> String {
    let shown: String = word.chars().take(60).map(|c| if c.is_control() { '?' } else { c }).collect();
    format!("`{shown}{}`", if word.chars().nth(60).is_some() { "…" } else { "" })
}

/// Any number but NaN. The exponent may be Fortran's `D`.
fn any(word: &str) -> Parsed<f64> {
    let value = fast_float2::parse(word).or_else(|_| fast_float2::parse(word.replacen(['d', 'D'], "e", 1)));
    value.ok().filter(|value: &f64| !value.is_nan()).ok_or_else(|| match word {
        "" => "a number is missing".to_owned(),
        _ => format!("expected a number, found {}", quoted(word)),
    })
}

pub(super) fn finite(word: &str) -> Parsed<f64> {
    Some(any(word)?)
        .filter(|value| value.is_finite())
        .ok_or_else(|| format!("{} is not a finite number, or overflows", quoted(word)))
}

/// A bound or a right-hand side, which is infinite from [`INFINITE`] on.
pub(super) fn parse_bound(word: &str) -> Parsed<f64> {
    any(word).map(|value| if value.abs() >= INFINITE { value.signum() * f64::INFINITY } else { value })
}

/// Shows the fewest digits that read back as the same number.
pub(super) struct Exact(pub(super) f64);

impl fmt::Display for Exact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.abs() {
            0.0 => f.write_str("0"),
            f64::INFINITY => write!(f, "{:e}", 1e30_f64.copysign(self.0)),
            1e-4..1e15 => f.write_str(zmij::Buffer::new().format_finite(self.0).trim_end_matches(".0")),
            _ => write!(f, "{:e}", self.0),
        }
    }
}

/// Appends formatted text to a `String`, which cannot fail.
macro_rules! put {
    ($text:expr, $($arguments:tt)*) => {
        std::fmt::Write::write_fmt(&mut $text, format_args!($($arguments)*)).expect("a string takes any text")
    };
}
pub(super) use put;

/// A whole number less than `end`.
pub(super) fn below(word: &str, end: usize) -> Parsed<usize> {
    match word.parse::<usize>() {
        Ok(index) if index < end => Ok(index),
        Ok(_) => Err(format!("{word} is out of range: the limit is {}", end.saturating_sub(1))),
        Err(_) => Err(format!("expected a whole number in range, found {}", quoted(word))),
    }
}
