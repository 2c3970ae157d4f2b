//! What the step rules need of a dual function, whether it is that of one problem or a sum over blocks.

use std::ops::Deref;

use super::space::{Space, Tangent};
use crate::error::Result;
use crate::model::Sense;
use crate::solver::Allowance;
use crate::status::{Caveat, Status};

/// Values of the dual function that differ by less than this share are the same.
pub(crate) const ROUNDING: f64 = 1e-13;

/// A run of an ascent, apart from the choice of its steps.
pub(crate) trait Climber {
    /// A tangent, with the minimiser that it came from.
    type Probe: Clone + Deref<Target = Tangent>;
    /// How the run ends.
    type End;

    fn space(&self) -> &Space;

    fn sense(&self) -> Sense;

    fn tolerance(&self) -> f64;

    fn allowance(&self) -> Allowance;

    /// Whether the user minimises over a set that may not be convex, so that the gap need not close.
    fn may_have_gap(&self) -> bool;

    /// `None` where the dual function is not finite, or could not be found.
    fn trial(&mut self, lambda: Vec<f64>) -> Result<Option<Self::Probe>>;

    /// The same for steps that have no way round −∞.
    fn finite_probe(&mut self, lambda: Vec<f64>) -> Result<Self::Probe>;

    /// The columns of a probe's minimiser, and the objective there.
    fn minimizer<'p>(&self, probe: &'p Self::Probe) -> (&'p [f64], f64);

    /// Takes note of an iterate, with an average of minimisers if there is one, and counts the step that is to follow.
    /// Returns the end if the run is over.
    fn record(&mut self, probe: &Self::Probe, average: Option<Vec<f64>>) -> Result<Option<Self::End>>;

    /// The least tolerance at which the best pair so far would pass.
    fn error(&self) -> f64;

    /// Why the run must stop now, whatever steps are left.
    fn cut_off(&self) -> Option<Status>;

    fn stop(&mut self, reason: Status) -> Result<Self::End>;

    /// The same end, with what the steps noticed if they were stopped.
    fn noting(&mut self, end: Self::End, symptom: Option<Caveat>) -> Self::End;

    /// Has `solve` fill some numbers, and tell whether it could. Processes that climb together all get those of one of them.
    fn decide(&self, numbers: &mut [f64], solve: impl FnOnce(&mut [f64]) -> Result<bool>) -> Result<bool> {
        solve(numbers)
    }

    /// For steps that cannot go on, perhaps only because a solve of theirs was cut off.
    fn stall(&mut self) -> Result<Self::End> {
        self.stop(self.cut_off().unwrap_or(Status::Inaccurate))
    }
}
