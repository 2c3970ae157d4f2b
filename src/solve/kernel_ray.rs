//! Looks for a ray of a kernel dual that is too large for the interior point, among the variables that have grown the most.
//!
//! A method that has no optimum to find runs off along a ray. So the interior point is given the dual's cone of recession on those
//! variables alone, and what it finds there is checked as a Farkas ray of the whole primal.

use faer::Mat;

use super::Budget;
use super::outcome::Outcome;
use super::primal_recovery::PrimalRecovery;
use crate::compile::lower;
use crate::duality::Dual;
use crate::error::Result;
use crate::linalg::{Sparse, Symmetric};
use crate::model::Problem;
use crate::program::{Candidate, GROUPS, KernelQp, Kind, Program, Qp};
use crate::solver::{self, DualProgram, Source};

/// The variables that are searched, at the first try and at the second. The time grows with their cube.
const SEARCHED: [usize; 2] = [400, 2000];

#[derive(Clone)]
struct Recession {
    dual: Dual,
    qp: KernelQp,
    /// Each variable that is searched, with the sign of its growth.
    members: Vec<(usize, f64)>,
}

/// `Infeasible`, if the `reached` variables lead to a proof of that. The problem must have no atoms.
pub(super) fn find_ray(
    problem: &Problem,
    (dual, qp): (&Dual, &KernelQp),
    reached: &[f64],
    budget: &mut Budget<'_>,
) -> Result<Option<Outcome>> {
    let is_growing = |&j: &usize| {
        let (cost, u) = (&qp.costs[j], reached[j]);
        u != 0.0 && cost.square == 0.0 && !cost.has_entropy() && cost.stop(u, u > 0.0).is_infinite()
    };
    let mut growing = Vec::from_iter((0..reached.len()).filter(is_growing));
    growing.sort_by(|&i, &j| reached[j].abs().total_cmp(&reached[i].abs()));
    let mut searched = 0;
    for size in SEARCHED {
        if searched >= growing.len() {
            break;
        }
        let members = growing.iter().take(size).map(|&j| (j, reached[j].signum())).collect();
        let (source, program) = (
            Recession { dual: dual.clone(), qp: qp.clone(), members },
            lower(problem.checked()?, budget.settings.threads)?.unchecked(),
        );
        let outcome = budget.observed_by(None, |budget| solver::solve(&program, &source, budget))?;
        if let solver::Outcome::Infeasible { .. } = outcome {
            return Ok(Some(Outcome::of_program(problem, outcome, budget.statistics())));
        }
        searched = size;
    }
    Ok(None)
}

impl Recession {
    /// Its columns are the sizes of the members' moves, and its rows keep the groups' sums.
    fn program(&self) -> Result<Program> {
        let (Self { qp, members, .. }, order) = (self, self.members.len());
        let mut points =
            Vec::from_iter(members.iter().flat_map(|own| qp.map.column(own.0)).map(|term| term.0));
        points.sort_unstable();
        points.dedup();
        let mut map = qp.map.select(&points, &Vec::from_iter(members.iter().map(|own| own.0)));
        map.divide_columns(&Vec::from_iter(members.iter().map(|own| own.1)));
        let block = qp.gram.block(&points, &points)?;
        let entry = |i: usize, j: usize| {
            let of = |(point, factor): (usize, f64)| {
                factor * map.column_dot(i.max(j), block.column(point).as_slice())
            };
            qp.weight * map.column(i.min(j)).map(of).sum::<f64>()
        };
        let mut matrix = Sparse::zeros(GROUPS, 0);
        for &(j, sign) in members {
            matrix.push_column(Some((usize::from(qp.groups[j]), sign)).filter(|entry| entry.0 < GROUPS));
        }
        Ok(Program::of(Qp {
            hessian: Symmetric::Dense(Mat::from_fn(order, order, entry)),
            linear: members.iter().map(|&(j, sign)| sign * qp.costs[j].linear + qp.costs[j].kink).collect(),
            constant: 0.0,
            matrix,
            lower: vec![0.0; order + GROUPS],
            upper: [vec![f64::INFINITY; order], vec![0.0; GROUPS]].concat(),
            cones: Vec::new(),
            smooth: Vec::new(),
        }))
    }

    /// How the primal's multipliers change with these moves.
    fn multipliers(&self, recovery: &PrimalRecovery, primal: &Qp, moves: &[f64]) -> Result<Vec<f64>> {
        let at = |u: &[f64]| -> Result<Vec<f64>> {
            let of_dual = self.dual.restored(&self.qp.candidate(u, [0.0; GROUPS], u.iter().map(|_| 0.0)))?;
            Ok(recovery.cross(primal, &of_dual, Kind::Point).y)
        };
        let mut u = Vec::from_iter(self.qp.costs.iter().map(|cost| cost.lower.max(0.0).min(cost.upper)));
        let before = at(&u)?;
        self.members.iter().zip(moves).for_each(|(&(j, sign), size)| u[j] += sign * size);
        let changes = at(&u)?.into_iter().zip(before).map(|(after, before)| after - before);
        Ok(changes.enumerate().map(|(k, change)| primal.clip_multiplier(k, change)).collect())
    }
}

impl Source for Recession {
    fn dual(&self) -> Result<Option<DualProgram>> {
        let (this, recovery) = (self.clone(), PrimalRecovery::new(&self.dual)?);
        // A point of the cone says nothing of the primal, and zero costs nothing to measure.
        let recover = move |primal: &Qp, of_dual: &Candidate, kind: Kind| {
            let ray = (kind == Kind::Ray).then(|| this.multipliers(&recovery, primal, &of_dual.x).ok());
            let zero = Candidate::zero(primal);
            Candidate { y: ray.flatten().unwrap_or(zero.y), x: zero.x }
        };
        Ok(Some(DualProgram { program: self.program()?, recover: Box::new(recover) }))
    }
}
