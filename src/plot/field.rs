//! The level sets of a function of two variables.
//!
//! Marching squares finds the edges of a grid that a level crosses, and bisection finds where. Interpolation
//! would not do, since the function may jump or be infinite.

use contour::ContourBuilder;

use super::axis::Axis;
use super::mark::{BREAK, Spot};
use crate::error::Result;

/// The nodes along each axis. A cell is then about three pixels wide, and anything thinner may be missed.
const NODES: usize = 161;

/// Enough to place a crossing within a tenth of a pixel.
const BISECTIONS: usize = 5;

/// A function, which takes many spots at once, with its values on a grid that covers a panel.
pub(super) struct Field<'a, F> {
    axes: (&'a Axis, &'a Axis),
    function: F,
    /// Row by row, from the bottom.
    values: Vec<f64>,
}

/// The closed curves around the set where a function is on one side of a level.
pub(super) struct LevelSet(Vec<Vec<Corner>>);

struct Corner {
    spot: Spot,
    /// The function passes through the level here: it is not the end of the panel, or of the function's domain.
    is_crossing: bool,
}

impl<'a, F: Fn(&[Spot]) -> Result<Vec<f64>>> Field<'a, F> {
    pub(super) fn new(x: &'a Axis, y: &'a Axis, function: F) -> Result<Self> {
        let mut field = Self { axes: (x, y), function, values: Vec::new() };
        let nodes = Vec::from_iter((0..NODES * NODES).map(|node| field.spot_of(node)));
        field.values = (field.function)(&nodes)?;
        Ok(field)
    }

    pub(super) fn values(&self) -> &[f64] {
        &self.values
    }

    pub(super) fn above(&self, level: f64) -> Result<LevelSet> {
        self.set_where(&|value| value >= level)
    }

    pub(super) fn below(&self, level: f64) -> Result<LevelSet> {
        self.set_where(&|value| value <= level)
    }

    fn set_where(&self, holds: &dyn Fn(f64) -> bool) -> Result<LevelSet> {
        let indicator = Vec::from_iter(self.values.iter().map(|&value| f64::from(holds(value))));
        let lines = ContourBuilder::new(NODES, NODES, false).lines(&indicator, &[0.5]);
        let lines = lines.expect("there is a value for each node");
        let rings = lines.iter().flat_map(|line| line.geometry()).map(|ring| {
            let edges = ring.coords().map(|middle| edge_through(middle.x, middle.y));
            let inside_first = edges.map(|(a, b)| if holds(self.values[a]) { (a, b) } else { (b, a) });
            self.corners(&Vec::from_iter(inside_first), holds)
        });
        rings.collect::<Result<_>>().map(LevelSet)
    }

    /// Where the level crosses each edge, which is given by its node inside the set and its node outside.
    fn corners(&self, edges: &[(usize, usize)], holds: &dyn Fn(f64) -> bool) -> Result<Vec<Corner>> {
        let mut brackets = Vec::from_iter(edges.iter().map(|&(a, b)| (self.spot_of(a), self.spot_of(b))));
        let middle = |&(a, b): &(Spot, Spot)| (a.0.midpoint(b.0), a.1.midpoint(b.1));
        for _ in 0..BISECTIONS {
            let middles = Vec::from_iter(brackets.iter().map(middle));
            for ((bracket, &spot), value) in brackets.iter_mut().zip(&middles).zip((self.function)(&middles)?)
            {
                *(if holds(value) { &mut bracket.0 } else { &mut bracket.1 }) = spot;
            }
        }
        let corner = |(bracket, &(a, b)): (_, &(usize, usize))| Corner {
            spot: middle(bracket),
            is_crossing: a != b && self.values[a].is_finite() && self.values[b].is_finite(),
        };
        Ok(brackets.iter().zip(edges).map(corner).collect())
    }

    fn spot_of(&self, node: usize) -> Spot {
        let share = |index: usize| index as f64 / (NODES - 1) as f64;
        (self.axes.0.at(share(node % NODES)), self.axes.1.at(share(node / NODES)))
    }
}

/// The nodes of the edge with this middle, where node `(i, j)` is at `(i + ½, j + ½)`. An edge that leaves the
/// grid has its one node twice.
fn edge_through(x: f64, y: f64) -> (usize, usize) {
    let index = |place: f64, round: fn(f64) -> f64| (round(place - 0.5) as usize).min(NODES - 1);
    let node = |round| index(x, round) + NODES * index(y, round);
    (node(f64::floor), node(f64::ceil))
}

impl LevelSet {
    /// The level's own curves, with breaks between them.
    pub(super) fn curves(&self) -> Vec<Spot> {
        let spot = |corner: &Corner| if corner.is_crossing { corner.spot } else { BREAK };
        let has_crossing = |ring: &&Vec<Corner>| ring.iter().any(|corner| corner.is_crossing);
        self.0.iter().filter(has_crossing).flat_map(|ring| ring.iter().map(spot).chain([BREAK])).collect()
    }

    /// The set as one polygon. It goes out to each ring and back the same way, which encloses nothing, and
    /// a hole stays empty because it winds the other way.
    pub(super) fn area(&self) -> Vec<Spot> {
        let home = self.0.first().and_then(|ring| ring.first());
        self.0.iter().flat_map(|ring| ring.iter().chain(home)).map(|corner| corner.spot).collect()
    }
}
