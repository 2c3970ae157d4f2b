//! The errors on a grid of settings, as a table of shades.

use std::fmt::Display;

use nalgebra::DMatrix;

use super::axis::Axis;
use super::mark::{BLUE, Colour, INK, Mark, ORANGE, PALE_GREY, Shape, WHITE, rectangle};
use super::picture::{Panel, Picture};
use super::text::number;
use crate::error::{Error, Result, within_limit};

/// With more rows or columns, a cell would be a few pixels wide.
const MAX_SIDE: usize = 100;

/// The most rows and columns that leave space for a number in each cell.
const NUMBERED: (usize, usize) = (20, 10);

const SIZE: (f64, f64) = (720.0, 480.0);

/// Draws the [errors](crate::svm::Tuning::errors) of a search, which have a row for each of the `costs` and a column for
/// each kernel. The `kernels` are what to call the columns: their values of γ, say.
///
/// A lower error is darker, and the first of the lowest is framed. Shades go by rank, so that the best cells differ
/// however bad the worst are. A NaN, where training did not converge, is grey.
///
/// # Errors
/// If the shapes do not match, a side is over 100, an error is infinite, or none is a number.
pub fn tuning(errors: &DMatrix<f64>, costs: &[f64], kernels: &[impl Display]) -> Result<Picture> {
    let (rows, columns) = errors.shape();
    if (rows, columns) != (costs.len(), kernels.len()) {
        let found = format!("{rows}×{columns} for {} costs and {} kernels", costs.len(), kernels.len());
        return Err(Error::argument("the errors", "a row for each cost by a column for each kernel", found));
    }
    within_limit("a side of the grid in a picture", rows.max(columns), MAX_SIDE)?;
    if let Some(error) = errors.iter().find(|error| error.is_infinite()) {
        return Err(Error::argument("each error of the grid", "finite or NaN", error));
    }
    let mut ranking = Vec::from_iter(errors.iter().copied().filter(|error| !error.is_nan()));
    ranking.sort_by(f64::total_cmp);
    ranking.dedup();
    let cells = || (0..rows).flat_map(|i| (0..columns).map(move |j| (i, j)));
    let Some(best) = cells().find(|&cell| Some(&errors[cell]) == ranking.first()) else {
        return Err(Error::argument("the number of errors that are known", "at least 1", 0));
    };

    let outline = |(i, j): (usize, usize)| {
        rectangle((j as f64 - 0.5, i as f64 - 0.5), (j as f64 + 0.5, i as f64 + 0.5))
    };
    let mut marks = Vec::new();
    for (i, j) in cells() {
        let error = errors[(i, j)];
        let darkness = 1.0 - ranking.partition_point(|&other| other < error) as f64 / ranking.len() as f64;
        let (ground, ink, words) = match error.is_nan() {
            true => (PALE_GREY, INK, "–".into()),
            false => (shade(darkness), if darkness > 0.75 { WHITE } else { INK }, number(error, 3)),
        };
        let cell = Mark::new(Shape::Area, ground, outline((i, j)));
        marks.push(if (i, j) == best { cell.labelled("darker is lower") } else { cell });
        if rows <= NUMBERED.0 && columns <= NUMBERED.1 {
            marks.push(Mark::new(Shape::Words(words), ink, [(j as f64, i as f64)]));
        }
    }
    marks.push(Mark::new(Shape::Line, ORANGE, outline(best)).labelled("best"));
    let x = Axis::of_cells("kernel", kernels.iter().map(ToString::to_string).collect());
    let y = Axis::of_cells("C", costs.iter().map(|&cost| number(cost, 5)).collect());
    Ok(Picture { title: "Cross-validated error".into(), size: SIZE, panels: vec![Panel { x, y, marks }] })
}

/// From white at 0 to blue at 1.
fn shade(darkness: f64) -> Colour {
    let mix = |full: u8| (255.0 - darkness * f64::from(255 - full)).round() as u8;
    Colour(mix(BLUE.0), mix(BLUE.1), mix(BLUE.2))
}
