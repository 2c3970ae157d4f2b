//! What can be drawn in a panel, and in which colours.

pub(super) use plotters::style::RGBColor as Colour;

/// A place in a panel, in the units of its axes.
pub(super) type Spot = (f64, f64);

// Blue and orange stay apart under the common kinds of colour blindness.
pub(super) const BLUE: Colour = Colour(0, 103, 172);
pub(super) const PALE_BLUE: Colour = Colour(220, 235, 247);
pub(super) const ORANGE: Colour = Colour(213, 94, 0);
pub(super) const PALE_ORANGE: Colour = Colour(253, 234, 216);
pub(super) const INK: Colour = Colour(36, 41, 47);
pub(super) const GREY: Colour = Colour(130, 138, 148);
pub(super) const PALE_GREY: Colour = Colour(232, 234, 237);
pub(super) const WHITE: Colour = Colour(255, 255, 255);

#[derive(Clone, Debug)]
pub(super) enum Shape {
    /// A line through the spots, which breaks at any that is not finite.
    Line,
    Hairline,
    /// The polygon with the spots for its corners.
    Area,
    /// One at each spot, as are the rest.
    Dots,
    Squares,
    Rings,
    Words(String),
}

#[derive(Clone, Debug)]
pub(super) struct Mark {
    pub(super) shape: Shape,
    pub(super) colour: Colour,
    pub(super) spots: Vec<Spot>,
    /// Its entry in the legend, which a mark with no spots does not get.
    pub(super) label: Option<String>,
}

/// Parts two pieces of a line.
pub(super) const BREAK: Spot = (f64::NAN, f64::NAN);

impl Mark {
    pub(super) fn new(shape: Shape, colour: Colour, spots: impl IntoIterator<Item = Spot>) -> Self {
        Self { shape, colour, spots: spots.into_iter().collect(), label: None }
    }

    pub(super) fn labelled(self, label: impl Into<String>) -> Self {
        Self { label: Some(label.into()), ..self }
    }
}

/// The way round the rectangle with these opposite corners, back to the first.
pub(super) fn rectangle((left, bottom): Spot, (right, top): Spot) -> [Spot; 5] {
    [(left, bottom), (right, bottom), (right, top), (left, top), (left, bottom)]
}

pub(super) fn is_finite(spot: &Spot) -> bool {
    spot.0.is_finite() && spot.1.is_finite()
}

/// The spots of a line that have a break on both sides, and so would not show.
pub(super) fn lone_spots(line: &[Spot]) -> impl Iterator<Item = Spot> {
    line.split(|spot| !is_finite(spot)).filter(|piece| piece.len() == 1).map(|piece| piece[0])
}
