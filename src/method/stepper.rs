//! What the driver asks of a method.

use crate::error::Result;
use crate::kkt::Kkt;
use crate::program::Candidate;
use crate::status::Algorithm;

/// An iterate is tried as a ray once it misses being one by less than this.
pub(crate) const RAY_SUSPICION: f64 = 1e-4;

/// The checker is asked once the method's own error is within this many tolerances. Scaling makes the two differ.
const NEARLY: f64 = 10.0;

/// An iterative method on one program. It steps and reports; the driver owns the limits and decides what the result means.
///
/// An error is the fault of one of the user's functions. A long step looks at the alarm, and breaks down once that rings.
pub(crate) trait Stepper {
    fn algorithm(&self) -> Algorithm;

    /// How long it may now go without progress.
    fn patience(&self) -> Patience;

    /// Goes to the first iterate, and tells whether it could.
    fn start(&mut self) -> Result<bool>;

    /// Takes at least one step and at most `most`, and says how many; `None` if the arithmetic broke down.
    fn step(&mut self, most: usize) -> Result<Option<usize>>;

    fn progress(&self) -> Progress;

    fn write_point(&self, point: &mut Candidate);

    /// Directions in which the iterates seem to diverge.
    fn suspected_rays(&mut self) -> Vec<Suspect>;

    /// A point with exact complementarity near the iterate, if it is time to try for one and the try succeeds.
    fn polish(&mut self) -> Option<Candidate> {
        None
    }

    /// Learns that an iterate which met its goal failed the check. The stated units, or the conditioning, ask for more digits.
    fn tighten(&mut self) {}

    /// Whether the residuals of the point on offer come from rows or columns that are nearly dependent, if it can tell. It may
    /// ask whether a point's violation of a combination of the limits `is_real`: more than rounded data explain.
    fn finds_dependence(&mut self, _is_real: &dyn Fn(&Candidate, &Candidate) -> bool) -> Option<bool> {
        None
    }

    /// After [`Self::finds_dependence`], lends the factors of the face that the `point` on offer lies on, if it has any.
    fn lend_face(&mut self, _point: &Candidate, _borrower: &mut dyn FnMut(&mut Kkt<'_>)) {}

    /// Once an iterate is optimal, whether a [centring step](Self::centre) would make it more accurate. `has_passed` tells
    /// whether the last such step ended at an optimal point too.
    fn wants_centring(&mut self, _has_passed: bool) -> bool {
        false
    }

    /// Takes that step, and tells whether it could.
    fn centre(&mut self) -> Result<bool> {
        Ok(false)
    }

    /// After a stall or a breakdown, turns to another strategy, and tells whether there was one that could start.
    fn retry(&mut self, _has_stalled: bool) -> Result<bool> {
        Ok(false)
    }
}

/// When an iterate is good enough.
#[derive(Clone, Copy)]
pub(crate) struct Goal {
    pub(crate) tolerance: f64,
    /// What stands for 1 beside the objective.
    pub(crate) unit: f64,
    /// There is no objective, so every feasible point is optimal.
    pub(crate) is_feasibility: bool,
}

/// How far an iterate is from optimal, in the scaled program's units.
#[derive(Clone, Copy)]
pub(crate) struct Progress {
    /// The largest of the relative residuals and the relative gap; infinite before there is an iterate to show.
    pub(crate) error: f64,
    /// The run is making progress as long as one of these falls.
    pub(crate) measures: [f64; 4],
    /// How often the method has moved to a new start, from which they have to fall again.
    pub(crate) starts: usize,
}

/// A run has stalled once no measure has fallen below `improvement` times its lowest value for `steps` steps, plus `growth`
/// times as many as it took to get there.
#[derive(Clone, Copy, Default)]
pub(crate) struct Patience {
    pub(crate) steps: usize,
    pub(crate) growth: usize,
    pub(crate) improvement: f64,
    /// The suspected rays that may fail the check before auxiliary programs look for one, without waiting for a stall.
    pub(crate) false_rays: Option<usize>,
}

/// A possible ray.
pub(crate) enum Suspect {
    /// Its multipliers may be a Farkas ray, with the functions' tangents at its `x`.
    Farkas(Candidate),
    Improving(Vec<f64>),
}

impl Goal {
    pub(crate) fn is_near(self, error: f64) -> bool {
        error <= NEARLY * self.tolerance
    }
}
