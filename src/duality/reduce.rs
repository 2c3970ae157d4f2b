//! From a dual as it was derived to the dual as one would write it.

use rustc_hash::FxHashSet;

use super::definition::{Definition, Occurrences, Source};
use super::optimum::closed_forms;
use super::reduction::Reduction;
use super::{Dual, Note};
use crate::error::Result;
use crate::linalg::vector::all_finite;
use crate::model::expr::Op;
use crate::model::{Expander, Model, Problem};
use crate::program::Candidate;

/// Each round costs a pass over the dual. A longer chain of definitions than this is left as it stands.
const MOST_ROUNDS: usize = 8;

impl Dual {
    /// Removes the variables that have a definition, and with `seeks_optima` those whose best value has a closed form.
    pub(super) fn reduce(
        &mut self,
        mut pending: Vec<Definition>,
        seeks_optima: bool,
        earlier: Option<&Self>,
    ) -> Result<()> {
        for _ in 0..if pending.is_empty() && !seeks_optima { 0 } else { MOST_ROUNDS } {
            let (mut expander, occurrences) =
                (Expander::new(self.problem.model()), Occurrences::new(self.problem.model()));
            // A claim comes first, since it is lost if its row gains the slope a second time.
            pending.sort_by_key(|definition| !matches!(definition.source, Source::Claim { .. }));
            let has_claims =
                pending.first().is_some_and(|first| matches!(first.source, Source::Claim { .. }));
            let mut candidates = Vec::new();
            for definition in
                pending.iter().filter(|own| !has_claims || matches!(own.source, Source::Claim { .. }))
            {
                candidates.extend(definition.holds(&mut expander, &occurrences)?.then(|| definition.clone()));
            }
            if seeks_optima && !has_claims {
                candidates.extend(closed_forms(&mut expander, &occurrences, &self.slope_names())?);
            }
            let chosen = independent(candidates);
            if chosen.is_empty() || !self.remove(chosen, earlier)? {
                break;
            }
            let reduction = self.reductions.last().expect("one was just added");
            pending = pending.into_iter().filter_map(|definition| reduction.carried(definition)).collect();
        }
        Ok(())
    }

    /// Makes one reduction, unless an atom would be left with numbers outside its domain. The dual is then infeasible, which
    /// only the variables can express.
    pub(super) fn remove(&mut self, definitions: Vec<Definition>, earlier: Option<&Self>) -> Result<bool> {
        let predecessor = earlier.map(|earlier| earlier.problem.model().clone().into());
        let (reduction, after) = Reduction::new(self.problem.clone(), definitions, predecessor)?;
        if !reduction.removed.is_empty() && !has_finite_constants(after.model())? {
            return Ok(false);
        }
        let (slopes, variables) = (self.slope_names(), &self.problem.model().variables);
        let named = reduction.removed.iter().map(|own| (&variables[own.variable].name, &own.value));
        let multipliers = named.filter(|(name, _)| !slopes.contains(&name.text[..]));
        let notes =
            Vec::from_iter(multipliers.map(|(name, value)| Note::of_multiplier(name.clone(), value.clone())));
        self.notes.extend(notes);
        for Note { value, solved, .. } in &mut self.notes {
            [value]
                .into_iter()
                .chain(solved.iter_mut().flatten())
                .for_each(|expr| *expr = reduction.substituted(expr));
        }
        self.reductions.push(reduction);
        self.problem = after;
        Ok(true)
    }

    /// Those of the variables that atoms brought in. The others mean something in the primal.
    fn slope_names(&self) -> FxHashSet<&str> {
        let slopes = self.tangents.terms.iter().flat_map(|term| &term.1);
        slopes.map(|&index| &self.whole().model().variables[index].name.text[..]).collect()
    }

    /// The dual before any variable was removed. The recoveries are in its variables.
    pub(crate) fn whole(&self) -> &Problem {
        self.reductions.first().map_or(&self.problem, |first| &first.before)
    }

    /// A point of that, from one of the dual.
    pub(crate) fn restored_point(&self, columns: &[f64]) -> Result<Vec<f64>> {
        self.undoing().try_fold(columns.to_vec(), |columns, (reduction, after)| {
            reduction.restored_point(after, &columns)
        })
    }

    /// The same with the multipliers.
    pub(crate) fn restored(&self, candidate: &Candidate) -> Result<Candidate> {
        self.undoing().try_fold(candidate.clone(), |candidate, (reduction, after)| {
            reduction.restored(after, &candidate)
        })
    }

    /// The reductions from last to first, each with the problem that it left.
    fn undoing(&self) -> impl Iterator<Item = (&Reduction, &Model)> {
        let afters = [&self.problem]
            .into_iter()
            .chain(self.reductions.iter().rev().map(|reduction| &reduction.before));
        self.reductions.iter().rev().zip(afters.map(Problem::model))
    }
}

/// As many as can be applied at once, in order: none may hold a variable that one of them defines.
fn independent(candidates: Vec<Definition>) -> Vec<Definition> {
    let (mut defined, mut needed) = (FxHashSet::default(), FxHashSet::default());
    let mut is_chosen = |Definition { variable, value, .. }: &Definition| {
        let own = value.variable_indices();
        let is_free = !own.contains(variable)
            && !needed.contains(variable)
            && !own.iter().any(|other| defined.contains(other));
        let is_chosen = is_free && defined.insert(*variable);
        needed.extend(own.into_iter().filter(|_| is_chosen));
        is_chosen
    };
    candidates.into_iter().filter(|definition| is_chosen(definition)).collect()
}

fn has_finite_constants(model: &Model) -> Result<bool> {
    let mut expander = Expander::new(model);
    let bodies = model.constraints.iter().map(|block| &block.body).chain([&model.objective]);
    let atoms =
        bodies.flat_map(|body| body.nodes_where(|_| true)).filter(|node| matches!(node.op(), Op::Atom(..)));
    atoms
        .filter(|node| node.is_data())
        .try_fold(true, |all, node| Ok(all && all_finite(&expander.values(node)?)))
}
