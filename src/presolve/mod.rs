//! The reductions between a program and a method, each with its postsolve: flattening squares, balancing cones, splitting matrices into
//! blocks, the rules of presolve proper, aggregation, and scaling.

mod aggregate;
mod balance;
mod cliques;
mod flatten;
mod in_place;
mod matrix_units;
mod rules;
mod scaling;
mod split;

pub(crate) use balance::Balance;
pub(crate) use flatten::flatten;
pub(crate) use in_place::Scaled;
pub(crate) use rules::Presolve;
pub(crate) use scaling::{geometric_units, power_of_two, quantile_size};

use crate::error::Result;
use crate::program::{Candidate, Kind, Program, Qp};
use aggregate::{Effort, aggregate};
use rules::presolve;
use scaling::equilibrate;
use split::split;

/// A change of program, with the postsolve that carries points, multipliers and rays back.
pub(crate) trait Reduction {
    fn restore(&self, candidate: Candidate, kind: Kind) -> Candidate;
}

/// A program made ready for a method: flat, presolved and scaled.
pub(crate) struct Reduced {
    pub(crate) qp: Qp,
    /// The reduced objective over the stated one.
    pub(crate) objective_scale: f64,
    /// Multipliers of its rows that presolve took for a Farkas ray.
    pub(crate) contradiction: Option<Vec<f64>>,
    pub(crate) is_balanced: bool,
    steps: Vec<Box<dyn Reduction>>,
}

impl Reduced {
    pub(crate) fn new(program: &Program, extent: Presolve, balance: &Balance) -> Result<Self> {
        let (mut flat, lifted) = flatten(program)?;
        let (is_balanced, balance) = (balance.is_far_from(&Balance::default()), balance.widened(flat.rows()));
        balance.apply(&mut flat);
        let (flat, split) = split(flat, extent == Presolve::Full)?;
        // A function's columns must stay together, and a matrix variable is eliminated whole only as it was stated.
        let has_matrix = flat.has_matrix();
        let extent = if has_matrix || !flat.smooth.is_empty() { Presolve::Least } else { extent };
        let mut steps: Vec<Box<dyn Reduction>> = vec![Box::new(lifted), Box::new(balance), Box::new(split)];
        let (mut qp, mut presolved) = presolve(flat, extent);
        let effort = Effort::of(extent);
        for _ in 0..effort.rounds {
            let Some(aggregated) =
                presolved.contradiction().is_none().then(|| aggregate(&mut qp, effort)).flatten()
            else {
                break;
            };
            steps.extend([Box::new(presolved) as Box<dyn Reduction>, Box::new(aggregated)]);
            (qp, presolved) = presolve(qp, extent);
        }
        let scaling = equilibrate(&mut qp);
        let objective_scale = scaling.objective;
        let contradiction = presolved
            .contradiction()
            .map(|rows| rows.zip(&scaling.rows).map(|(y, factor)| y / factor).collect());
        steps.extend([Box::new(presolved) as Box<dyn Reduction>, Box::new(scaling)]);
        Ok(Self { qp, objective_scale, contradiction, is_balanced, steps })
    }
}

impl Reduction for Reduced {
    fn restore(&self, candidate: Candidate, kind: Kind) -> Candidate {
        self.steps.iter().rev().fold(candidate, |candidate, step| step.restore(candidate, kind))
    }
}
