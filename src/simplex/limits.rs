//! What ends a run early.

use crate::linalg::Alarm;
use crate::program::Qp;

/// The simplex method's own tolerances, in its scaled units. It goes on to the next while the check refuses its vertex,
/// as it does if some costs or limits are tiny beside the others.
pub(crate) const TOLERANCES: [f64; 4] = [1e-10, 1e-13, 1e-16, 1e-19];

/// The simplex method's work for one pass over a program.
pub(crate) fn pass(qp: &Qp) -> usize {
    qp.matrix.nonzeros() + qp.lower.len()
}

/// When a run must give up.
#[derive(Clone, Copy)]
pub(crate) struct Limits<'a> {
    pub(crate) alarm: &'a Alarm,
    /// The most steps of the simplex method, and the most entries of sparse vectors to read.
    pub(crate) steps: usize,
    pub(crate) work: usize,
    /// The work after which a run also gives up if it has more infeasible variables than ever.
    pub(crate) patience: usize,
}

/// Why a run ended without an optimal basis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Halt {
    Alarm,
    Steps,
    Work,
    /// The program seems infeasible or unbounded, rounding has defeated the method, or a factor would not fit in memory.
    Stuck,
}

impl<'a> Limits<'a> {
    /// Only those of the alarm.
    pub(crate) fn of(alarm: &'a Alarm) -> Self {
        Self { alarm, steps: usize::MAX, work: usize::MAX, patience: usize::MAX }
    }

    /// What is left after so much work, if anything is.
    pub(super) fn after(&self, work: usize) -> Result<Self, Halt> {
        match self.work.checked_sub(work) {
            _ if self.alarm.has_rung() => Err(Halt::Alarm),
            Some(work) => Ok(Self { work, ..*self }),
            None => Err(Halt::Work),
        }
    }
}
