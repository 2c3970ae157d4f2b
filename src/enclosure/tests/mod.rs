//! False witnesses, which no search would offer.

mod cones;
mod definite;
mod existence;
mod expand;
mod features;
mod proof;
mod signs;

use std::sync::Arc;

use nalgebra::DMatrix;

use super::affine::Affine;
use super::existence::Enclosure;
use super::{
    Certificate, Enclosed, Proof, RankWitness, Reading, System, Unproved, Witness, has_nonnegative_rest,
    signed_weights,
};
use crate::cone::{Cone, Space};
use crate::interval::Interval;
use crate::kernel::{Dataset, Gram, Linear};
use crate::linalg::{Sparse, Threads};
use crate::model::atom::Function;
use crate::model::expr::Op;
use crate::model::expr::functions::{constant, cumulative_sum, hstack, quad_form, square, sum, times};
use crate::model::{Expr, Point, Problem, Relation, Sign, ToExpr};

const INFINITY: f64 = f64::INFINITY;

fn matrix<const N: usize>(rows: &[[f64; N]]) -> Affine {
    let entries = rows.iter().enumerate().flat_map(|(i, row)| (0..N).map(move |j| (i, j, row[j].into())));
    Affine::new(N, entries, vec![Interval::ZERO; rows.len()])
}

/// With no root, which serves where the scaled rows are nearly orthogonal.
fn rank(independent: &[usize], dependent: &[usize], basis: &[usize]) -> RankWitness {
    RankWitness {
        independent: independent.iter().map(|&i| (i, 1.0)).collect(),
        root: Sparse::zeros(0, independent.len()),
        dependent: dependent.to_vec(),
        basis: basis.to_vec(),
    }
}

/// Nothing is proved yet of minimising `objective` over two variables in `[0, upper]` whose sum is at least `floor`.
fn proof(objective: impl Fn(Expr) -> Expr, upper: f64, floor: f64) -> Proof {
    let mut problem = Problem::new();
    let x = problem.vector("x", 2);
    problem.set_bounds(x, 0.0, upper);
    problem.minimize(objective(x.to_expr()));
    problem.constrain("floor", Relation::at_least(sum(x), floor));
    Proof::new(Enclosed::new(problem.checked().unwrap(), &[], &|_| None).unwrap())
}

/// A search that offers one point, whatever the system.
fn offering(point: &[f64]) -> impl for<'s> Fn(&'s System) -> Option<Enclosure<'s>> {
    move |system| {
        system.enclose(&Witness {
            point: point.iter().map(|&x| [x, 0.0]).collect(),
            values: vec![0.0; system.rows.rows()],
            units: vec![1.0; point.len()],
            rank: rank(&[], &[], &[]),
        })
    }
}
