//! From the units of a panel's axes to pixels, leaving out what lies beyond the panel or would not show.

use super::mark::{Spot, is_finite};
use super::picture::Panel;

/// How many pixels a line may be moved to save corners.
const UNSEEN: f64 = 0.15;

/// Keeps what is on the frame from being lost to rounding, as a share of the panel.
const SLACK: f64 = 1e-6;

/// A panel in its place on the page.
pub(super) struct Window<'a> {
    pub(super) panel: &'a Panel,
    pub(super) left: f64,
    pub(super) right: f64,
    pub(super) top: f64,
    pub(super) bottom: f64,
}

impl Window<'_> {
    /// The pixels of the spots that are in view.
    pub(super) fn points(&self, spots: &[Spot]) -> Vec<Spot> {
        let shares = spots.iter().map(|&spot| self.shares(spot));
        shares.filter_map(|share| clipped(share, share)).map(|(share, _)| self.pixel(share)).collect()
    }

    /// The pixels of a polygon that is wholly in view.
    pub(super) fn polygon(&self, spots: &[Spot]) -> Vec<Spot> {
        simplified(&self.points(spots))
    }

    /// The pixels of each unbroken piece of a line that is in view.
    pub(super) fn pieces(&self, spots: &[Spot]) -> Vec<Vec<Spot>> {
        let (mut pieces, mut reached) = (Vec::<Vec<Spot>>::new(), None);
        for pair in spots.windows(2) {
            let segment = clipped(self.shares(pair[0]), self.shares(pair[1]));
            match (segment, pieces.last_mut()) {
                (Some((from, to)), Some(piece)) if reached == Some(from) => piece.push(self.pixel(to)),
                (Some((from, to)), _) => pieces.push(vec![self.pixel(from), self.pixel(to)]),
                (None, _) => {}
            }
            reached = segment.map(|(_, to)| to);
        }
        pieces.iter().map(|piece| simplified(piece)).collect()
    }

    pub(super) fn pixel(&self, (across, up): Spot) -> Spot {
        (self.left + across * (self.right - self.left), self.bottom + up * (self.top - self.bottom))
    }

    fn shares(&self, (x, y): Spot) -> Spot {
        (self.panel.x.share_of(x), self.panel.y.share_of(y))
    }
}

/// The part of a segment in the unit square (Liang and Barsky, 1984).
fn clipped(from: Spot, to: Spot) -> Option<(Spot, Spot)> {
    let step = (to.0 - from.0, to.1 - from.1);
    let (mut enters, mut leaves) = (0.0_f64, 1.0_f64);
    for (start, rate) in [(from.0, step.0), (from.1, step.1)] {
        let (a, b) = ((-SLACK - start) / rate, (1.0 + SLACK - start) / rate);
        (enters, leaves) = (enters.max(a.min(b)), leaves.min(a.max(b)));
    }
    let at = |t: f64| {
        let along = |a: f64, b: f64| ((1.0 - t) * a + t * b).clamp(0.0, 1.0);
        (along(from.0, to.0), along(from.1, to.1))
    };
    (is_finite(&step) && enters <= leaves).then(|| (at(enters), at(leaves)))
}

/// The same line to the eye, with fewer corners (Douglas and Peucker, 1973).
fn simplified(line: &[Spot]) -> Vec<Spot> {
    let Some(&start) = line.first() else { return Vec::new() };
    let (mut kept, mut spans) = (vec![start], vec![(0, line.len() - 1)]);
    while let Some((first, last)) = spans.pop() {
        let misses = (first + 1..last).map(|k| (k, distance(line[k], line[first], line[last])));
        match misses.max_by(|a, b| a.1.total_cmp(&b.1)) {
            Some((k, miss)) if miss > UNSEEN => spans.extend([(k, last), (first, k)]),
            _ => kept.push(line[last]),
        }
    }
    kept
}

/// From a point to the segment between two others.
fn distance(point: Spot, from: Spot, to: Spot) -> f64 {
    let ((x, y), (dx, dy)) = ((point.0 - from.0, point.1 - from.1), (to.0 - from.0, to.1 - from.1));
    let t = ((x * dx + y * dy) / (dx * dx + dy * dy).max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
    (x - t * dx).hypot(y - t * dy)
}
