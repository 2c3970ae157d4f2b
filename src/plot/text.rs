//! Numbers and names, made fit for a picture.

use crate::linalg::scalar::significant;

/// The width of a typical character, as a share of the font's size. The viewer picks the font, so this is generous.
const CHARACTER_WIDTH: f64 = 0.6;

/// A number to so many significant digits, with an exponent if it is very large or very small.
pub(super) fn number(value: f64, digits: usize) -> String {
    // Adding zero turns −0 into 0.
    let rounded = significant(value, digits) + 0.0;
    let is_plain = rounded == 0.0 || (1e-3..1e7).contains(&rounded.abs());
    if is_plain { rounded.to_string() } else { format!("{rounded:e}") }.replace('-', "−")
}

/// About how many pixels the text takes in a font of this size.
pub(super) fn width(text: &str, size: f64) -> f64 {
    text.chars().count() as f64 * CHARACTER_WIDTH * size
}

/// The text cut to `max_width` pixels, without the characters that XML forbids even when escaped.
pub(super) fn fitted(text: &str, size: f64, max_width: f64) -> String {
    let most = (max_width / (CHARACTER_WIDTH * size)) as usize;
    let is_cut = text.chars().count() > most;
    let allowed = |c: char| {
        if c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}') { char::REPLACEMENT_CHARACTER } else { c }
    };
    text.chars().take(most.saturating_sub(is_cut.into())).map(allowed).chain(is_cut.then_some('…')).collect()
}
