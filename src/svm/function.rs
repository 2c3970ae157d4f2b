//! One trained function: that of a pair of classes, or a whole regression.

use crate::enclosure::Certificate;
use crate::kernel::Sample;
use crate::solve::Checked;
use crate::status::Status;

/// With a ν, an objective within this many gaps of zero may be that of `w = 0`, which has no margin.
pub(super) const CLEAR_OF_ZERO: f64 = 20.0;

pub(super) struct Function {
    /// One for each row.
    pub(super) coefficients: Vec<f64>,
    /// What `w` has [beyond their sum](crate::kernel::Expansion::remainder).
    pub(super) remainder: Option<Sample>,
    pub(super) bias: f64,
    /// The primal's and the dual's.
    pub(super) objectives: [f64; 2],
    pub(super) status: Status,
    pub(super) iterations: usize,
    /// If they were asked for, bounds on the primal's optimum. They are not divided by the unit, which is only as exact as the run.
    pub(super) certificate: Option<Box<Certificate>>,
}

impl Function {
    /// All but the coefficients, from a point of the shared dual.
    pub(super) fn of_shared(Checked { outputs: [bias, unit], objectives, steps }: Checked) -> Self {
        let objectives = objectives.map(|bound| bound / (unit * unit));
        Self { objectives, iterations: steps, ..Self::constant(0, bias / unit) }
    }

    pub(super) fn constant(rows: usize, bias: f64) -> Self {
        Self {
            coefficients: vec![0.0; rows],
            remainder: None,
            bias,
            objectives: [0.0; 2],
            status: Status::Optimal,
            iterations: 0,
            certificate: None,
        }
    }
}
