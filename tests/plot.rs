//! Pictures: their geometry against known values, their words, their refusals, and `--plot`.

use std::fs;

use crate::common::desk::Desk;
use karush::plot::{self, Boundary, Picture, Region};
use karush::prelude::*;
use karush::svm::Classifier;
use karush::{Error, Result};

const BLUE: &str = "#0067AC";
const PALE_BLUE: &str = "#DCEBF7";
const ORANGE: &str = "#D55E00";
const INK: &str = "#24292F";
const GREY: &str = "#828A94";
const PALE_GREY: &str = "#E8EAED";

const INFINITY: f64 = f64::INFINITY;

type Spot = (f64, f64);

/// The top panel of a picture, read back as a person would: by the numbers on its axes.
struct Reading {
    words: Vec<String>,
    /// The tag, the colour and the spots of each shape.
    shapes: Vec<(String, String, Vec<Spot>)>,
}

impl Reading {
    fn of(picture: &Picture) -> Self {
        Self::of_svg(&picture.to_svg())
    }

    fn of_svg(svg: &str) -> Self {
        let document = roxmltree::Document::parse(svg).expect("well-formed XML");
        let nodes = Vec::from_iter(document.root_element().children().filter(|node| node.is_element()));
        let known = ["rect", "text", "polyline", "polygon", "circle"];
        assert!(nodes.iter().all(|node| known.contains(&node.tag_name().name())));
        assert!(nodes.iter().all(|node| node.first_element_child().is_none()));

        let text = |node: &roxmltree::Node| node.text().unwrap_or_default().trim().to_owned();
        let number = |node: &roxmltree::Node, name: &str| node.attribute(name)?.parse::<f64>().ok();
        let pixels = |node: &roxmltree::Node| match node.attribute("points") {
            Some(points) => Vec::from_iter(points.split_whitespace().map(|pair| {
                pair.split_once(',')
                    .map(|(x, y)| (x.parse::<f64>().unwrap(), y.parse::<f64>().unwrap()))
                    .unwrap()
            })),
            None => Vec::from_iter(number(node, "cx").zip(number(node, "cy"))),
        };
        let is_frame = |node: &roxmltree::Node| {
            let corners = pixels(node);
            node.attribute("stroke") == Some(GREY) && corners.len() == 5 && corners[0].1 == corners[1].1
        };
        let end = nodes.iter().position(is_frame).unwrap();
        let (bottom, top) = (pixels(&nodes[end])[0].1, pixels(&nodes[end])[2].1);
        let scale = |anchor: &str, coordinate: &str| {
            let labels = nodes.iter().filter(|node| node.attribute("text-anchor") == Some(anchor));
            let labels = labels.filter(|node| number(node, "y") > Some(bottom) || coordinate == "y");
            let ticks = labels.filter_map(|node| {
                number(node, coordinate).zip(text(node).replace('−', "-").parse::<f64>().ok())
            });
            let [(p, a), (q, b), ..] = Vec::from_iter(ticks)[..] else { return (0.0, 0.0, f64::NAN) };
            (p, a, (b - a) / (q - p))
        };
        let (x, y) = (scale("middle", "x"), scale("end", "y"));
        let spot = |pixel: Spot| (x.1 + (pixel.0 - x.0) * x.2, y.1 + (pixel.1 - y.0) * y.2);
        let shapes =
            nodes[..end].iter().filter(|node| pixels(node).first().is_some_and(|pixel| pixel.1 >= top));
        let shape = |node: &roxmltree::Node| {
            let colour = node.attribute("fill").filter(|&fill| fill != "none").or(node.attribute("stroke"));
            let spots = pixels(node).into_iter().map(spot).collect();
            (node.tag_name().name().into(), colour.unwrap().into(), spots)
        };
        Self { words: nodes.iter().map(text).collect(), shapes: shapes.map(shape).collect() }
    }

    fn each(&self, tag: &str, colour: &str) -> Vec<Vec<Spot>> {
        let shapes = self.shapes.iter().filter(|shape| shape.0 == tag && shape.1 == colour);
        shapes.map(|shape| shape.2.clone()).collect()
    }

    fn spots(&self, tag: &str, colour: &str) -> Vec<Spot> {
        let spots = self.each(tag, colour).concat();
        assert!(!spots.is_empty(), "no {tag} in {colour}");
        spots
    }

    fn says(&self, words: &str) -> bool {
        self.words.iter().any(|own| own == words)
    }
}

fn area(polygon: &[Spot]) -> f64 {
    let next = polygon.iter().cycle().skip(1);
    0.5 * polygon.iter().zip(next).map(|(a, b)| a.0 * b.1 - a.1 * b.0).sum::<f64>().abs()
}

#[track_caller]
fn assert_near(found: &[Spot], expected: &[Spot]) {
    let is_near = |(a, b): (&Spot, &Spot)| (a.0 - b.0).hypot(a.1 - b.1) < 0.03;
    assert!(found.len() == expected.len() && found.iter().zip(expected).all(is_near), "{found:?}");
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, cause: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(cause), "{message}");
}

/// With the iterates counted from 0.
fn bounds(objectives: impl IntoIterator<Item = (f64, f64)>) -> Result<plot::Picture> {
    plot::bounds(objectives.into_iter().enumerate().map(|(k, (primal, dual))| (k, primal, dual)))
}

#[test]
fn bounds_stand_at_their_own_iterations() -> Result<()> {
    let reading = Reading::of(&plot::bounds([(10, 5.0, 1.0), (40, 4.0, 3.0)])?);
    assert_eq!(Vec::from_iter(reading.spots("circle", BLUE).iter().map(|spot| spot.0.round())), [10.0, 40.0]);
    assert_refused(plot::bounds([(2, 5.0, 1.0), (1, 4.0, 3.0)]), "in order");
    Ok(())
}

#[test]
fn bounds_are_drawn_where_they_are_known() -> Result<()> {
    let reading = Reading::of(&bounds([(INFINITY, 1.0), (6.0, -INFINITY), (5.0, 3.0), (4.0, 4.0)])?);
    assert_near(&reading.spots("circle", ORANGE), &[(1.0, 6.0), (2.0, 5.0), (3.0, 4.0)]);
    assert_near(&reading.spots("circle", BLUE), &[(0.0, 1.0), (2.0, 3.0), (3.0, 4.0)]);
    assert_near(&reading.spots("polyline", BLUE), &[(2.0, 3.0), (3.0, 4.0)]);
    assert!(reading.says("gap") && reading.says("1e−15"));
    Ok(())
}

#[test]
fn a_long_run_makes_a_small_file_and_keeps_its_spike() -> Result<()> {
    let run = (0..1_000_000).map(|k| (if k == 500_001 { 9.0 } else { 2.0 + f64::from(k).sin() }, 0.0));
    let svg = bounds(run)?.to_svg();
    assert!(svg.len() < 60_000);
    assert!(Reading::of_svg(&svg).spots("polyline", ORANGE).iter().any(|spot| (spot.1 - 9.0).abs() < 0.03));
    Ok(())
}

#[test]
fn bounds_of_any_size_are_drawn_or_refused() -> Result<()> {
    let sizes = [0.0, 5e-324, 1e-300, 1e-17, 1.0, 1.0 + 1e-15, 1.0 + 2e-8, -1e17, 1e300, -1e300];
    for (primal, dual) in sizes.into_iter().flat_map(|primal| sizes.map(|dual| (primal, dual))) {
        assert_eq!(Reading::of(&bounds([(primal, dual)])?).spots("circle", BLUE).len(), 1);
    }
    assert_refused(bounds([]), "number of iterates");
    assert_refused(bounds([(1.0, 0.0), (1.0, f64::NAN)]), "iterate 1");
    assert_refused(bounds([(INFINITY, -INFINITY)]), "infinite throughout");
    assert!(matches!(bounds([(f64::MAX, f64::MIN)]), Err(Error::Overflow { .. })));
    Ok(())
}

#[test]
fn a_dual_function_is_its_closed_form() -> Result<()> {
    let mut problem = Problem::new();
    let x = problem.vector("x", 2);
    problem.minimize(sum_squares(x));
    let floor = problem.constrain("λ", constraint!(x >= [0.0, 1.0]));
    let (lagrangian, at) = (problem.lagrangian()?, Multipliers::zero(&problem).with(floor, [2.0, 1.0])?);
    let along = |entry, range| plot::dual_function(&lagrangian, &at, floor, entry, range);

    let reading = Reading::of(&along(1, 0.0..=5.0)?);
    assert!(
        reading.spots("polyline", BLUE).iter().all(|(l, value)| (l - l * l / 4.0 - 1.0 - value).abs() < 0.01)
    );
    assert_near(&reading.spots("circle", INK), &[(1.0, -0.25)]);
    assert!(reading.says("λ[1]") && !reading.says("−∞"));

    assert_refused(along(2, 0.0..=1.0), "index 2");
    assert_refused(along(0, 1.0..=1.0), "from a smaller number");
    assert_refused(along(0, 0.0..=INFINITY), "finite");
    assert_refused(along(0, f64::NAN..=1.0), "finite");
    assert_refused(along(0, 1e9..=1e9 + 1e-3), "as wide");
    assert_refused(along(0, -1.0..=1.0), "at least 0");
    Ok(())
}

#[test]
fn minus_infinity_is_shaded() -> Result<()> {
    let mut problem = Problem::new();
    let x = problem.scalar("x");
    problem.minimize(2.0 * x);
    let need = problem.constrain("λ", constraint!(x >= 1.0));
    let sign = problem.set_bounds(x, 0.0, INFINITY);
    let at = Multipliers::zero(&problem).with(need, 2.0)?;

    // With x ≥ 0 kept, it is λ up to 2.
    let kept = problem.lagrangian()?.keeping([sign])?;
    let reading = Reading::of(&plot::dual_function(&kept, &at, need, 0, 0.0..=3.0)?);
    assert_near(&reading.spots("polyline", BLUE), &[(0.0, 0.0), (2.0, 2.0)]);
    let band = reading.spots("polygon", PALE_GREY);
    assert!(reading.says("−∞") && (band[0].0 - 2.0).abs() < 0.01 && (band[1].0 - 3.0).abs() < 0.01);

    // With nothing kept, it is finite only at 2.
    let reading = Reading::of(&plot::dual_function(&problem.lagrangian()?, &at, need, 0, 0.0..=3.0)?);
    assert_near(&reading.spots("circle", BLUE), &[(2.0, 2.0)]);
    let reading = Reading::of(&plot::dual_function(&problem.lagrangian()?, &at, need, 0, 3.0..=4.0)?);
    assert!(reading.says("−∞") && reading.each("polyline", BLUE).is_empty());
    Ok(())
}

#[test]
fn a_region_has_its_area_whatever_the_units_of_its_constraints() -> Result<()> {
    let mut problem = Problem::new();
    let x = problem.vector("x", 2);
    problem.minimize(sum_squares(x));
    problem.constrain("disc", constraint!(1e-9 * norm(x) <= 2e-9));
    problem.constrain("half", constraint!(1e9 * sum(x) >= 0.0));
    let reading = Reading::of(&Region::new(&problem)?.path([(1.0, 1.0), (0.0, 0.0)]).draw()?);
    assert_near(&reading.spots("circle", ORANGE), &[(1.0, 1.0), (0.0, 0.0)]);

    let region = Region::new(&problem)?.window(-3.0..=3.0, -3.0..=3.0).path([(0.0, 0.0), (6.0, 2.0)]);
    let reading = Reading::of(&region.draw()?);
    assert!((area(&reading.spots("polygon", PALE_BLUE)) - std::f64::consts::TAU).abs() < 0.03);
    assert_near(&reading.spots("polyline", ORANGE), &[(0.0, 0.0), (3.0, 1.0)]);
    let contours = reading.each("polyline", GREY);
    assert!(contours.len() >= 10);
    for contour in contours {
        let radius = contour[0].0.hypot(contour[0].1);
        assert!(contour.iter().all(|(x, y)| (x.hypot(*y) - radius).abs() < 0.01));
    }
    Ok(())
}

#[test]
fn a_region_may_have_a_hole_an_equality_and_an_objective_with_a_domain() -> Result<()> {
    let mut problem = Problem::new();
    let (x, y) = (problem.scalar("x"), problem.scalar("y"));
    problem.maximize(log(x) + log(y));
    problem.constrain("outside", constraint!(square(x) + square(y) >= 1.0));
    problem.constrain("line", constraint!(x + 2.0 * y == 1.0));
    let reading = Reading::of(&Region::new(&problem)?.window(-2.0..=2.0, -2.0..=2.0).draw()?);
    assert!((area(&reading.spots("polygon", PALE_BLUE)) - (16.0 - std::f64::consts::PI)).abs() < 0.03);
    let mut line = reading.each("polyline", BLUE).pop().unwrap();
    line.sort_by(|a, b| a.0.total_cmp(&b.0));
    assert_near(&line, &[(-2.0, 1.5), (2.0, -0.5)]);
    assert!(reading.spots("polyline", GREY).iter().all(|&(x, y)| x > 0.0 && y > 0.0));
    Ok(())
}

#[test]
fn a_region_refuses_what_it_cannot_show() -> Result<()> {
    let mut problem = Problem::new();
    problem.vector("x", 2);
    assert_refused(Region::new(&problem)?.path([(0.0, 0.0), (f64::NAN, 0.0)]).draw(), "point 1 of the path");
    assert_refused(Region::new(&problem)?.window(0.0..=1.0, 2.0..=1.0).draw(), "the range of `x[1]`");
    assert!(Reading::of(&Region::new(&problem)?.draw()?).says("feasible"));
    problem.scalar("z");
    assert_refused(Region::new(&problem), "must be 2, not 3");
    Ok(())
}

#[test]
fn a_boundary_lies_midway_between_its_support_vectors() -> Result<()> {
    let points = Dataset::from_rows([[0.0, 0.0], [-1.0, -2.0], [2.0, 2.0], [4.0, 3.0]])?;
    let labels = ["a&b", "a&b", "<script>", "<script>"];
    let model = Classifier::new(Linear).hard_margin().fit(&points, &labels)?.model;
    let reading = Reading::of(&Boundary::new(&points, &labels)?.draw(&model)?);
    assert!(reading.spots("polyline", INK).iter().all(|(x, y)| (x + y - 2.0).abs() < 0.02));
    assert!(reading.spots("polyline", GREY).iter().all(|(x, y)| ((x + y - 2.0).abs() - 2.0).abs() < 0.02));
    assert_near(&reading.spots("circle", INK), &[(2.0, 2.0), (0.0, 0.0)]);
    assert_near(&reading.spots("circle", BLUE), &[(2.0, 2.0), (4.0, 3.0)]);
    assert!(reading.spots("polygon", PALE_BLUE).iter().all(|(x, y)| x + y > 3.98));
    assert!(reading.says("class a&b") && reading.says("class <script>"));
    Ok(())
}

#[test]
fn a_model_with_a_scaling_is_drawn_among_raw_or_scaled_points() -> Result<()> {
    let (raw, labels) = (Dataset::from_rows([[0.0, 0.0], [4.0, 4.0]])?, [0, 1]);
    let scaling = karush::svm::Scaling::fit(&raw, -1.0, 1.0)?;
    let scaled = scaling.apply(&raw)?;
    let model = Classifier::new(Linear).hard_margin().fit(&scaled, &labels)?.model.with_scaling(scaling);
    for (points, low, high) in [(raw, 0.0, 4.0), (scaled, -1.0, 1.0)] {
        let reading = Reading::of(&Boundary::new(&points, &labels)?.draw(&model)?);
        let boundary = reading.spots("polyline", INK);
        assert!(!boundary.is_empty() && boundary.iter().all(|(x, y)| (x + y - low - high).abs() < 0.02));
        assert_near(&reading.spots("circle", INK), &[(low, low), (high, high)]);
    }
    Ok(())
}

#[test]
fn a_boundary_takes_two_classes_and_two_features() -> Result<()> {
    let flat = Dataset::from_rows([[0.0, 1.0], [1.0, 0.0], [2.0, 2.0]])?;
    let wide = Dataset::from_rows([[0.0, 1.0, 1.0], [1.0, 0.0, 1.0], [2.0, 2.0, 1.0]])?;
    assert_refused(Boundary::new(&wide, &[0, 0, 1]), "features in a picture of a boundary must be 2, not 3");
    assert_refused(Boundary::new(&flat, &[0, 1, 2]), "classes");
    assert_refused(Boundary::new(&flat, &[0, 0, 0]), "classes");
    assert_refused(Boundary::new(&flat, &[0, 1]), "labels");
    let boundary = Boundary::new(&flat, &[0, 0, 1])?;
    let draw = |points, labels: [i32; 3]| boundary.draw(&Classifier::new(Linear).fit(points, &labels)?.model);
    assert_refused(draw(&wide, [0, 0, 1]), "feature 3");
    assert_refused(draw(&flat, [0, 1, 2]), "must be 2, not 3");
    assert_refused(draw(&flat, [0, 0, 7]), "`7`");
    Ok(())
}

#[test]
fn a_grid_frames_the_first_of_its_best_cells() -> Result<()> {
    let errors = DMatrix::from_row_slice(2, 3, &[0.5, f64::NAN, 0.125, 0.125, 0.25, 0.5]);
    let reading = Reading::of(&plot::tuning(&errors, &[1.0, 2.0], &[10, 11, 12])?);
    let frame = [(11.5, 0.5), (12.5, 0.5), (12.5, 1.5), (11.5, 1.5), (11.5, 0.5)];
    assert_near(&reading.spots("polyline", ORANGE), &frame);
    assert_eq!((reading.each("polygon", BLUE).len(), reading.each("polygon", PALE_GREY).len()), (2, 1));
    assert!(reading.says("0.125"));

    let lone = |error: f64| plot::tuning(&DMatrix::from_element(1, 1, error), &[1.0], &["k"]);
    assert_refused(plot::tuning(&errors, &[1.0], &[10, 11, 12]), "2×3 for 1 costs");
    assert_refused(plot::tuning(&DMatrix::zeros(0, 0), &[], &[""; 0]), "at least 1");
    assert_refused(lone(f64::NAN), "at least 1");
    assert_refused(lone(INFINITY), "finite");
    Ok(())
}

#[test]
fn words_stay_words() -> Result<()> {
    let mut problem = Problem::new();
    problem.scalar("</text><script>");
    problem.scalar("a&b\0\u{ffff}]]>");
    let picture = Region::new(&problem)?.draw()?;
    let reading = Reading::of(&picture.clone().title("<!-- \"&amp;'"));
    assert!(reading.says("</text><script>") && reading.says("a&b\u{fffd}\u{fffd}]]>"));
    assert!(reading.says("<!-- \"&amp;'"));
    let reading = Reading::of(&picture.title("é".repeat(10_000)));
    assert!(reading.words.iter().any(|words| words.ends_with("é…") && words.len() < 200));
    Ok(())
}

/// A folder with a small problem and a small table in it.
fn desk() -> Desk {
    let files = [
        (
            "two.lp",
            "Maximize\n 3 x + 2 y\nSubject To\n a: x + y <= 4\n b: x + 3 y <= 6\nBounds\n x <= 3\nEnd\n",
        ),
        ("three.lp", "Minimize\n x + y + z\nSubject To\n a: x + y + z >= 1\nEnd\n"),
        ("huge.lp", "Minimize\n x + 1e305\nSubject To\n a: x >= 1\nEnd\n"),
        ("two.csv", "a&b,<i>,kind\n0,0,no\n1,0,no\n0,1,no\n3,3,yes\n4,3,yes\n3,4,yes\n"),
        ("wide.txt", "1 1:1 2:1 3:1\n-1 1:2 2:2 3:2\n"),
    ];
    Desk::with(&files)
}

/// The exit status, and all that was printed.
fn run(desk: &Desk, line: &str) -> (Option<i32>, String) {
    let output = desk.command(line).output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn the_commands_draw() {
    let desk = desk();
    for line in [
        "solve two.lp --plot gap.svg --plot-region region.svg",
        "solve workshop.mps --method admm --plot-region stray.svg",
        "svm train --plot boundary.svg two.csv",
        "svm tune -v 2 --plot grid.svg two.csv",
    ] {
        assert_eq!(run(&desk, line).0, Some(0), "{line}");
    }
    let read = |name: &str| Reading::of_svg(&fs::read_to_string(desk.path(name)).unwrap());
    assert!((read("gap.svg").spots("circle", BLUE).last().unwrap().1 - 11.0).abs() < 0.05);
    assert_near(&read("region.svg").spots("circle", INK), &[(3.0, 1.0)]);
    assert!((area(&read("region.svg").spots("polygon", PALE_BLUE)) - 4.5).abs() < 0.03);
    assert!(read("gap.svg").says("The duality gap: optimal"));
    // The feasible set is the polygon of (10, 0), (45, 0), (24, 14) and (10, 17.5).
    assert!((area(&read("stray.svg").spots("polygon", PALE_BLUE)) / 367.5 - 1.0).abs() < 0.1);
    assert!(["a&b", "<i>", "class yes"].iter().all(|words| read("boundary.svg").says(words)));
    assert!(read("grid.svg").says("gamma") && read("grid.svg").says("32768"));
}

#[test]
fn an_impossible_picture_is_refused_before_any_work() {
    let desk = desk();
    let files = || fs::read_dir(desk.path("")).unwrap().count();
    let before = files();
    for (line, cause) in [
        ("solve three.lp -v -o s.json --plot-region p.svg", "must be 2, not 3"),
        ("solve two.lp -v --plot p.png", "must end in .svg"),
        ("solve two.lp -v --plot missing/p.svg", "its folder"),
        ("solve two.lp -v -o p.svg --plot ./p.svg", "also reads or writes"),
        ("solve two.lp -v --plot p.svg --plot-region p.svg", "also reads or writes"),
        ("svm train --plot p.svg wide.txt", "must be 2, not 3"),
        ("svm train --plot p.svg -s 2 two.csv", "only a classifier"),
        ("svm train --plot p.svg -v 2 two.csv", "cannot be used with"),
        ("svm train --plot p.svg two.csv p.svg", "also reads or writes"),
        ("svm tune --plot missing/p.svg two.csv", "its folder"),
    ] {
        let (status, output) = run(&desk, line);
        assert!(
            status == Some(2) && output.contains(cause) && !output.contains("objective"),
            "{line}: {output}"
        );
        assert_eq!(files(), before, "{line}");
    }
}

#[test]
fn a_picture_that_fails_late_loses_no_solution() {
    let desk = desk();
    let (status, output) = run(&desk, "solve huge.lp -o s.json --plot p.svg");
    assert!(
        status == Some(2) && output.contains("optimal") && output.contains("p.svg: cannot draw"),
        "{output}"
    );
    assert!(desk.path("s.json").exists() && !desk.path("p.svg").exists());
}
