//! The dual function along one multiplier.

use std::ops::RangeInclusive;

use super::axis::Axis;
use super::mark::{BLUE, INK, Mark, PALE_GREY, PALE_ORANGE, Shape, Spot, is_finite, lone_spots, rectangle};
use super::picture::{Panel, Picture};
use crate::error::{Error, ModelFault, Result};
use crate::lagrangian::Lagrangian;
use crate::model::{Constraint, Multipliers};

/// Each may cost a solve. With this many a kink is blunted by about a pixel, and round values are among the ends.
const STEPS: u32 = 400;

/// Draws the [dual function](Lagrangian::dual_function) as one multiplier runs over `range`, and the others stay
/// at `multipliers`. It is the one for `entry` of `constraint`, counted from 0 down the columns.
///
/// Where the function is infinite the picture is shaded. It is evaluated at some hundreds of even steps, and at
/// `multipliers` themselves, which are ringed: a function that is finite only there still shows.
///
/// # Errors
/// If the range is empty, is not finite or has values that the multiplier may not take; if the constraint has no such
/// entry, or is a symmetric matrix; and as for the dual function.
#[track_caller]
pub fn dual_function(
    lagrangian: &Lagrangian,
    multipliers: &Multipliers,
    constraint: Constraint,
    entry: usize,
    range: RangeInclusive<f64>,
) -> Result<Picture> {
    let (block, stored) = lagrangian.problem.checked()?.locate(constraint.target)?;
    let given = multipliers.matrix(constraint)?;
    if entry >= given.len() {
        return Err(ModelFault::Index { index: entry, length: given.len() }.here());
    }
    if stored.len() != given.len() {
        return Err(Error::Unsupported {
            what: format!("a picture along one entry of the symmetric matrix `{}`", block.name.text),
            advice: "choose a scalar or a vector constraint",
        });
    }
    let x = Axis::over(&block.entry_name(entry), &range)?;
    let spot_at = |value: f64| -> Result<Spot> {
        let mut moved = given.clone();
        moved[entry] = value;
        Ok((value, lagrangian.dual_function(&multipliers.clone().with(constraint, moved)?)?.value()))
    };
    let own = Some(given[entry]).filter(|own| range.contains(own)).map(spot_at).transpose()?;
    let steps = (0..=STEPS).map(|k| spot_at(x.at(f64::from(k) / f64::from(STEPS))));
    let mut curve = steps.chain(own.map(Ok)).collect::<Result<Vec<Spot>>>()?;
    curve.sort_by(|a, b| a.0.total_cmp(&b.0));
    curve.dedup();

    let mut y = Axis::around("dual function", curve.iter().map(|spot| spot.1), 0.06)?;
    if !curve.iter().any(is_finite) {
        y.ticks.clear();
    }
    let marks = vec![
        Mark::new(Shape::Area, PALE_GREY, bands(&curve, f64::NEG_INFINITY, &y)).labelled("−∞"),
        Mark::new(Shape::Area, PALE_ORANGE, bands(&curve, f64::INFINITY, &y)).labelled("+∞"),
        Mark::new(Shape::Dots, BLUE, lone_spots(&curve)),
        Mark::new(Shape::Line, BLUE, curve).labelled("dual function"),
        Mark::new(Shape::Rings, INK, own.filter(is_finite)).labelled("at the given multipliers"),
    ];
    let title = format!("The dual function along {}", x.name);
    Ok(Picture { title, size: Picture::WIDE, panels: vec![Panel { x, y, marks }] })
}

/// One polygon over all the stretches where the curve has this value, each out to the spots on either side of it.
fn bands(curve: &[Spot], value: f64, y: &Axis) -> Vec<Spot> {
    let steps = curve.windows(2).filter(|step| step.iter().any(|spot| spot.1 == value));
    let mut stretches = Vec::from_iter(steps.map(|step| (step[0].0, step[1].0)));
    stretches.dedup_by(|next, stretch| {
        let is_joined = next.0 == stretch.1;
        stretch.1 = if is_joined { next.1 } else { stretch.1 };
        is_joined
    });
    stretches.into_iter().flat_map(|(from, to)| rectangle((from, y.low), (to, y.high))).collect()
}
