//! A classifier's decision boundary in the plane of two features.

use std::collections::{BTreeSet, HashSet};
use std::fmt::Display;
use std::num::NonZeroU64;

use super::axis::Axis;
use super::field::Field;
use super::mark::{BLUE, Colour, GREY, INK, Mark, ORANGE, PALE_BLUE, PALE_ORANGE, Shape, Spot};
use super::picture::{Panel, Picture};
use crate::error::{Error, Result};
use crate::kernel::{Dataset, Kernel, Sample};
use crate::svm::{Classification, Model};

/// The most points of one kind that are drawn. More would only cover each other, in a file of megabytes.
const MOST_DRAWN: usize = 2000;

/// More rings than this run together, and hide the boundary.
const MOST_RINGED: usize = 300;

/// Draws points of two classes and two features, with a classifier's boundary, margins and support vectors.
///
/// The margins are where the decision function is ±1, and the ground beyond each has its class's tint. Of a class with
/// over 2,000 points, or as many support vectors, an even selection is drawn, and the legend says so.
#[derive(Clone, Debug)]
#[must_use = "a boundary does nothing until `draw` is called"]
pub struct Boundary<L> {
    features: [u32; 2],
    axes: [Axis; 2],
    classes: Vec<(L, Vec<Spot>)>,
    /// The scaling that made the points, and so every spot of the plane.
    origin: Option<NonZeroU64>,
}

impl<L: Clone + Display + PartialEq> Boundary<L> {
    /// For these points. It needs no model, so it can tell before training whether there will be a picture.
    ///
    /// # Errors
    /// Unless there is a label for each point, there are two classes, and just two features are not zero throughout.
    pub fn new(points: &Dataset, labels: &[L]) -> Result<Self> {
        if labels.len() != points.len() {
            return Err(Error::argument("the number of labels", "that of the points", labels.len()));
        }
        let used = used_features(points);
        let Ok(features) = <[u32; 2]>::try_from(Vec::from_iter(used.iter().copied())) else {
            return Err(Error::argument(
                "the number of features in a picture of a boundary",
                "2",
                used.len(),
            ));
        };
        let mut classes: Vec<(L, Vec<Spot>)> = Vec::new();
        for (point, label) in points.iter().zip(labels) {
            let spot = spot_of(point, features);
            match classes.iter().position(|class| class.0 == *label) {
                Some(class) => classes[class].1.push(spot),
                None if classes.len() < 2 => classes.push((label.clone(), vec![spot])),
                None => return Err(not_two_classes("3 or more")),
            }
        }
        if classes.len() < 2 {
            return Err(not_two_classes(classes.len()));
        }
        let axis = |index: u32| {
            Axis::around(&format!("feature {index}"), points.iter().map(|point| point.feature(index)), 0.08)
        };
        Ok(Self {
            features,
            axes: [axis(features[0])?, axis(features[1])?],
            classes,
            origin: points[0].origin(),
        })
    }

    /// The picture of a model, which must take the points as they were given: raw ones need a model that has its scaling.
    ///
    /// # Errors
    /// If the model has other classes or features than the points, or its kernel overflows.
    pub fn draw<K: Kernel<Input = Sample>>(&self, model: &Model<K, Classification<L>>) -> Result<Picture> {
        let [first, second] = model.classes() else { return Err(not_two_classes(model.classes().len())) };
        let (negative, positive) = (self.points_of(first)?, self.points_of(second)?);
        let support = model.support_vectors();
        if let Some(index) = used_features(support).into_iter().find(|index| !self.features.contains(index)) {
            let found = format!("feature {index}");
            return Err(Error::argument("each feature of the model", "one of the two that are drawn", found));
        }
        let [x, y] = &self.axes;
        let decision = Field::new(x, y, |spots: &[Spot]| {
            let samples = spots.iter().map(|&(x, y)| {
                let sample = Sample::sparse(self.features.into_iter().zip([x, y]))?;
                Ok(self.origin.into_iter().fold(sample, |sample, origin| sample.made_by(origin, None)))
            });
            Ok(model.decision_values(&samples.collect::<Result<Dataset>>()?)?.as_slice().to_vec())
        })?;
        let (upper, lower) = (decision.above(1.0)?, decision.below(-1.0)?);
        let scaling = model.scaling().filter(|scaling| self.origin != Some(scaling.fingerprint()));
        let place = |point: &Sample, index: u32| {
            scaling.map_or(point.feature(index), |scaling| scaling.unscaled(index, point.feature(index)))
        };
        let support = Vec::from_iter(
            support.iter().map(|point| Spot::from(self.features.map(|index| place(point, index)))),
        );
        let marks = vec![
            Mark::new(Shape::Area, PALE_BLUE, lower.area()),
            Mark::new(Shape::Area, PALE_ORANGE, upper.area()),
            Mark::new(Shape::Hairline, GREY, [lower.curves(), upper.curves()].concat()).labelled("margins"),
            scatter(Shape::Dots, BLUE, negative, &format!("class {first}")),
            scatter(Shape::Squares, ORANGE, positive, &format!("class {second}")),
            rings(&support, [negative, positive]),
            Mark::new(Shape::Line, INK, decision.above(0.0)?.curves()).labelled("boundary"),
        ];
        let panels = vec![Panel { x: x.clone(), y: y.clone(), marks }];
        Ok(Picture { title: "The decision boundary".into(), size: Picture::SQUARE, panels })
    }

    fn points_of(&self, label: &L) -> Result<&[Spot]> {
        match self.classes.iter().find(|class| class.0 == *label) {
            Some((_, spots)) => Ok(spots),
            None => Err(Error::argument("each class of the model", "among the labels", format!("`{label}`"))),
        }
    }
}

fn not_two_classes(found: impl ToString) -> Error {
    Error::argument("the number of classes in a picture of a boundary", "2", found)
}

fn used_features(points: &Dataset) -> BTreeSet<u32> {
    let mut used = BTreeSet::new();
    used.extend(points.iter().flat_map(Sample::entries).map(|(index, _)| index));
    used
}

fn spot_of(point: &Sample, features: [u32; 2]) -> Spot {
    features.map(|index| point.feature(index)).into()
}

fn scatter(shape: Shape, colour: Colour, spots: &[Spot], label: &str) -> Mark {
    let stride = stride(spots, MOST_DRAWN);
    let label = if stride == 1 { label.into() } else { format!("{label} (1 in {stride})") };
    Mark::new(shape, colour, spots.iter().copied().step_by(stride)).labelled(label)
}

fn stride(spots: &[Spot], most: usize) -> usize {
    spots.len().div_ceil(most).max(1)
}

/// Around the support vectors, but for those of a class that its selection leaves out.
fn rings(support: &[Spot], classes: [&[Spot]; 2]) -> Mark {
    let key = |&(x, y): &Spot| (x.to_bits(), y.to_bits());
    let mut hidden = HashSet::<_>::from_iter(classes.into_iter().flatten().map(key));
    for spot in classes.into_iter().flat_map(|spots| spots.iter().step_by(stride(spots, MOST_DRAWN))) {
        hidden.remove(&key(spot));
    }
    let shown = Vec::from_iter(support.iter().copied().filter(|spot| !hidden.contains(&key(spot))));
    let shown = Vec::from_iter(shown.iter().copied().step_by(stride(&shown, MOST_RINGED)));
    let label = if shown.len() == support.len() { "support vectors" } else { "some support vectors" };
    Mark::new(Shape::Rings, INK, shown).labelled(label)
}
