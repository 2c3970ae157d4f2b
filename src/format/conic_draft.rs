//! A problem as the readers of conic formats collect it: `Ax + b ∈ K` and `x ∈ K`, where each `K` is a product of cones.

use std::rc::Rc;

use super::number::{Parsed, below};
use crate::cone::{Cone, MAX_MATRIX_ORDER};
use crate::error::Result;
use crate::linalg::packed::packing;
use crate::linalg::{Sparse, Triplet, claim};
use crate::model::atom::{norm, weighted_geo_mean};
use crate::model::expr::functions::{constant, dot};
use crate::model::{Expr, Problem, Relation, Sense, ToExpr};

/// The most variables, and the most constraints. They are declared by a count, so a short file could
/// otherwise ask for any amount of memory.
pub(super) const MAX_DECLARED: usize = 5_000_000;

/// The most that was measured for the expressions of a cone, and for a variable or a row.
const BYTES_PER_CONE: f64 = 2500.0;
const BYTES_PER_ENTRY: f64 = 50.0;

#[derive(Clone)]
pub(super) enum Kind {
    /// Each entry lies within these bounds.
    Linear(f64, f64),
    SecondOrder,
    Rotated,
    Semidefinite(usize),
    Exponential {
        is_dual: bool,
    },
    Power {
        /// Many cones may share them.
        weights: Rc<[f64]>,
        is_dual: bool,
    },
}

/// Cones with their dimensions, and the sum of those.
#[derive(Default)]
pub(super) struct Product {
    pub(super) cones: Vec<(Kind, usize)>,
    pub(super) dimension: usize,
    /// The part of it that is not in matrices.
    pub(super) scalars: usize,
}

impl Product {
    pub(super) fn push(&mut self, kind: Kind, size: usize) -> Parsed<()> {
        self.dimension += size;
        self.scalars += if matches!(kind, Kind::Semidefinite(_)) { 0 } else { size };
        self.cones.push((kind, size));
        let most = Cone::Semidefinite(MAX_MATRIX_ORDER).dimension();
        if self.scalars > MAX_DECLARED || self.dimension > most || self.cones.len() > MAX_DECLARED {
            Err(format!(
                "the cones are too large: the limit is {MAX_DECLARED} entries, or {most} in matrices"
            ))
        } else {
            Ok(())
        }
    }

    pub(super) fn push_matrix(&mut self, order: usize) -> Parsed<()> {
        self.push(Kind::Semidefinite(order), Cone::Semidefinite(order).dimension())
    }
}

pub(super) fn matrix_order(word: &str) -> Parsed<usize> {
    match below(word, usize::MAX)? {
        order @ 1..=MAX_MATRIX_ORDER => Ok(order),
        order => Err(format!(
            "a matrix of order {order} is out of range: the limit is from 1 to {MAX_MATRIX_ORDER}"
        )),
    }
}

/// The rows of a matrix are packed already. The coefficients of a matrix variable are those of the file.
#[derive(Default)]
pub(super) struct ConicDraft {
    pub(super) sense: Option<Sense>,
    pub(super) variables: Product,
    pub(super) rows: Product,
    pub(super) costs: Vec<Triplet>,
    pub(super) constant: f64,
    pub(super) matrix: Vec<Triplet>,
    pub(super) offsets: Vec<Triplet>,
}

impl ConicDraft {
    pub(super) fn into_problem(mut self) -> Result<Problem> {
        let (cones, entries) = (
            self.variables.cones.len() + self.rows.cones.len(),
            self.variables.dimension + self.rows.dimension,
        );
        claim("the problem", BYTES_PER_CONE * cones as f64 + BYTES_PER_ENTRY * entries as f64)?;
        let (n, m, mut problem) = (self.variables.dimension, self.rows.dimension, Problem::new());
        let x = problem.vector("x", n);
        let operand = self.pack_columns(x.to_expr());

        let vector = |name: &str, length: usize, entries: &[Triplet]| {
            let mut values = vec![0.0; length];
            entries.iter().for_each(|&(i, _, value)| values[i as usize] = value);
            constant(name, values)
        };
        problem.optimize(self.sense.unwrap_or_default(), dot(vector("c", n, &self.costs), x) + self.constant);

        let rows = constant("A", Expr::sparse(Sparse::from_triplets(m, n, &self.matrix)))
            .product(false, &operand)
            + vector("b", m, &self.offsets);
        let mut start = 0;
        for (number, (kind, size)) in self.rows.cones.iter().enumerate() {
            problem.constrain(format!("cone{number}"), kind.relation(&rows.slice(start..start + size)));
            start += size;
        }
        let (mut lower, mut upper) = (Vec::new(), Vec::new());
        for (number, (kind, size)) in self.variables.cones.iter().enumerate() {
            let (start, end) = (lower.len(), lower.len() + size);
            let bounds = if let Kind::Linear(lower, upper) = *kind {
                (lower, upper)
            } else {
                problem.constrain(format!("domain{number}"), kind.relation(&x.slice(start..end)));
                (f64::NEG_INFINITY, f64::INFINITY)
            };
            lower.resize(end, bounds.0);
            upper.resize(end, bounds.1);
        }
        problem.set_bounds(x, lower, upper);
        let roundings = self.rows.cones.iter().chain(&self.variables.cones).map(|cone| cone.0.roundings());
        problem.edit().rounding = roundings.max().unwrap_or(0) as f64 * f64::EPSILON;
        Ok(problem)
    }

    /// Gives the coefficients of matrix variables their weights, and returns what the matrix then multiplies. Some cones add
    /// or subtract rows, which would magnify the rounding of weighted coefficients, so with those `x` takes the weights.
    fn pack_columns(&mut self, x: Expr) -> Expr {
        if !self.variables.cones.iter().any(|cone| matches!(cone.0, Kind::Semidefinite(2..))) {
            return x;
        }
        let mut weights = Vec::new();
        for (kind, size) in &self.variables.cones {
            match *kind {
                Kind::Semidefinite(order) => weights.extend(packing(order).map(|entry| entry.2)),
                _ => weights.resize(weights.len() + size, 1.0),
            }
        }
        self.costs.iter_mut().for_each(|(j, _, value)| *value *= weights[*j as usize]);
        let mixes_rows = |kind: &Kind| matches!(kind, Kind::Rotated | Kind::Exponential { is_dual: true });
        if self.rows.cones.iter().any(|cone| mixes_rows(&cone.0)) {
            return Expr::vector(weights).times(&x);
        }
        self.matrix.iter_mut().for_each(|(_, j, value)| *value *= weights[*j as usize]);
        x
    }
}

impl Kind {
    /// How many times reading may round a coefficient.
    fn roundings(&self) -> usize {
        match self {
            Self::Semidefinite(2..) => 3,
            Self::Power { weights, is_dual: true } => weights.len() + 2,
            _ => 0,
        }
    }

    fn relation(&self, u: &Expr) -> Relation {
        match self {
            Self::Linear(lower, upper) => Relation::between(lower, u, upper),
            Self::SecondOrder => Relation::on_stacked(Cone::SecondOrder(u.len()), u.clone()),
            Self::Semidefinite(order) => Relation::packed_semidefinite(*order, u.clone()),
            Self::Rotated => Relation::rotated_cone(u.at(0), u.at(1), u.slice(2..)),
            Self::Exponential { is_dual: false } => {
                Relation::on_stacked(Cone::Exponential, u.selected((0..3).rev().collect(), u.dimensions()))
            }
            Self::Exponential { is_dual: true } => {
                Relation::exponential_cone(u.at(2) - u.at(1), -u.at(2), u.at(0))
            }
            Self::Power { weights, is_dual } => {
                let (head, tail) = (u.slice(..weights.len()), u.slice(weights.len()..));
                let head = if *is_dual { head / &weights[..] } else { head };
                match (&weights[..], tail.len()) {
                    (_, 0) => Relation::at_least(head, 0.0),
                    (&[alpha, _], 1) => Relation::power_cone(head.at(0), head.at(1), tail, alpha),
                    _ => Relation::at_most(norm(tail), weighted_geo_mean(head, weights)),
                }
            }
        }
    }
}
