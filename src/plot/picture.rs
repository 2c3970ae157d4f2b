//! A picture as data: panels of marks, in the units of the problem.

use std::fmt;

use super::axis::Axis;
use super::mark::Mark;

/// A drawing that is ready to be written. It has a white ground of its own, so it suits a page of any colour.
///
/// Its words are only ever text, never markup. Control characters are replaced, and what would not fit is cut short.
#[derive(Clone)]
#[must_use = "a picture does nothing until `to_svg` is called"]
pub struct Picture {
    pub(super) title: String,
    /// The width and the height, in pixels.
    pub(super) size: (f64, f64),
    /// From the top down. There is at least one, and all have the same horizontal axis.
    pub(super) panels: Vec<Panel>,
}

#[derive(Clone)]
pub(super) struct Panel {
    pub(super) x: Axis,
    pub(super) y: Axis,
    /// From the back to the front.
    pub(super) marks: Vec<Mark>,
}

impl Picture {
    pub(super) const WIDE: (f64, f64) = (640.0, 440.0);
    /// Leaves a panel that is about square.
    pub(super) const SQUARE: (f64, f64) = (560.0, 590.0);

    /// Replaces the title.
    pub fn title(self, title: impl Into<String>) -> Self {
        Self { title: title.into(), ..self }
    }

    /// Replaces the names of the axes. Of several vertical ones, it renames the top one.
    pub fn axis_names(mut self, horizontal: impl Into<String>, vertical: impl Into<String>) -> Self {
        let horizontal = horizontal.into();
        self.panels.iter_mut().for_each(|panel| panel.x.name.clone_from(&horizontal));
        self.panels[0].y.name = vertical.into();
        self
    }
}

impl fmt::Debug for Picture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Picture").field("title", &self.title).finish_non_exhaustive()
    }
}
