//! The report on an answer: its objectives, and by name what misses each optimality condition.

use std::fmt;

use crate::model::print::inert;
use crate::model::{Block, Model};
use crate::solve::Solution;

/// The most names on a printed line.
const SHOWN: usize = 5;

/// How far one constraint or variable is from meeting a condition.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Miss {
    /// Its worst entry, such as `cap[3]`. A variable's bounds go by the variable's name.
    pub name: String,
    /// By how much, in the problem's own units.
    pub size: f64,
}

/// What a [`Claim`](crate::Claim) asserts. The first four have the names of the functions that make such claims.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ClaimKind {
    /// That the point is optimal.
    Optimal,
    /// Only that the point is feasible, since it came without multipliers.
    Feasible,
    /// That the multipliers are a Farkas ray, so that no point is feasible.
    Infeasible,
    /// That the objective improves without end along a direction. The problem is then unbounded if any point is feasible,
    /// which is not tested.
    Unbounded,
    /// Nothing: [`gap_report`](crate::Problem::gap_report) measures a point and its multipliers, and gives no verdict.
    Gap,
}

/// What [`verify`](crate::Problem::verify) and [`gap_report`](crate::Problem::gap_report) find.
///
/// Each list has the entries that miss a condition at all, worst first, in the problem's own units. A gap report keeps only the
/// worst entry of each constraint or variable. A list is empty too if the [`kind`](Self::kind) of claim has no such condition.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Verification {
    /// What was tested.
    pub kind: ClaimKind,
    /// Whether that holds. A gap report claims nothing, so it is never verified.
    pub is_verified: bool,
    /// For a point, the least tolerance at which it passes. There is none if its residuals pass but hide a large error.
    pub least_tolerance: Option<f64>,
    /// For a point, that point with its residuals. The multipliers are those given, with their faults of sign taken out. If none
    /// were given they are zero, and the gap is infinite.
    pub solution: Option<Solution>,
    /// The objective at the point, whether or not that is feasible. For a ray, this and the next two are NaN.
    pub objective: f64,
    /// The bound that the multipliers give, in the problem's own sense.
    pub dual_objective: f64,
    /// The distance between the two. In a gap report it is negative if the objective is better than the bound, which takes an
    /// infeasible point, beyond a solve's tolerance.
    pub gap: f64,
    /// For a ray, what must be positive: the contradiction that it adds up to, or the rate at which the objective improves.
    pub margin: Option<f64>,
    /// Constraints, bounds and domains of atoms that the point violates, or that the direction runs into.
    pub primal_feasibility: Vec<Miss>,
    /// Multipliers that weigh an absent bound, or lie outside their dual cone.
    pub dual_feasibility: Vec<Miss>,
    /// Multipliers times the slack in their bounds.
    pub complementarity: Vec<Miss>,
    /// Entries of `∇L`. At a kink or on the edge of a domain they are those of the gradient mapping `x − prox(x − ∇S)`, where
    /// `S` is the part of `L` without atoms and the proximal step is that of the atoms. It is zero exactly if some subgradient is.
    /// If that step cannot be solved, as when the atoms are not convex, one subgradient is shown.
    ///
    /// For a Farkas ray the objective is left out, and for a direction these are the entries of `∇²f` times it.
    pub stationarity: Vec<Miss>,
    /// In a gap report, the reduced costs that the [dual function](crate::Lagrangian::dual_function) took for zero, or bounds on
    /// them. The dual objective has been charged for them.
    pub forgiven: Vec<Miss>,
}

impl Verification {
    /// With nothing listed yet.
    pub(super) fn new(kind: ClaimKind, is_verified: bool, solution: Option<Solution>) -> Self {
        let read = |value: fn(&Solution) -> f64| solution.as_ref().map_or(f64::NAN, value);
        Self {
            kind,
            is_verified,
            least_tolerance: solution.as_ref().map(Solution::least_tolerance),
            objective: read(Solution::objective),
            dual_objective: read(Solution::dual_objective),
            gap: read(Solution::gap),
            solution,
            margin: None,
            primal_feasibility: Vec::new(),
            dual_feasibility: Vec::new(),
            complementarity: Vec::new(),
            stationarity: Vec::new(),
            forgiven: Vec::new(),
        }
    }

    /// The lists that its kind of claim is tested by, each with the name of its field.
    pub fn conditions(&self) -> impl Iterator<Item = (&'static str, &[Miss])> {
        let tested = match self.kind {
            ClaimKind::Optimal | ClaimKind::Gap => [true; 4],
            ClaimKind::Feasible => [true, false, false, false],
            ClaimKind::Infeasible => [false, true, false, true],
            ClaimKind::Unbounded => [true, false, false, true],
        };
        let all = [
            ("primal_feasibility", &self.primal_feasibility[..]),
            ("dual_feasibility", &self.dual_feasibility),
            ("complementarity", &self.complementarity),
            ("stationarity", &self.stationarity),
        ];
        all.into_iter().zip(tested).filter_map(|(condition, is_tested)| is_tested.then_some(condition))
    }

    /// The largest miss of any of those conditions; 0 if they hold exactly.
    pub fn largest_miss(&self) -> f64 {
        self.conditions().filter_map(|(_, misses)| misses.first()).fold(0.0, |most, miss| miss.size.max(most))
    }

    fn verdict(&self) -> Option<&'static str> {
        Some(match (self.kind, self.is_verified) {
            (ClaimKind::Optimal, true) => "optimal",
            (ClaimKind::Optimal, false) if self.solution.as_ref().is_some_and(Solution::is_doubted) => {
                "not verified: the residuals are small, but the objective could not be shown to be near the optimum"
            }
            (ClaimKind::Optimal, false) => "not verified: the optimality conditions are missed",
            (ClaimKind::Feasible, true) => "feasible; with no duals for the rows, optimality was not judged",
            (ClaimKind::Feasible, false) => "not verified: the point is not feasible",
            (ClaimKind::Infeasible, true) => "infeasible, as the ray shows",
            (ClaimKind::Infeasible, false) => "not verified: the duals are no Farkas ray",
            (ClaimKind::Unbounded, true) => {
                "an improving ray: the problem is unbounded, unless it is infeasible"
            }
            (ClaimKind::Unbounded, false) => "not verified: the values are no improving ray",
            (ClaimKind::Gap, _) => return None,
        })
    }
}

impl fmt::Display for Verification {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.verdict().map_or(Ok(()), |verdict| writeln!(f, "verdict             {verdict}"))?;
        if let Some(solution) = &self.solution {
            writeln!(f, "objective           {:.9e}", self.objective)?;
            if self.kind != ClaimKind::Feasible {
                writeln!(f, "dual objective      {:.9e}", self.dual_objective)?;
                writeln!(f, "gap                 {:.1e}", self.gap)?;
                writeln!(f, "dual residual       {:.1e}", solution.dual_residual())?;
            }
            writeln!(f, "primal residual     {:.1e}", solution.primal_residual())?;
        }
        for (name, value) in [("least tolerance", self.least_tolerance), ("margin", self.margin)] {
            value.map_or(Ok(()), |value| writeln!(f, "{name:20}{value:.1e}"))?;
        }
        let forgiven = (!self.forgiven.is_empty()).then_some(("forgiven", &self.forgiven[..]));
        self.conditions().chain(forgiven).try_for_each(|(condition, misses)| {
            let shown =
                misses.iter().take(SHOWN).map(|miss| format!("{} by {:.1e}", inert(&miss.name), miss.size));
            let list = Vec::from_iter(shown.chain((misses.len() > SHOWN).then(|| "…".into()))).join(", ");
            writeln!(f, "{:20}{}", condition.replace('_', " "), if list.is_empty() { "holds" } else { &list })
        })
    }
}

/// The entry that misses most, if any does.
pub(super) fn worst(block: &Block, sizes: &[f64]) -> Option<Miss> {
    let (k, size) =
        sizes.iter().map(|size| size.abs()).enumerate().rev().max_by(|a, b| a.1.total_cmp(&b.1))?;
    (size != 0.0).then(|| Miss { name: block.member_name(k), size })
}

/// Each entry that misses. A cone counts once, by its first entry.
pub(super) fn every(block: &Block, sizes: &[f64]) -> Vec<Miss> {
    let firsts = sizes.iter().enumerate().step_by(block.bounds.cone().map_or(1, |cone| cone.dimension()));
    firsts
        .filter(|entry| *entry.1 != 0.0)
        .map(|(k, size)| Miss { name: block.member_name(k), size: size.abs() })
        .collect()
}

/// What `pick` takes from each block, worst first. There are sizes for the columns, and perhaps for the rows.
pub(super) fn ranked<I: IntoIterator<Item = Miss>>(
    model: &Model,
    sizes: &[f64],
    pick: fn(&Block, &[f64]) -> I,
) -> Vec<Miss> {
    let picked = model.blocks().filter_map(|(_, block, span)| Some(pick(block, sizes.get(span)?)));
    let mut misses = Vec::from_iter(picked.flatten());
    sort_worst_first(&mut misses);
    misses
}

pub(super) fn sort_worst_first(misses: &mut [Miss]) {
    misses.sort_by(|a, b| b.size.total_cmp(&a.size));
}
