//! The report on any point and multipliers: both values, the gap, and the optimality conditions by name.

use std::fmt;

use crate::cone::Space;
use crate::error::Result;
use crate::kernel::Gram;
use crate::lagrangian::Lagrangian;
use crate::linalg::vector::{dot, norm_inf};
use crate::model::print::inert;
use crate::model::{Block, Expander, Model, Multipliers, Point, Problem};
use crate::solver::Allowance;

/// How far one constraint or variable is from meeting a condition.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Miss {
    /// Its worst entry, such as `cap[3]`. A variable's bounds go by the variable's name.
    pub name: String,
    /// By how much, in the problem's own units.
    pub size: f64,
}

/// What [`Problem::gap_report`] finds. Each list has the constraints or variables that miss at all, worst first.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GapReport {
    /// The objective at the point, whether or not that is feasible.
    pub objective: f64,
    /// The bound that the multipliers give: the dual function, with its sign turned for a maximisation.
    pub dual_objective: f64,
    /// How much worse than that bound the objective is. Only an infeasible point can make it negative by more than a
    /// solve's tolerance.
    pub gap: f64,
    /// `g(x) ≤ 0` and `h(x) = 0`.
    pub primal_feasibility: Vec<Miss>,
    /// `λ ≥ 0`, or in the dual cone.
    pub dual_feasibility: Vec<Miss>,
    /// `λᵢgᵢ(x) = 0`.
    pub complementarity: Vec<Miss>,
    /// `∇L = 0`. At a kink this shows one subgradient, and another may vanish; the gap then tells.
    pub stationarity: Vec<Miss>,
    /// The reduced costs that the [dual function](Lagrangian::dual_function) took for zero, or bounds on them. The dual
    /// objective has been charged for them.
    pub forgiven: Vec<Miss>,
}

impl Problem {
    /// Judges a point and multipliers from anywhere, with every constraint and bound relaxed.
    ///
    /// ```
    /// use karush::prelude::*;
    ///
    /// let mut problem = Problem::new();
    /// let x = problem.scalar("x");
    /// problem.minimize(square(x));
    /// let floor = problem.constrain("floor", constraint!(x >= 1.0));
    ///
    /// let (point, multipliers) = (Point::zero(&problem).with(x, 1.5)?, Multipliers::zero(&problem).with(floor, 2.0)?);
    /// let report = problem.gap_report(&point, &multipliers)?;
    /// assert_eq!((report.objective, report.dual_objective), (2.25, 1.0));
    /// assert_eq!((&report.complementarity[0].name[..], report.complementarity[0].size), ("floor", 1.0));
    /// # Ok::<(), karush::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Lagrangian::dual_function`], or if the point is another problem's.
    #[track_caller]
    pub fn gap_report(&self, point: &Point, multipliers: &Multipliers) -> Result<GapReport> {
        let (lagrangian, sign): (Lagrangian, f64) = (self.lagrangian()?, self.sense().sign());
        let (objective, (bound, excused)) =
            (self.objective_at(point)?, lagrangian.bound(multipliers, &Allowance::default())?);
        let (bound, mut sizes) = (bound.value(), vec![0.0; self.model().columns()]);
        excused.into_iter().for_each(|slope| sizes[slope.column] += slope.size());
        let mut forgiven = self.by_variable(&sizes, |_, sizes| Ok(norm_inf(sizes)))?;
        let conditions = self.misses_at(point, multipliers)?;
        let [primal_feasibility, dual_feasibility, complementarity] =
            conditions.map(|sizes| ranked(self.model(), &sizes, worst));
        let gradient = lagrangian.gradient(point, multipliers)?;
        let slopes = gradient.columns_in(self.model())?;
        let mut stationarity =
            self.by_variable(slopes, |gram, beta| Ok(dot(beta, &gram.times(beta)?).abs().sqrt()))?;
        [&mut stationarity, &mut forgiven].into_iter().for_each(|list| sort_worst_first(list));
        let (dual_objective, gap) = (sign * bound, sign * objective - bound);
        Ok(GapReport {
            objective,
            dual_objective,
            gap,
            primal_feasibility,
            dual_feasibility,
            complementarity,
            stationarity,
            forgiven,
        })
    }

    /// The misses of primal feasibility, dual feasibility and complementarity, for all the columns and then all the rows.
    #[track_caller]
    pub(super) fn misses_at(&self, point: &Point, multipliers: &Multipliers) -> Result<[Vec<f64>; 3]> {
        let mut expander = self.expander_at(point)?;
        let mut conditions = std::array::from_fn(|_| vec![0.0; multipliers.lower.len()]);
        for (_, block, span) in self.model().blocks() {
            let sides = (&multipliers.lower[span.clone()], &multipliers.upper[span.clone()]);
            for (all, sizes) in conditions.iter_mut().zip(misses(&mut expander, block, sides)?) {
                all[span.start..][..sizes.len()].copy_from_slice(&sizes);
            }
        }
        Ok(conditions)
    }

    /// Each variable's worst column, and each feature vector's size by `measure`, where those are not zero.
    fn by_variable(&self, columns: &[f64], measure: fn(&Gram, &[f64]) -> Result<f64>) -> Result<Vec<Miss>> {
        let model = self.model();
        let mut misses: Vec<Miss> =
            model.variables.iter().filter_map(|block| worst(block, &columns[block.span()])).collect();
        for (index, feature) in model.features.iter().enumerate() {
            let size = measure(&feature.gram, &columns[model.feature_columns(index)])?;
            misses.extend((size != 0.0).then(|| Miss { name: feature.name.clone(), size }));
        }
        Ok(misses)
    }
}

/// For each of a block's entries, its misses of primal feasibility, dual feasibility and complementarity.
fn misses(
    expander: &mut Expander<'_>,
    block: &Block,
    (lower, upper): (&[f64], &[f64]),
) -> Result<[Vec<f64>; 3]> {
    let excesses = expander.excesses(block)?;
    let primal = excesses.iter().map(|(below, above)| below.max(*above).max(0.0)).collect();
    if let Some(cone) = block.limits.cone() {
        let lambda: Vec<f64> = lower.iter().zip(upper).map(|(lower, upper)| lower - upper).collect();
        let (u, size) = (expander.values(&block.body)?, cone.dimension());
        let each = |miss: &dyn Fn(&[f64], &[f64]) -> f64| {
            lambda
                .chunks(size)
                .zip(u.chunks(size))
                .flat_map(|(lambda, u)| std::iter::repeat_n(miss(lambda, u), size))
                .collect()
        };
        return Ok([primal, each(&|lambda, _| cone.miss(Space::Dual, lambda)), each(&dot)]);
    }
    // A multiplier of the wrong sign cannot be built, and an equality has no slack.
    let product = |(k, &(below, above)): (usize, &(f64, f64))| {
        let sides = [(lower[k], below), (upper[k], above)]
            .into_iter()
            .filter(|side| side.0 != 0.0 && below != -above);
        sides.map(|(multiplier, excess)| (multiplier * excess).abs()).sum()
    };
    Ok([primal, Vec::new(), excesses.iter().enumerate().map(product).collect()])
}

fn worst(block: &Block, sizes: &[f64]) -> Option<Miss> {
    let (k, size) =
        sizes.iter().map(|size| size.abs()).enumerate().rev().max_by(|a, b| a.1.total_cmp(&b.1))?;

    (size != 0.0).then(|| Miss { name: block.member_name(k), size })
}

/// Each entry that misses. A cone counts once, by its first entry.
pub(super) fn every(block: &Block, sizes: &[f64]) -> Vec<Miss> {
    let firsts = sizes.iter().enumerate().step_by(block.limits.cone().map_or(1, |cone| cone.dimension()));
    firsts
        .filter(|entry| *entry.1 != 0.0)
        .map(|(k, size)| Miss { name: block.member_name(k), size: size.abs() })
        .collect()
}

/// What `pick` takes from each block, worst first. There are sizes for the columns, and perhaps for the rows.
pub(super) fn ranked<I: IntoIterator<Item = Miss>>(
    model: &Model,
    sizes: &[f64],
    pick: fn(&Block, &[f64]) -> I,
) -> Vec<Miss> {
    let picked = model.blocks().filter_map(|(_, block, span)| Some(pick(block, sizes.get(span)?)));
    let mut misses = Vec::from_iter(picked.flatten());
    sort_worst_first(&mut misses);
    misses
}

pub(super) fn sort_worst_first(misses: &mut [Miss]) {
    misses.sort_by(|a, b| b.size.total_cmp(&a.size));
}

/// One line for a condition, with the first of its misses.
pub(super) fn write_misses(f: &mut fmt::Formatter<'_>, condition: &str, misses: &[Miss]) -> fmt::Result {
    /// The most names on a line.
    const SHOWN: usize = 5;
    let shown = misses.iter().take(SHOWN).map(|miss| format!("{} by {:.1e}", inert(&miss.name), miss.size));
    let list: Vec<String> = shown.chain((misses.len() > SHOWN).then(|| "…".into())).collect();
    writeln!(f, "{condition:20}{}", if list.is_empty() { "holds".into() } else { list.join(", ") })
}

impl GapReport {
    /// The largest miss of any of the four optimality conditions; 0 if they hold exactly.
    pub fn largest_miss(&self) -> f64 {
        let lists =
            [&self.primal_feasibility, &self.dual_feasibility, &self.complementarity, &self.stationarity];
        lists.into_iter().filter_map(|misses| misses.first()).fold(0.0, |most, miss| miss.size.max(most))
    }
}

impl fmt::Display for GapReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "objective           {}\ndual objective      {}\ngap                 {:.1e}",
            self.objective, self.dual_objective, self.gap
        )?;
        let forgiven = (!self.forgiven.is_empty()).then_some(("slopes forgiven", &self.forgiven));
        let conditions = [
            ("primal feasibility", &self.primal_feasibility),
            ("dual feasibility", &self.dual_feasibility),
            ("complementarity", &self.complementarity),
            ("stationarity", &self.stationarity),
        ];
        conditions
            .into_iter()
            .chain(forgiven)
            .try_for_each(|(condition, misses)| write_misses(f, condition, misses))
    }
}
