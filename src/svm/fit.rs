//! What training returns.

use crate::enclosure::Certificate;
use crate::solver::Statistics;
use crate::status::Status;

/// A trained model, and what training found out. With several classes, the figures are sums over the pairs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fit<M> {
    /// What predicts.
    pub model: M,
    /// `Optimal`; `Stationary` with a kernel that may be indefinite; the limit that cut training short; or `Inaccurate`, if
    /// rounding kept a function's gap above the tolerance.
    pub status: Status,
    /// The rows that are the model's support vectors, in its order.
    pub support: Vec<usize>,
    /// The primal objective at a feasible point, so an upper bound on the optimum. Both bounds allow for the rounding of kernel
    /// values. It is ∞ if time ran out before every pair of classes was begun.
    pub primal_objective: f64,
    /// The dual objective, so a lower bound, unless the kernel is indefinite. It is −∞ if a run was cut short without one.
    pub dual_objective: f64,
    /// The first less the second.
    pub gap: f64,
    /// Proved bounds on the optimum of the primal as it is stated, if they were [asked for](super::Trainer::certify). For a classifier
    /// with a ν the objectives above are in other units: as in LIBSVM, they are divided by the square of the run's own margin `ρ`.
    pub certificate: Option<Certificate>,
    /// The work that was done.
    pub statistics: Statistics,
    /// The iterations of each pair of classes, or of the one function.
    pub iterations: Vec<usize>,
}

impl<M> Fit<M> {
    /// The same figures with another model, made from this one.
    pub fn map<N>(self, convert: impl FnOnce(M) -> N) -> Fit<N> {
        let Self {
            model,
            status,
            support,
            primal_objective,
            dual_objective,
            gap,
            certificate,
            statistics,
            iterations,
        } = self;
        Fit {
            model: convert(model),
            status,
            support,
            primal_objective,
            dual_objective,
            gap,
            certificate,
            statistics,
            iterations,
        }
    }
}
