//! The pictures of `solve`, and the iterates that are kept for them.

use std::path::{Path, PathBuf};

use clap::Args;
use karush::plot::{self, Picture, Region};
use karush::{Outcome, Problem, Solution};

use crate::failure::Failure;
use crate::picture;

#[derive(Args)]
pub struct Plots {
    /// Draw the primal and dual objectives, and their gap, over the iterations
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    /// Draw the feasible region of two variables, with the objective's contours and the iterates
    #[arg(long, value_name = "FILE.svg")]
    plot_region: Option<PathBuf>,
}

pub struct Trace<'a> {
    bounds: Option<&'a Path>,
    region: Option<(&'a Path, Region)>,
    objectives: Vec<(usize, f64, f64)>,
    points: Vec<(f64, f64)>,
}

impl Plots {
    /// An empty trace, if a picture is wanted. One that is impossible is refused.
    pub fn trace(&self, problem: &Problem, other_files: &[&Path]) -> Result<Option<Trace<'_>>, Failure> {
        let (bounds, mut region) = (self.plot.as_deref(), None);
        bounds.map_or(Ok(()), |path| picture::check(path, other_files))?;
        if let Some(path) = self.plot_region.as_deref() {
            picture::check(path, &[other_files, bounds.as_slice()].concat())?;
            region = Some((path, Region::new(problem).map_err(|error| picture::impossible(path, error))?));
        }
        let is_wanted = bounds.is_some() || region.is_some();
        Ok(is_wanted.then_some(Trace { bounds, region, objectives: Vec::new(), points: Vec::new() }))
    }
}

impl Trace<'_> {
    /// What a run that breaks down leaves undefined is left out of the pictures.
    pub fn record(&mut self, iterate: &Solution) {
        let known = |value: f64| if value.is_nan() { f64::INFINITY } else { value };
        // A second run on the same problem may count from the start.
        let iteration = iterate.statistics().iterations.max(self.objectives.last().map_or(0, |last| last.0));
        self.objectives.push((iteration, known(iterate.objective()), known(iterate.dual_objective())));
        if let &[x, y] = iterate.point().entries()
            && x.is_finite()
            && y.is_finite()
        {
            self.points.push((x, y));
        }
    }

    /// Writes each picture, whatever becomes of the other.
    pub fn draw(mut self, outcome: &Outcome) -> Result<(), Failure> {
        // The observer is not shown the steps that finish some solves.
        if let Outcome::Optimal(solution) = outcome
            && self.objectives.last().map(|last| (last.1, last.2))
                != Some((solution.objective(), solution.dual_objective()))
        {
            self.record(solution);
        }
        // Without its status, a run that found no optimum would look like one that did.
        let titled = |picture: Picture, title: &str| picture.title(format!("{title}: {}", outcome.status()));
        let bounds = self.bounds.map(|path| match self.objectives.is_empty() {
            true => Err(picture::impossible(path, "the run ended before its first iterate")),
            false => {
                picture::write(path, plot::bounds(self.objectives).map(|gap| titled(gap, "The duality gap")))
            }
        });
        let region = self.region.map(|(path, region)| {
            picture::write(
                path,
                region.path(self.points).draw().map(|set| titled(set, "The feasible region")),
            )
        });
        bounds.into_iter().chain(region).collect()
    }
}
