//! From a solution of a derived dual to one of its primal, measured there.

use super::primal_recovery::PrimalRecovery;
use super::solution::Solution;
use crate::check::{Checker, objective_unit};
use crate::compile::lower;
use crate::duality::Dual;
use crate::error::Result;
use crate::kernel::Gram;
use crate::linalg::Threads;
use crate::linalg::vector::{all_finite, norm_inf};
use crate::model::Point;
use crate::program::{Candidate, Kind, Program};
use crate::solver::Statistics;

/// Carries points of a dual back, and measures them on the problem that it was derived from.
pub(super) struct Assessor<'a> {
    dual: &'a Dual,
    recovery: &'a PrimalRecovery,
    /// That problem, if it has no atoms and has been lowered.
    stated: Option<Program>,
}

impl<'a> Assessor<'a> {
    pub(super) fn new(dual: &'a Dual, recovery: &'a PrimalRecovery, stated: Option<Program>) -> Self {
        Self { dual, recovery, stated }
    }

    /// `known` is the only feature vector's Gram matrix, if its product by the dual's coefficients is known.
    pub(super) fn assess(
        &mut self,
        of_dual: &Candidate,
        known: Option<Gram>,
        statistics: Statistics,
    ) -> Result<Solution> {
        let (mut primal, is_conic) = (self.dual.extended.clone(), self.stated.is_some());
        let (of_dual, mut unseen) = (self.dual.restored(of_dual)?, [0.0; 2]);
        let mut below = |columns: Option<&[f64]>| {
            let minorant = self.dual.minorant(&of_dual.x, columns)?;
            unseen = [minorant.primal_residual, minorant.dual_residual];
            Ok(lower(minorant.problem.checked()?, Threads::AtMost(1))?.unchecked())
        };
        let mut stated = self.stated.take().map_or_else(|| below(None), Ok)?;
        let candidate = self.recovery.cross(&stated.qp, &of_dual, Kind::Point);
        if all_finite(&candidate.x)
            && primal.model().constraints.iter().any(|block| block.body.traits().curved)
        {
            stated = below(Some(&candidate.x))?;
        }
        if let Some(gram) = known {
            let gram = gram.aligned_with(&candidate.x[stated.features[0].columns.clone()]);
            (primal.edit().features[0].gram, stated.features[0].gram) = (gram.clone(), gram);
        }
        let has_tangents = !is_conic && self.dual.has_tangents();
        let point = has_tangents.then(|| Point::from_columns(&primal, candidate.x.clone()));
        let objective = point.map(|point| primal.objective_at(&point)).transpose()?;
        // The tangents' slopes cancel at an optimum, and what is left of them says nothing of the objective's scale.
        let least_unit = objective
            .filter(|_| stated.features.is_empty())
            .map_or(0.0, |objective| objective.abs().min(1.0));
        let mut measures = Checker::with_least_unit(least_unit).measure(&stated, &candidate)?;
        measures.primal_residual = measures.primal_residual.max(unseen[0]);
        measures.dual_residual = measures.dual_residual.max(unseen[1]);
        measures.error = norm_inf(&[measures.error, unseen[0], unseen[1]]);
        if let Some(objective) = objective {
            measures = measures
                .with_objective(primal.sense().sign() * objective, objective_unit(&stated).max(least_unit));
        }
        stated.features.iter_mut().for_each(|feature| feature.gram.forget_product());
        self.stated = is_conic.then_some(stated);
        Ok(Solution::new(&primal, candidate, measures, statistics))
    }
}
