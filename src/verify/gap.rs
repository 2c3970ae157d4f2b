//! Measures any point and multipliers against the optimality conditions, on the model itself.

use super::report::{ClaimKind, Miss, Verification, ranked, sort_worst_first, worst};
use super::stationarity::Stationarity;
use super::weak_duality::measure_beside;
use crate::compile::Domains;
use crate::cone::Space;
use crate::error::Result;
use crate::kernel::Gram;
use crate::lagrangian::unit_of;
use crate::linalg::vector::{dot, norm_inf};
use crate::model::{Block, Expander, Multipliers, Point, Problem};
use crate::solve::Solution;
use crate::solver::{Allowance, Statistics};

impl Problem {
    /// Measures a point and multipliers from anywhere, with every constraint and bound relaxed. Unlike
    /// [`verify`](Self::verify) it gives no verdict, and the problem need not be convex.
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
    /// As for [`Lagrangian::dual_function`](crate::Lagrangian::dual_function), or if the point is another problem's.
    #[track_caller]
    pub fn gap_report(&self, point: &Point, multipliers: &Multipliers) -> Result<Verification> {
        let (lagrangian, model) = (self.lagrangian()?, self.model());
        let point = Point::from_columns(self, point.columns_in(model)?.to_vec());
        let (bound, excused) = lagrangian.bound(multipliers, &Allowance::default())?;
        let mut sizes = vec![0.0; model.columns()];
        excused.into_iter().for_each(|cost| sizes[cost.column] += cost.size());
        let [mut primal_feasibility, dual_feasibility, complementarity] =
            self.misses_at(&point, multipliers)?.map(|sizes| ranked(model, &sizes, worst));
        let mut expander = self.expander_at(&point)?;
        for block in &Domains::of(self)?.constraints {
            primal_feasibility.extend(worst(block, &expander.violations(block)?));
        }
        sort_worst_first(&mut primal_feasibility);
        let function = &lagrangian.terms(multipliers)?.iter().sum();
        let stationarity = Stationarity { function, point: &point, keeps_bounds: false };
        let gradient = lagrangian.as_gradient(stationarity.refine(expander.gradient(function)?)?);
        let measures = measure_beside(&bound, &point, multipliers, unit_of(self)?)?;
        let solution = Solution::of_parts(point, multipliers.clone(), measures, Statistics::default());
        Ok(Verification {
            gap: measures.objective - measures.dual_objective,
            primal_feasibility,
            dual_feasibility,
            complementarity,
            stationarity: self.by_variable(gradient.columns(), |gram, beta| {
                Ok(dot(beta, &gram.times(beta)?).abs().sqrt())
            })?,
            forgiven: self.by_variable(&sizes, |_, sizes| Ok(norm_inf(sizes)))?,
            ..Verification::new(ClaimKind::Gap, false, Some(solution))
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

    /// Each variable's worst column, and each feature vector's size by `measure`, where those are not zero; worst first.
    fn by_variable(&self, columns: &[f64], measure: fn(&Gram, &[f64]) -> Result<f64>) -> Result<Vec<Miss>> {
        let model = self.model();
        let mut misses =
            Vec::from_iter(model.variables.iter().filter_map(|block| worst(block, &columns[block.span()])));
        for (index, feature) in model.features.iter().enumerate() {
            let size = measure(&feature.gram, &columns[model.feature_columns(index)])?;
            misses.extend((size != 0.0).then(|| Miss { name: feature.name.clone(), size }));
        }
        sort_worst_first(&mut misses);
        Ok(misses)
    }
}

/// For each of a block's entries, its misses of primal feasibility, dual feasibility and complementarity.
fn misses(
    expander: &mut Expander<'_>,
    block: &Block,
    (lower, upper): (&[f64], &[f64]),
) -> Result<[Vec<f64>; 3]> {
    let primal = expander.violations(block)?;
    if let Some(cone) = block.bounds.cone() {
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
    Ok([primal, Vec::new(), expander.excesses(block)?.iter().enumerate().map(product).collect()])
}
