//! The feasible set of two variables, with the objective's contours and a path.

use std::ops::RangeInclusive;

use super::axis::{Axis, extent};
use super::field::Field;
use super::mark::{BLUE, GREY, INK, Mark, ORANGE, PALE_BLUE, Shape, Spot, is_finite};
use super::picture::{Panel, Picture};
use crate::cone::Space;
use crate::error::{Error, Result, within_limit};
use crate::model::{Block, Expander, Point, Problem};

/// Every constraint is evaluated at tens of thousands of spots, and again for each equality, so more would take minutes.
const MAX_CONSTRAINTS: usize = 1000;
const MAX_EQUALITIES: usize = 10;

const CONTOURS: usize = 10;

/// With more points than this, a dot for each would hide the path.
const DOTTED: usize = 100;

/// An end of the feasible set that is over this many times the path's spread away is left out of view, or the
/// path would shrink to a speck.
const FAR: f64 = 20.0;

/// Draws the feasible set of a problem in two variables, the contours of its objective, and a path across them.
///
/// The problem need not be convex. Equalities are drawn as curves, over the set where the inequalities hold. Any part
/// of that set that is thinner than about a hundredth of the picture may be missed.
#[derive(Clone, Debug)]
#[must_use = "a region does nothing until `draw` is called"]
pub struct Region {
    problem: Problem,
    /// The block and the entry of each equality, counting bounds that fix a variable.
    equalities: Vec<(usize, usize)>,
    path: Vec<Spot>,
    window: Option<[RangeInclusive<f64>; 2]>,
}

impl Region {
    /// With no path. It does no long work, so it can tell before a solve whether there will be a picture.
    ///
    /// # Errors
    /// If the problem holds a mistake, has other than two scalar variables, or has over 1,000 constraints or 10 equalities.
    pub fn new(problem: &Problem) -> Result<Self> {
        let model = problem.checked()?;
        if !model.features.is_empty() {
            let what = "a picture of the region of a feature vector".into();
            return Err(Error::Unsupported { what, advice: "a region takes two scalar variables" });
        }
        if problem.variable_count() != 2 {
            return Err(Error::argument(
                "the number of variables in a region",
                "2",
                problem.variable_count(),
            ));
        }
        within_limit("the number of constraints in a region", problem.constraint_count(), MAX_CONSTRAINTS)?;
        let (mut expander, mut equalities) = (Expander::new(model), Vec::new());
        for (k, block) in blocks(problem).enumerate().filter(|(_, block)| block.bounds.cone().is_none()) {
            let [lower, upper] = expander.bounds_of(block)?;
            equalities.extend((0..lower.len()).filter(|&i| lower[i] == upper[i]).map(|i| (k, i)));
        }
        within_limit("the number of equalities in a region", equalities.len(), MAX_EQUALITIES)?;
        Ok(Self { problem: problem.clone(), equalities, path: Vec::new(), window: None })
    }

    /// The points to join, such as the [entries](Point::entries) of each iterate. The last is ringed.
    pub fn path(self, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self { path: points.into_iter().collect(), ..self }
    }

    /// The ranges to show of the first variable and of the second. Without them, it shows the path and the ends of the
    /// feasible set, which it finds by four solves, as far as they are near each other.
    pub fn window(self, horizontal: RangeInclusive<f64>, vertical: RangeInclusive<f64>) -> Self {
        Self { window: Some([horizontal, vertical]), ..self }
    }

    /// The picture.
    ///
    /// # Errors
    /// If a range of the window is empty, or it or a point of the path is not finite.
    pub fn draw(&self) -> Result<Picture> {
        if let Some(k) = self.path.iter().position(|spot| !is_finite(spot)) {
            return Err(Error::argument(
                format!("point {k} of the path"),
                "finite",
                format!("{:?}", self.path[k]),
            ));
        }
        let (x, y) = (self.axis(0)?, self.axis(1)?);
        let allowed =
            Field::new(&x, &y, self.sampler(|point| self.meets_inequalities(point).map(f64::from), 0.0));
        let allowed = allowed?.above(1.0)?;
        let mut equalities = Vec::new();
        for &equality in &self.equalities {
            let residual = self.sampler(move |point| self.residual(equality, point), f64::NAN);
            equalities.extend(Field::new(&x, &y, residual)?.above(0.0)?.curves());
        }
        let shaded = if self.equalities.is_empty() { "feasible" } else { "inequalities hold" };
        let marks = vec![
            Mark::new(Shape::Area, PALE_BLUE, allowed.area()).labelled(shaded),
            Mark::new(Shape::Hairline, GREY, self.contours(&x, &y)?).labelled("objective"),
            Mark::new(Shape::Hairline, BLUE, allowed.curves()),
            Mark::new(Shape::Line, BLUE, equalities).labelled("equality"),
            Mark::new(Shape::Line, ORANGE, self.path.clone()).labelled("iterates"),
            Mark::new(Shape::Dots, ORANGE, self.path.iter().copied().filter(|_| self.path.len() <= DOTTED)),
            Mark::new(Shape::Rings, INK, self.path.last().copied()).labelled("last"),
        ];
        let panels = vec![Panel { x, y, marks }];
        Ok(Picture { title: "The feasible region".into(), size: Picture::SQUARE, panels })
    }

    fn axis(&self, variable: usize) -> Result<Axis> {
        let name = self.problem.variable_names().nth(variable).unwrap_or_default();
        if let Some(window) = &self.window {
            return Axis::over(&name, &window[variable]);
        }
        let is_near = |value: f64, others: Option<(f64, f64)>| match others {
            Some((low, high)) if low < high => (value - low.midpoint(high)).abs() <= FAR * (high - low),
            _ => true,
        };
        let [low, high] = [1.0, -1.0].map(|sign| self.end(variable, sign));
        // A stray iterate would shrink the feasible set to a dot, and a far end the path.
        let visited = self.path.iter().map(|&(x, y)| [x, y][variable]);
        let visited =
            visited.clone().filter(|&value| is_near(value, low.zip(high))).chain(visited.clone().next_back());
        let ends = low.into_iter().chain(high).filter(|&end| is_near(end, extent(visited.clone())));
        Axis::around(&name, visited.clone().chain(ends), 0.15)
    }

    /// The feasible value of a variable at which `sign` times it is least, if a solve finds one.
    fn end(&self, variable: usize, sign: f64) -> Option<f64> {
        let block = self.problem.model().variables.iter().find(|block| block.span().contains(&variable))?;
        let mut search = self.problem.clone();
        search.minimize(sign * block.body.at(variable - block.start));
        Some(search.solve().ok()?.optimal().ok()?.point().entries()[variable])
    }

    /// At levels that part the picture into equal areas, so that they crowd nowhere, however steep the objective is.
    fn contours(&self, x: &Axis, y: &Axis) -> Result<Vec<Spot>> {
        let objective = Field::new(x, y, self.sampler(|point| self.problem.objective_at(point), f64::NAN))?;
        let mut values = Vec::from_iter(objective.values().iter().copied().filter(|value| value.is_finite()));
        values.sort_by(f64::total_cmp);
        let quantile = |k: usize| values.get((2 * k + 1) * values.len() / (2 * CONTOURS)).copied();
        let mut levels = Vec::from_iter((0..CONTOURS).filter_map(quantile));
        levels.dedup();
        let curves = levels.into_iter().map(|level| Ok(objective.above(level)?.curves()));
        Ok(curves.collect::<Result<Vec<_>>>()?.concat())
    }

    /// A function of a point as one of many spots, with the value `undefined` outside its domain.
    fn sampler(
        &self,
        function: impl Fn(&Point) -> Result<f64>,
        undefined: f64,
    ) -> impl Fn(&[Spot]) -> Result<Vec<f64>> {
        move |spots| {
            let value = |&(x, y): &Spot| match function(&Point::from_columns(&self.problem, vec![x, y])) {
                Err(Error::Overflow { .. } | Error::Function { .. }) => Ok(undefined),
                value => value,
            };
            spots.iter().map(value).collect()
        }
    }

    fn meets_inequalities(&self, point: &Point) -> Result<bool> {
        let mut expander = self.problem.expander_at(point)?;
        for (k, block) in blocks(&self.problem).enumerate() {
            let holds = match block.bounds.cone() {
                Some(cone) => expander
                    .values(&block.body)?
                    .chunks(cone.dimension())
                    .all(|u| cone.holds(Space::Primal, u)),
                None => (expander.excesses(block)?.into_iter().enumerate())
                    .all(|(i, (below, above))| below.max(above) <= 0.0 || self.equalities.contains(&(k, i))),
            };
            if !holds {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn residual(&self, (block, entry): (usize, usize), point: &Point) -> Result<f64> {
        let block = blocks(&self.problem).nth(block).expect("it was found among these blocks");
        Ok(self.problem.expander_at(point)?.excesses(block)?[entry].1)
    }
}

/// The bounds of each variable, and then each constraint.
fn blocks(problem: &Problem) -> impl Iterator<Item = &Block> {
    problem.model().blocks().map(|(_, block, _)| block)
}
