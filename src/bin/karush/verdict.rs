//! What a test to a tolerance has found, and whether a proof says otherwise.

use karush::{Certificate, ClaimKind, Outcome, Sense, Verification};

/// `optimal` allows its objective this many tolerances of error, relatively.
const OBJECTIVE_ALLOWANCE: f64 = 1e3;

#[derive(Clone, Copy)]
pub enum Verdict {
    Optimal {
        objective: f64,
        tolerance: f64,
    },
    Feasible,
    Infeasible,
    Unbounded,
    /// Unbounded, unless it is infeasible.
    ImprovingRay,
}

impl Verdict {
    pub fn of_outcome(outcome: &Outcome, tolerance: f64) -> Option<Self> {
        match outcome {
            Outcome::Optimal(solution) => Some(Self::Optimal { objective: solution.objective(), tolerance }),
            Outcome::Infeasible(_) => Some(Self::Infeasible),
            Outcome::Unbounded(_) => Some(Self::Unbounded),
            _ => None,
        }
    }

    pub fn of_verification(found: &Verification, tolerance: f64) -> Option<Self> {
        match found.kind {
            _ if !found.is_verified => None,
            ClaimKind::Optimal => {
                Some(Self::Optimal { objective: found.solution.as_ref()?.objective(), tolerance })
            }
            ClaimKind::Feasible => Some(Self::Feasible),
            ClaimKind::Infeasible => Some(Self::Infeasible),
            ClaimKind::Unbounded => Some(Self::ImprovingRay),
            _ => unreachable!("the program and the library are released together"),
        }
    }

    /// What the proof shows against it, if anything.
    pub fn contradiction(self, proof: &Certificate, sense: Sense) -> Option<&'static str> {
        let lower = proof.lower.clone().unwrap_or(f64::NEG_INFINITY);
        let upper = proof.upper.clone().unwrap_or(f64::INFINITY);
        let [floor, attained] = if sense == Sense::Minimize { [lower, upper] } else { [-upper, -lower] };
        match self {
            Self::Infeasible => (attained < f64::INFINITY).then_some("some point is feasible"),
            Self::Unbounded | Self::ImprovingRay if floor.is_finite() => Some("the objective is bounded"),
            Self::ImprovingRay => None,
            _ if proof.proves_infeasible() => Some("no point is feasible"),
            Self::Optimal { .. } if proof.proves_unbounded() => Some("the objective improves without end"),
            Self::Optimal { objective, tolerance } => {
                let allowance = OBJECTIVE_ALLOWANCE * tolerance * objective.abs().max(1.0);
                (!(lower - allowance..=upper + allowance).contains(&objective))
                    .then_some("the optimal value is far from this objective")
            }
            Self::Feasible | Self::Unbounded => None,
        }
    }
}
