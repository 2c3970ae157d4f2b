//! The layout of a picture: its title, its legend, and each panel with its axes. All lengths are pixels.

use plotters::style::text_anchor::HPos;

use super::canvas::Canvas;
use super::mark::{GREY, INK, Mark, PALE_GREY, Shape, Spot, rectangle};
use super::picture::Picture;
use super::text::{fitted, width};
use super::window::Window;

const TITLE_FONT: f64 = 16.0;
const FONT: f64 = 13.0;
const SMALL_FONT: f64 = 11.0;

const MARGIN: f64 = 14.0;
/// The height of a line of text.
const ROW: f64 = 20.0;
const TICK: f64 = 4.0;
/// The width of a sample of a mark in the legend.
const KEY: f64 = 16.0;
/// The greatest width of a label in the legend, and beside the vertical axis.
const LEGEND_LABEL: f64 = 240.0;
const TICK_LABEL: f64 = 120.0;

impl Picture {
    /// A whole SVG document, for [`write_atomically`](crate::format::write_atomically) or a web page.
    /// Its look and its elements may change between releases.
    pub fn to_svg(&self) -> String {
        Canvas::document(self.size, |canvas| draw(self, canvas))
    }
}

fn draw(picture: &Picture, canvas: &Canvas<'_>) {
    let (page_width, page_height) = picture.size;
    let title = fitted(&picture.title, TITLE_FONT, page_width - 2.0 * MARGIN);
    canvas.words(&title, (MARGIN, ROW), TITLE_FONT, HPos::Left, INK);

    let labels = picture.panels.iter().flat_map(|panel| &panel.y.ticks);
    let widest = labels.map(|(_, label)| width(label, SMALL_FONT)).fold(0.0, f64::max).min(TICK_LABEL);
    let (left, right) = (MARGIN + ROW + widest + 2.0 * TICK, page_width - 2.0 * MARGIN);
    let first_top = legend(picture, canvas) + ROW;
    let pitch = (page_height - 1.5 * ROW - first_top) / picture.panels.len() as f64;
    for (k, panel) in picture.panels.iter().enumerate() {
        let top = first_top + k as f64 * pitch;
        let window = Window { panel, left, right, top, bottom: top + pitch - ROW };
        axes(&window, canvas, k + 1 == picture.panels.len());
        panel.marks.iter().for_each(|mark| draw_mark(mark, &window, canvas));
        canvas.line(&rectangle((left, window.bottom), (right, top)), GREY, 1.0);
    }
}

/// Draws the legend in rows under the title, where it hides nothing, and returns the height of its last row.
fn legend(picture: &Picture, canvas: &Canvas<'_>) -> f64 {
    let (mut x, mut y) = (MARGIN, 2.2 * ROW);
    for mark in picture.panels.iter().flat_map(|panel| &panel.marks).filter(|mark| !mark.spots.is_empty()) {
        let Some(label) = &mark.label else { continue };
        let label = fitted(label, SMALL_FONT, LEGEND_LABEL);
        let entry_width = KEY + TICK + width(&label, SMALL_FONT);
        if x + entry_width > picture.size.0 - MARGIN {
            (x, y) = (MARGIN, y + ROW);
        }
        match mark.shape {
            Shape::Line | Shape::Hairline => stamp(mark, &[(x, y), (x + KEY, y)], canvas),
            Shape::Area => stamp(mark, &rectangle((x, y - 6.0), (x + KEY, y + 6.0)), canvas),
            _ => stamp(mark, &[(x + 0.5 * KEY, y)], canvas),
        }
        canvas.words(&label, (x + KEY + TICK, y), SMALL_FONT, HPos::Left, INK);
        x += entry_width + MARGIN;
    }
    y
}

/// Only the lowest panel has words on its horizontal axis.
fn axes(window: &Window<'_>, canvas: &Canvas<'_>, is_lowest: bool) {
    let &Window { panel, left, right, top, bottom } = window;
    for (value, label) in &panel.y.ticks {
        let (_, y) = window.pixel((0.0, panel.y.share_of(*value)));
        canvas.line(&[(left - TICK, y), (right, y)], PALE_GREY, 1.0);
        let label = fitted(label, SMALL_FONT, TICK_LABEL);
        canvas.words(&label, (left - 2.0 * TICK, y), SMALL_FONT, HPos::Right, INK);
    }
    let name = fitted(&panel.y.name, FONT, bottom - top);
    canvas.upright_words(&name, (MARGIN + TICK, top.midpoint(bottom)), FONT);
    for (value, label) in &panel.x.ticks {
        let (x, _) = window.pixel((panel.x.share_of(*value), 0.0));
        canvas.line(&[(x, top), (x, bottom + TICK)], PALE_GREY, 1.0);
        if is_lowest {
            let label = fitted(label, SMALL_FONT, (right - left) / panel.x.ticks.len() as f64);
            // A long label at the far end moves left, to stay on the page.
            let x = x.min(right + 2.0 * MARGIN - 0.5 * width(&label, SMALL_FONT));
            canvas.words(&label, (x, bottom + 0.7 * ROW), SMALL_FONT, HPos::Center, INK);
        }
    }
    if is_lowest {
        let name = fitted(&panel.x.name, FONT, right - left);
        canvas.words(&name, (left.midpoint(right), bottom + 1.7 * ROW), FONT, HPos::Center, INK);
    }
}

fn draw_mark(mark: &Mark, window: &Window<'_>, canvas: &Canvas<'_>) {
    let parts = match mark.shape {
        Shape::Line | Shape::Hairline => window.pieces(&mark.spots),
        Shape::Area => vec![window.polygon(&mark.spots)],
        _ => vec![window.points(&mark.spots)],
    };
    parts.iter().filter(|pixels| !pixels.is_empty()).for_each(|pixels| stamp(mark, pixels, canvas));
}

/// Draws a mark's shape on these pixels.
fn stamp(mark: &Mark, pixels: &[Spot], canvas: &Canvas<'_>) {
    let (colour, each) = (mark.colour, pixels.iter().copied());
    match &mark.shape {
        Shape::Line => canvas.line(pixels, colour, 2.0),
        Shape::Hairline => canvas.line(pixels, colour, 1.0),
        Shape::Area => canvas.polygon(pixels, colour),
        Shape::Dots => each.for_each(|pixel| canvas.disc(pixel, 3.2, colour)),
        Shape::Squares => {
            each.for_each(|(x, y)| {
                canvas.polygon(&rectangle((x - 3.0, y - 3.0), (x + 3.0, y + 3.0)), colour)
            });
        }
        Shape::Rings => each.for_each(|pixel| canvas.ring(pixel, 7.0, colour, 1.2)),
        Shape::Words(text) => {
            each.for_each(|pixel| canvas.words(text, pixel, SMALL_FONT, HPos::Center, colour))
        }
    }
}
