//! The methods that a user can ask for and the algorithms that run, with their names and limits.

use std::fmt;

/// How a problem is solved. Every method has the same settings, observer and outcomes, and the same check.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// The working set for a kernel problem that suits it, and otherwise the interior point. A [`Solver`](crate::Solver)
    /// starts warm with the simplex method for a linear program, and with the method of multipliers for a quadratic one.
    #[default]
    Auto,
    /// A few dozen factorisations. It is the most reliable, and cannot start warm.
    InteriorPoint,
    /// Many cheap steps on one factorisation. It takes no function of your own.
    Admm,
    /// The method of multipliers.
    AugmentedLagrangian,
    /// [`DualAscent`](crate::DualAscent) with its default steps, and with only the bounds kept.
    DualAscent,
}

impl Method {
    /// Every method, with the name that the program and the Python package know it by.
    pub const NAMED: &[(&str, Self)] = &[
        ("auto", Self::Auto),
        (Algorithm::InteriorPoint.name(), Self::InteriorPoint),
        (Algorithm::Admm.name(), Self::Admm),
        (Algorithm::AugmentedLagrangian.name(), Self::AugmentedLagrangian),
        (Algorithm::DualAscent.name(), Self::DualAscent),
    ];
}

/// What produced a result. A [`Method`] picks one of these to begin with, and may hand over to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Algorithm {
    /// The primal-dual interior-point method.
    InteriorPoint,
    /// The alternating direction method of multipliers.
    Admm,
    /// The method of multipliers.
    AugmentedLagrangian,
    /// Steps on the dual function.
    DualAscent,
    /// Decomposition of a kernel problem's dual, as in sequential minimal optimization or coordinate descent.
    WorkingSet,
    /// Pivoting in rational numbers, which settles small ill-conditioned programs.
    ExactArithmetic,
    /// The primal and dual simplex methods, after a crossover or from the last basis.
    Simplex,
}

impl Algorithm {
    const fn name(self) -> &'static str {
        match self {
            Self::InteriorPoint => "interior-point",
            Self::Admm => "admm",
            Self::AugmentedLagrangian => "augmented-lagrangian",
            Self::DualAscent => "dual-ascent",
            Self::WorkingSet => "working-set",
            Self::ExactArithmetic => "exact-arithmetic",
            Self::Simplex => "simplex",
        }
    }

    /// The most steps on so many variables, unless [`Settings::max_iterations`](crate::Settings::max_iterations) is set.
    pub(crate) fn default_limit(self, variables: usize) -> usize {
        match self {
            Self::InteriorPoint => 1000,
            Self::Admm => 1_000_000,
            Self::AugmentedLagrangian | Self::DualAscent => 10_000,
            Self::WorkingSet => (100 * variables).max(10_000_000),
            Self::ExactArithmetic => usize::MAX,
            Self::Simplex => 10_000 + 10 * variables,
        }
    }
}

impl fmt::Display for Algorithm {
    /// The name in lower case with hyphens, as the program's JSON has it.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
