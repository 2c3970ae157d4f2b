//! The numbers that the pairs share.

use karush::Variable;
use karush::prelude::*;

pub const INFINITY: f64 = f64::INFINITY;

/// Numbers between −1 and 1 with no pattern, which depend on the name.
pub fn numbers(name: &str, rows: usize, columns: usize) -> DMatrix<f64> {
    let seed = name.chars().map(|c| f64::from(u32::from(c))).sum::<f64>();
    DMatrix::from_fn(rows, columns, |i, j| (seed * ((i + 1) * (i + 2 * j + 2) * (j + 3)) as f64).sin())
}

pub fn matrix(name: &str, rows: usize, columns: usize) -> Expr {
    constant(name, numbers(name, rows, columns))
}

pub fn vector(name: &str, length: usize) -> Expr {
    matrix(name, length, 1)
}

pub fn positive(name: &str, rows: usize, columns: usize) -> Expr {
    constant(name, numbers(name, rows, columns).add_scalar(1.5))
}

/// Positive, with a sum of 1.
pub fn distribution(name: &str, length: usize) -> Expr {
    let weights = numbers(name, length, 1).add_scalar(1.5);
    constant(name, &weights / weights.sum())
}

pub fn symmetric(name: &str, order: usize) -> Expr {
    let half = numbers(name, order, order);
    constant(name, half.transpose() + half)
}

fn definite_numbers(name: &str, order: usize) -> DMatrix<f64> {
    let root = numbers(name, order, order);
    root.tr_mul(&root) + DMatrix::identity(order, order)
}

pub fn definite(name: &str, order: usize) -> Expr {
    constant(name, definite_numbers(name, order))
}

pub fn inverse(name: &str, order: usize) -> DMatrix<f64> {
    definite_numbers(name, order).try_inverse().unwrap()
}

pub fn identity(order: usize) -> DMatrix<f64> {
    DMatrix::identity(order, order)
}

/// `A` and `b` of a system with more unknowns than equations.
pub fn wide() -> (Expr, Expr) {
    (matrix("A", 2, 5), vector("b", 2))
}

/// The same with more equations than unknowns.
pub fn tall() -> (Expr, Expr) {
    (matrix("A", 6, 3), vector("b", 6))
}

/// `A` and `b` of a wide system that a distribution solves.
pub fn moments() -> (Expr, Expr) {
    (matrix("A", 2, 5), constant("b", numbers("A", 2, 5) * DVector::from(vec![0.1, 0.3, 0.2, 0.15, 0.25])))
}

pub fn nonnegative(problem: &mut Problem, name: &str, length: usize) -> Variable {
    let variable = problem.vector(name, length);
    problem.set_bounds(variable, 0.0, INFINITY);
    variable
}

/// A constraint of a textbook's dual, which needs no name.
pub fn require(dual: &mut Problem, relation: Relation) {
    dual.constrain("", relation);
}
