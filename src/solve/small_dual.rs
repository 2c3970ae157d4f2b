//! One small kernel dual, derived once, and then solved and checked on any number of Gram matrices.

use std::cell::RefCell;

use super::kernel_route::Derived;
use super::kernel_run::{LEAST_SCALE, ROUNDING};
use super::primal_recovery::PrimalRecovery;
use crate::check::{Checker, Measures};
use crate::error::Result;
use crate::linalg::Threads;
use crate::linalg::vector::{dot, norm_inf};
use crate::method::{DenseSmo, WorkingSet};
use crate::model::Problem;
use crate::program::{KernelQp, Kind, Program};

/// A dual that takes more steps than this for each variable is badly conditioned, and better left to other methods.
const MOST_STEPS: usize = 50;

/// The shares of the tolerance that the slopes are taken to in turn, until an answer is accepted.
const STRICTNESS: [f64; 4] = [0.5, 0.05, 5e-3, 5e-5];

thread_local! {
    /// Allocating one would take as long as a check does.
    static CHECKER: RefCell<Checker> = RefCell::default();
}

pub(crate) struct SmallDual {
    stated: Program,
    qp: KernelQp,
    recovery: PrimalRecovery,
}

/// A point of the problem that has passed the check.
pub(crate) struct Checked {
    pub(crate) x: Vec<f64>,
    pub(crate) measures: Measures,
    pub(crate) steps: usize,
}

impl SmallDual {
    /// `None` unless the problem has no atoms, and its dual suits the method. None of its data may depend on its points.
    pub(crate) fn new(problem: &Problem, threads: Threads) -> Result<Option<Self>> {
        let Some(Derived { stated: Some(stated), qp, recovery, .. }) = Derived::new(problem, threads)? else {
            return Ok(None);
        };
        Ok(DenseSmo::suits(&qp).then_some(Self { stated, qp, recovery }))
    }

    /// The feature vector's coefficients among a point's columns.
    pub(crate) fn coefficients<'a>(&self, x: &'a [f64]) -> &'a [f64] {
        &x[self.stated.features[0].columns.clone()]
    }

    /// Solves with this semidefinite Gram matrix, ever more accurately, until `read` accepts an optimal point.
    pub(crate) fn solve<R>(
        &self,
        matrix: &[f64],
        start: Option<&[f64]>,
        tolerance: f64,
        mut read: impl FnMut(Checked) -> Option<R>,
    ) -> Option<R> {
        let (Self { stated, qp, recovery }, order) = (self, self.qp.costs.len());
        let times = |betas: &[f64]| Vec::from_iter(matrix.chunks_exact(order).map(|row| dot(row, betas)));
        let mut method = DenseSmo::new(qp, matrix, WorkingSet::<f64>::start(qp, start)?);
        let costs = qp.costs.iter().fold(0.0, |most, cost| cost.linear.abs().max(most));
        let mut scale = if costs > 0.0 { costs } else { qp.weight * norm_inf(&times(&method.u)) };
        for strictness in STRICTNESS {
            method.run(strictness * tolerance * scale.min(1.0), MOST_STEPS * order).then_some(())?;
            let values = times(&method.u);
            scale = (qp.weight * norm_inf(&values)).max(costs).max(LEAST_SCALE * scale);
            let of_dual = qp.pulled_candidate(&method.u, method.levels(), |j| qp.weight * values[j]);
            let candidate = recovery.cross(&stated.qp, &of_dual, Kind::Point);
            let measures =
                CHECKER.with_borrow_mut(|checker| checker.measure_with_matrix(stated, &candidate, matrix));
            if measures.error <= tolerance
                && measures.dual_residual <= ROUNDING
                && let Some(answer) = read(Checked { x: candidate.x, measures, steps: method.steps })
            {
                return Some(answer);
            }
        }
        None
    }
}
