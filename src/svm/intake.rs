//! What a model asks of new points, and does to them, before its kernel sees them.

use std::any::Any;
use std::num::NonZeroU64;

use super::Scaling;
use crate::error::{Error, Result};
use crate::kernel::{Dataset, Sample};

#[derive(Clone, Debug, Default)]
pub(crate) struct Intake {
    /// The number of features, if the training points were dense.
    pub(crate) width: Option<u32>,
    pub(crate) scaling: Option<Scaling>,
    /// The fingerprint of a scaling that the points must have been through, where the scaling itself is not at hand.
    pub(crate) origin: Option<NonZeroU64>,
}

impl Intake {
    /// For a model of these training points.
    pub(super) fn of<T: 'static>(points: &Dataset<T>) -> Self {
        Self {
            width: points.as_samples().and_then(|samples| shared(samples, Sample::width)),
            ..Self::default()
        }
    }

    /// From now on, refuses points that have not been through the scaling that the `centres` have, if any.
    pub(crate) fn demand_origin_of(&mut self, centres: &Dataset) {
        self.origin = shared(centres, Sample::origin);
    }

    /// The points as the kernel is to see them beside these centres.
    pub(crate) fn admit<T: 'static>(&self, points: &Dataset<T>, centres: &Dataset<T>) -> Result<Dataset<T>> {
        let (Some(samples), Some(centres)) = (points.as_samples(), centres.as_samples()) else {
            return Ok(points.clone());
        };
        self.check_width(samples, centres)?;
        let Some(scaling) = &self.scaling else {
            return match samples
                .iter()
                .position(|point| self.origin.is_some() && point.origin() != self.origin)
            {
                Some(row) => Err(Error::argument(
                    format!("point {row}, counted from 0,"),
                    "scaled as the training points were, or the model given their scaling (`with_scaling`)",
                    "left as it is",
                )),
                None => Ok(points.clone()),
            };
        };
        let scaled: &dyn Any = &scaling.apply_once(samples)?;
        Ok(scaled.downcast_ref::<Dataset<T>>().expect("the points are samples").clone())
    }

    /// A sparse point may leave any feature out, and beside sparse training points it may have new ones.
    fn check_width(&self, points: &Dataset, centres: &Dataset) -> Result<()> {
        let refuse = |row: usize, found: String| {
            let name = format!("the features of point {row}, counted from 0,");
            Err(Error::argument(name, "those that the model was trained on", found))
        };
        let mut least = self.width;
        for (row, point) in points.iter().enumerate() {
            match (point.width(), self.width) {
                (Some(found), Some(width)) if found != width => {
                    return refuse(row, format!("{found} in number; it needs {width}"));
                }
                (Some(found), None) => {
                    let least = *least.get_or_insert_with(|| self.largest_index(centres));
                    if found < least {
                        return refuse(row, format!("{found} in number; it needs at least {least}"));
                    }
                }
                (None, Some(width)) => {
                    let ends = [point.entries().next().map(|entry| entry.0), point.largest_index()];
                    if let Some(index) = ends.into_iter().flatten().find(|index| !(1..=width).contains(index))
                    {
                        return refuse(row, format!("feature {index}; it has the features 1 to {width}"));
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Of any feature that the model is known to use.
    fn largest_index(&self, centres: &Dataset) -> u32 {
        let scaled = self.scaling.iter().filter_map(|scaling| scaling.ranges().last()).map(|range| range.0);
        centres.iter().filter_map(Sample::largest_index).chain(scaled).max().unwrap_or(0)
    }
}

/// What every one of the points has, if it is the same.
fn shared<P: PartialEq>(points: &Dataset, property: impl Fn(&Sample) -> Option<P>) -> Option<P> {
    let mut all = points.iter().map(property);
    let first = all.next()?;
    all.all(|other| other == first).then_some(first)?
}
