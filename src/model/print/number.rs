//! Numbers for reading, not for reading back.

use crate::linalg::scalar::significant;

/// Six significant digits, or up to twelve if those give the number exactly; with a true minus sign.
pub(super) fn number(value: f64) -> String {
    let rounded = if significant(value, 12) == value { value } else { significant(value, 6) }.abs();
    let size = match rounded {
        f64::INFINITY => "∞".to_owned(),
        _ if rounded == 0.0 || (1e-4..1e10).contains(&rounded) => rounded.to_string(),
        _ => format!("{rounded:e}"),
    };
    if value < 0.0 { format!("−{size}") } else { size }
}

/// Joins terms into a sum. A term is a coefficient and what it multiplies, which may be nothing.
pub(super) fn sum_of(terms: impl IntoIterator<Item = (f64, String)>) -> String {
    let mut text = String::new();
    for (coefficient, factor) in terms {
        text += match (text.is_empty(), coefficient < 0.0) {
            (true, false) => "",
            (true, true) => "−",
            (false, false) => " + ",
            (false, true) => " − ",
        };
        text += &match number(coefficient.abs()) {
            size if factor.is_empty() => size,
            size if size == "1" => factor,
            size if factor.starts_with("1/") => format!("{size}{}", &factor[1..]),
            size => format!("{size} {factor}"),
        };
    }
    if text.is_empty() { "0".into() } else { text }
}
