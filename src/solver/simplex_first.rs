//! The simplex method as the driver sees it, for a linear program whose factor would be far denser than its matrix.
//!
//! Its steps then cost next to nothing beside the interior point's, though nobody can say how many it needs. So it goes first,
//! with a share of the work that the interior point is expected to take.

use crate::error::Result;
use crate::linalg::Alarm;
use crate::method::{Patience, Progress, Stepper, Suspect};
use crate::presolve::{Balance, Presolve, Reduced, Reduction};
use crate::program::{Candidate, Kind, Program, Qp};
use crate::simplex::{Limits, Simplex, TOLERANCES, pass};
use crate::status::Algorithm;

/// The entries that it may read for each multiplication in a factorisation. That takes about a third of the interior point's time.
/// After the second number, it goes on only while it is gaining ground.
const STAKE: f64 = 0.35;
const PATIENCE: f64 = 0.05;

/// Where the method does well, it takes about this many passes over the program. A smaller stake would only be lost.
const LEAST_PASSES: f64 = 350.0;

pub(super) struct SimplexFirst<'a> {
    qp: &'a Qp,
    /// What it works on.
    reduced: Reduced,
    limits: Limits<'a>,
    /// Absent until it has reached a vertex.
    simplex: Option<Simplex>,
    /// How often it has done so.
    rounds: usize,
}

impl<'a> SimplexFirst<'a> {
    /// `None` unless it is worth a try beside factorisations of so many multiplications.
    pub(super) fn new(qp: &'a Qp, flops: f64, alarm: &'a Alarm) -> Option<Self> {
        let [work, patience] = [STAKE, PATIENCE].map(|share| (share * flops) as usize);
        let limits = Limits { work, patience, ..Limits::of(alarm) };
        let is_linear = qp.is_polyhedral() && qp.hessian.largest_entry() == 0.0;
        (is_linear && limits.work as f64 >= LEAST_PASSES * pass(qp) as f64).then_some(())?;
        let reduced = Reduced::new(&Program::of(qp.clone()), Presolve::Deep, &Balance::default()).ok()?;
        Some(Self { qp, reduced, limits, simplex: None, rounds: 0 })
    }

    /// Goes to an optimal vertex at the next tolerance, and counts the steps.
    fn optimise(&mut self) -> Option<usize> {
        let (&tolerance, before) =
            (TOLERANCES.get(self.rounds)?, self.simplex.as_ref().map_or(0, Simplex::steps));
        let mut simplex = self
            .simplex
            .take()
            .or_else(|| Simplex::from_scratch(&self.reduced.qp, tolerance, &self.limits).ok())?;
        simplex.optimise(tolerance, &Limits { patience: usize::MAX, ..self.limits }).ok()?;
        self.rounds += 1;
        Some(self.simplex.insert(simplex).steps() - before)
    }
}

impl Stepper for SimplexFirst<'_> {
    fn algorithm(&self) -> Algorithm {
        Algorithm::Simplex
    }

    fn patience(&self) -> Patience {
        Patience { steps: usize::MAX / 2, ..Patience::default() }
    }

    fn start(&mut self) -> Result<bool> {
        Ok(true)
    }

    /// It is not tried under a limit on the steps.
    fn step(&mut self, _most: usize) -> Result<Option<usize>> {
        Ok(self.optimise())
    }

    fn progress(&self) -> Progress {
        let error = if self.simplex.is_some() { 0.0 } else { f64::INFINITY };
        Progress { error, measures: [error; 4], starts: 0 }
    }

    fn write_point(&self, point: &mut Candidate) {
        match &self.simplex {
            Some(simplex) => {
                simplex.write_point(&self.reduced.qp, point);
                *point = self.reduced.restore(std::mem::take(point), Kind::Point);
            }
            None => *point = Candidate::zero(self.qp),
        }
    }

    fn suspected_rays(&mut self) -> Vec<Suspect> {
        Vec::new()
    }

    fn polish(&mut self) -> Option<Candidate> {
        let mut point = Candidate::default();
        self.write_point(&mut point);
        self.simplex.is_some().then_some(point)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::check::measure;
    use crate::linalg::{Sparse, Symmetric};

    /// Two commodities cross a chain of layers, on arcs that share their capacities. Some arcs pay, and some bounds are implied.
    fn flows(random: &mut fastrand::Rng) -> Qp {
        let nodes = 12;
        let arcs = Vec::from_iter((1..nodes).flat_map(|to| [(to - 1, to), (random.u32(..to), to)]));
        let (count, mut entries) = (arcs.len() as u32, Vec::new());
        for (first, (&(from, to), arc)) in
            [0, 1].into_iter().flat_map(|k| arcs.iter().zip(0..).map(move |arc| (k, arc)))
        {
            let rows = [(first * nodes + from, 1.0), (first * nodes + to, -1.0), (2 * nodes + arc, 1.0)];
            entries.extend(rows.map(|(row, entry)| (row, first * count + arc, entry)));
        }
        let supply = |node: u32| f64::from(node.is_multiple_of(nodes)) - f64::from(node % nodes == nodes - 1);
        let bounds = Vec::from_iter((0..2 * count).map(|_| [1.0, 3.0, f64::INFINITY][random.usize(..3)]));
        let lower = (0..2 * count).map(|_| 0.0).chain((0..2 * nodes).map(supply));
        Qp {
            hessian: Symmetric::zeros(bounds.len()),
            linear: bounds.iter().map(|_| f64::from(random.i8(-3..9))).collect(),
            constant: 0.0,
            matrix: Sparse::from_triplets((2 * nodes + count) as usize, bounds.len(), &entries),
            lower: lower.chain(arcs.iter().map(|_| f64::NEG_INFINITY)).collect(),
            upper: bounds
                .into_iter()
                .chain((0..2 * nodes).map(supply))
                .chain(arcs.iter().map(|_| 1.5))
                .collect(),
            cones: Vec::new(),
            smooth: Vec::new(),
        }
    }

    #[test]
    fn the_vertex_of_the_aggregated_program_solves_the_given_one() {
        let (mut random, alarm) = (fastrand::Rng::with_seed(0), Alarm::default());
        for _ in 0..50 {
            let program = Program::of(flows(&mut random));
            let mut simplex = SimplexFirst::new(&program.qp, 1e9, &alarm).unwrap();
            assert!(simplex.reduced.qp.rows() < program.qp.rows());
            simplex.step(1).unwrap().unwrap();
            assert!(measure(&program, &simplex.polish().unwrap()).unwrap().error < 1e-12);
        }
    }
}
