//! The one derived dual that all the pairs of classes in a job share. Their primals differ only in their rows.

use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxHashMap;

use super::engine::Engine;
use super::function::CLEAR_OF_ZERO;
use super::primal::{Primal, Readout};
use super::rows::Rows;
use crate::error::Result;
use crate::kernel::{Dataset, Kernel};
use crate::solve::{Checked, RowwiseDual};

/// Inner folds may each have a ν of their own.
const MOST_KEPT: usize = 1000;

/// Those of one job, by the bits of the cost and of ν.
#[derive(Default)]
pub(super) struct SharedDuals(Mutex<FxHashMap<[u64; 2], Arc<RowwiseDual>>>);

impl<K: Kernel> Engine<K> {
    pub(super) fn shares_a_dual(&self) -> bool {
        let is_plain = self.gap.is_none() && self.settings.max_iterations.is_none() && !self.certifies;
        is_plain
            && matches!(self.primal, Primal::SoftMargin | Primal::NuMargin { .. })
            && (self.kernel.is_semidefinite() || self.is_stationary())
    }

    /// Its outputs are the bias and the unit of the [`Readout`]. Any one of the `points` serves to state the primal.
    pub(super) fn shared_dual(
        &self,
        points: &Dataset<K::Input>,
        duals: &SharedDuals,
    ) -> Result<Option<Arc<RowwiseDual>>> {
        let nu = if let Primal::NuMargin { nu } = self.primal { nu } else { 0.0 };
        let (key, kept) =
            ([self.cost, nu].map(f64::to_bits), || duals.0.lock().unwrap_or_else(PoisonError::into_inner));
        if let Some(dual) = kept().get(&key) {
            return Ok(Some(Arc::clone(dual)));
        }
        // A pair's own primal says better what is wrong with the settings.
        let Ok((problem, Readout { bias, unit }, _)) =
            self.problem(&Rows::new(&points.subset([0, 0]), vec![-1.0, 1.0], None, 2)?)
        else {
            return Ok(None);
        };
        let Some(dual) = RowwiseDual::new(&problem, [&bias, &unit])?.map(Arc::new) else { return Ok(None) };
        let mut kept = kept();
        if kept.len() == MOST_KEPT {
            kept.clear();
        }
        kept.insert(key, Arc::clone(&dual));
        Ok(Some(dual))
    }

    /// Whether a point of the shared dual gives an optimal function.
    pub(super) fn accepts(&self, &Checked { outputs: [_, unit], objectives, .. }: &Checked) -> bool {
        let has_margin = matches!(self.primal, Primal::SoftMargin)
            || (unit > 0.0 && objectives[0].abs() > CLEAR_OF_ZERO * (objectives[0] - objectives[1]));
        has_margin
            && self.relative_gap(objectives.map(|bound| bound / (unit * unit))) <= self.settings.tolerance
    }
}
