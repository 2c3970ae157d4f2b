//! A second-order cone that is written as a quadratic row, as CPLEX and Gurobi take it.
//!
//! With positive `a` and `c`, `d ≥ 0`, and bounds that keep `y` and `z` nonnegative,
//!
//! ```text
//! Σ aᵢxᵢ² + d ≤ c·z²   is   ‖(√(aᵢ/c)·xᵢ, √(d/c))‖ ≤ z,
//! Σ aᵢxᵢ² + d ≤ c·yz   is   ‖(2√(aᵢ/c)·xᵢ, 2√(d/c), y − z)‖ ≤ y + z.
//! ```
//!
//! A variable that its bounds keep nonpositive stands for its negative. The row becomes the norm less the right side, so it keeps its
//! one multiplier, which unlike that of the quadratic also exists at the apex.

use super::terms::folded;
use crate::interval::{Ball, Interval};
use crate::linalg::Triplet;
use crate::model::atom::norm;
use crate::model::expr::Shape;
use crate::model::expr::functions::stack;
use crate::model::{Expr, Variable};

/// The norm less the right side, if `Σ value·xᵢxⱼ + constant ≤ 0` states a cone. `sign` tells that of a variable, if its bounds fix it.
pub(super) fn cone_excess(
    products: Vec<Triplet>,
    constant: f64,
    x: Variable,
    sign: impl Fn(u32) -> Option<f64>,
) -> Option<Expr> {
    let (squares, others): (Vec<Triplet>, Vec<Triplet>) =
        folded(products).into_iter().partition(|&(i, j, value)| i == j && value > 0.0);
    let &[(i, j, value)] = &others[..] else { return None };
    let (c, is_rotated) = (-value * sign(i)? * sign(j)?, i != j);
    if c <= 0.0 || constant < 0.0 || (!is_rotated && squares.is_empty()) {
        return None;
    }

    let coefficient = |a: f64| Some(root_of_quotient(a, c)? * if is_rotated { 2.0 } else { 1.0 });
    let (y, z, mut tail) = (sign(i)? * x.at(i as usize), sign(j)? * x.at(j as usize), Vec::new());
    if !squares.is_empty() {
        let roots: Vec<Ball> = squares.iter().map(|term| coefficient(term.2)).collect::<Option<_>>()?;
        tail.push(
            Expr::computed("roots", &roots).times(&x.select(squares.iter().map(|term| term.0 as usize))),
        );
    }
    if constant > 0.0 {
        tail.push(Expr::uniform(coefficient(constant)?, Shape::SCALAR));
    }
    tail.extend(is_rotated.then(|| &y - &z));
    Some(norm(stack(tail)) - if is_rotated { y + z } else { z })
}

/// `None` if the quotient overflows or underflows.
fn root_of_quotient(a: f64, c: f64) -> Option<Ball> {
    let (root, a_exactly) = ((a / c).sqrt(), Interval::from(a));
    let is_exact = Interval::from(root).squared() * c == a_exactly;
    (a / c)
        .is_normal()
        .then(|| if is_exact { root.into() } else { Ball::new(root, (a_exactly / Interval::from(c)).sqrt()) })
}
