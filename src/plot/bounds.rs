//! The primal and dual objectives over the iterations, and the gap between them.

use super::axis::Axis;
use super::mark::{BLUE, BREAK, Colour, INK, Mark, ORANGE, Shape, Spot, is_finite, lone_spots};
use super::picture::{Panel, Picture};
use crate::error::{Error, Result};

/// With more iterates than this, a dot for each would hide the line.
const DOTTED: usize = 60;

/// A long run is drawn in this many stretches, each about a pixel wide.
const STRETCHES: usize = 600;

/// Draws the objectives of iterates, each as `(iteration, primal, dual)`, above their gap on a logarithmic scale.
///
/// They may come from an [observer](crate::Problem::solve_observed), or from the
/// [history](crate::AscentRun::history) of a dual ascent. An infinite value is one that is not known, and is left out.
/// An observer's iterates need not be feasible, so their objectives may cross.
///
/// # Errors
/// If there is no iterate or no finite value, the iterations go backwards, or a value is NaN or over 10³⁰⁰ in size.
pub fn bounds(iterates: impl IntoIterator<Item = (usize, f64, f64)>) -> Result<Picture> {
    let (iterations, primal, dual): (Vec<usize>, Vec<f64>, Vec<f64>) = iterates.into_iter().collect();
    let series = |values: &[f64], colour: Colour| series(&iterations, values, colour);
    let (pairs, values) = (|| primal.iter().zip(&dual), || primal.iter().chain(&dual).copied());
    let &last =
        iterations.last().ok_or_else(|| Error::argument("the number of iterates", "at least 1", 0))?;
    if !iterations.is_sorted() {
        return Err(Error::argument("the iterations", "in order", "out of it"));
    }
    if let Some(k) = pairs().position(|(primal, dual)| primal.is_nan() || dual.is_nan()) {
        return Err(Error::argument(format!("an objective of iterate {k}"), "a number", f64::NAN));
    }
    if !values().any(f64::is_finite) {
        return Err(Error::argument("some objective of the iterates", "finite", "infinite throughout"));
    }

    let x = Axis::counting("iteration", last);
    let ([primal_line, primal_dots], [dual_line, dual_dots]) = (series(&primal, ORANGE), series(&dual, BLUE));
    let marks = vec![primal_line.labelled("primal"), primal_dots, dual_line.labelled("dual"), dual_dots];
    let mut panels = vec![Panel { x: x.clone(), y: Axis::around("objective", values(), 0.06)?, marks }];

    // A logarithmic scale has no zero, so a gap that has closed is drawn at the size of rounding.
    let gap = |(primal, dual): (&f64, &f64)| (primal - dual).abs().max(f64::EPSILON * primal.abs());
    let exponents = Vec::from_iter(pairs().map(gap).map(f64::log10));
    if exponents.iter().any(|exponent| exponent.is_finite()) {
        let marks = series(&exponents, INK).into();
        panels.push(Panel { x, y: Axis::of_powers("gap", exponents), marks });
    }
    Ok(Picture { title: "The duality gap".into(), size: Picture::WIDE, panels })
}

/// A line, and dots: for all of a short run, and otherwise for the values that no line reaches.
fn series(iterations: &[usize], values: &[f64], colour: Colour) -> [Mark; 2] {
    let spots = Vec::from_iter(iterations.iter().zip(values).map(|(&k, &value)| (k as f64, value)));
    let mut line = Vec::from_iter(spots.chunks(values.len().div_ceil(STRETCHES)).flat_map(extremes));
    line.dedup();
    let dots = match values.len() <= DOTTED {
        true => Mark::new(Shape::Dots, colour, spots),
        false => Mark::new(Shape::Dots, colour, lone_spots(&line)),
    };
    [Mark::new(Shape::Line, colour, line), dots]
}

/// The lowest and the highest spot of a stretch, in their order, so that no spike is lost.
fn extremes(stretch: &[Spot]) -> [Spot; 2] {
    let (known, by_value) =
        (stretch.iter().copied().filter(is_finite), |a: &Spot, b: &Spot| a.1.total_cmp(&b.1));
    match known.clone().min_by(by_value).zip(known.max_by(by_value)) {
        Some((low, high)) if low.0 <= high.0 => [low, high],
        Some((low, high)) => [high, low],
        None => [BREAK; 2],
    }
}
