//! Shapes and words in fractional pixels, over plotters' SVG backend.

use plotters::coord::Shift;
use plotters::prelude::{Circle, DrawingArea, IntoDrawingArea, PathElement, Polygon, SVGBackend, Text};
use plotters::style::text_anchor::{HPos, Pos, VPos};
use plotters::style::{Color, FontTransform, IntoFont, TextStyle};

use super::mark::{Colour, INK, Spot, WHITE};

/// Plotters takes whole coordinates, which would make curves wobble, so it is given this many to a pixel.
const GRAIN: f64 = 10.0;

/// What plotters divides a font's size by.
const FONT_SHRINKAGE: f64 = 1.24;

const INFALLIBLE: &str = "the backend only appends to a string";

pub(super) struct Canvas<'a>(DrawingArea<SVGBackend<'a>, Shift>);

impl Canvas<'_> {
    /// The document of what `draw` puts on a white page of this size.
    pub(super) fn document((width, height): (f64, f64), draw: impl FnOnce(&Canvas<'_>)) -> String {
        let (mut svg, size) = (String::new(), (length(width), length(height)));
        let canvas = Canvas(SVGBackend::with_string(&mut svg, size).into_drawing_area());
        canvas.0.fill(&WHITE).expect(INFALLIBLE);
        draw(&canvas);
        canvas.0.present().expect(INFALLIBLE);
        drop(canvas);
        // The view box stays in grains. Round joins keep a sharp turn from growing a spike.
        let in_grains = format!(r#"width="{}" height="{}""#, size.0, size.1);
        svg.replacen(&in_grains, &format!(r#"width="{width}" height="{height}" stroke-linejoin="round""#), 1)
    }

    pub(super) fn line(&self, points: &[Spot], colour: Colour, width: f64) {
        self.0.draw(&PathElement::new(places(points), colour.stroke_width(length(width)))).expect(INFALLIBLE);
    }

    pub(super) fn polygon(&self, corners: &[Spot], colour: Colour) {
        self.0.draw(&Polygon::new(places(corners), colour)).expect(INFALLIBLE);
    }

    pub(super) fn disc(&self, centre: Spot, radius: f64, colour: Colour) {
        self.0.draw(&Circle::new(place(centre), length(radius), colour.filled())).expect(INFALLIBLE);
    }

    pub(super) fn ring(&self, centre: Spot, radius: f64, colour: Colour, width: f64) {
        let style = colour.stroke_width(length(width));
        self.0.draw(&Circle::new(place(centre), length(radius), style)).expect(INFALLIBLE);
    }

    pub(super) fn words(&self, text: &str, at: Spot, size: f64, anchor: HPos, colour: Colour) {
        self.text(text, at, font(size, anchor, colour));
    }

    /// Centred words that read upwards.
    pub(super) fn upright_words(&self, text: &str, at: Spot, size: f64) {
        self.text(text, at, font(size, HPos::Center, INK).transform(FontTransform::Rotate270));
    }

    fn text(&self, text: &str, at: Spot, style: TextStyle<'_>) {
        self.0.draw(&Text::new(text, place(at), style)).expect(INFALLIBLE);
    }
}

fn font(size: f64, anchor: HPos, colour: Colour) -> TextStyle<'static> {
    let font = ("sans-serif", size * GRAIN * FONT_SHRINKAGE).into_font();
    font.color(&colour).pos(Pos::new(anchor, VPos::Center))
}

fn length(pixels: f64) -> u32 {
    (pixels * GRAIN).round() as u32
}

fn place((x, y): Spot) -> (i32, i32) {
    (length(x).cast_signed(), length(y).cast_signed())
}

fn places(points: &[Spot]) -> Vec<(i32, i32)> {
    points.iter().copied().map(place).collect()
}
