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
//! one multiplier, which unlike that of the quadratic also exists at the apex. Each root is a whole coefficient, so its error is relative.

use super::terms::unfolded_product;
use crate::interval::Interval;
use crate::linalg::Triplet;
use crate::model::atom::norm;
use crate::model::{Expr, Variable};

/// The relative error of the root of a quotient.
const ROOT_ERROR: f64 = 2.0 * f64::EPSILON;

pub(super) struct ConeRow {
    /// The norm less the right side.
    pub(super) excess: Expr,
    /// The relative error of its coefficients.
    pub(super) rounding: f64,
}

impl ConeRow {
    /// The cone that `Σ value·xᵢxⱼ + constant ≤ 0` states, if it states one. `sign` tells that of a variable, if its bounds fix it.
    pub(super) fn of(
        products: &[Triplet],
        constant: f64,
        x: Variable,
        sign: impl Fn(u32) -> Option<f64>,
    ) -> Option<Self> {
        let (squares, others): (Vec<Triplet>, Vec<Triplet>) =
            products.iter().partition(|&&(i, j, value)| i == j && value > 0.0);
        let &[(y, z, value)] = &others[..] else { return None };
        let (y_sign, z_sign) = (sign(y)?, sign(z)?);
        let c = -value * y_sign * z_sign;
        if c <= 0.0 || constant < 0.0 || (y == z && squares.is_empty()) {
            return None;
        }

        let mut rounding = 0.0;
        let mut root = |a: f64| {
            let root = (a / c).sqrt();
            if Interval::from(root).squared() * c != Interval::from(a) {
                rounding = ROOT_ERROR;
            }
            (a == 0.0 || (a / c).is_normal()).then_some(if y == z { root } else { 2.0 * root })
        };
        // The columns of `own` are y, z and then those of the squares.
        let own = x.select([y, z].into_iter().chain(squares.iter().map(|term| term.0)).map(|j| j as usize));
        let mut tail: Vec<Triplet> =
            (0..).zip(&squares).map(|(k, term)| Some((k, k + 2, root(term.2)?))).collect::<Option<_>>()?;
        let (mut head, mut length) = (z_sign * own.at(1), squares.len());
        if y != z {
            tail.extend([(length as u32, 0, y_sign), (length as u32, 1, -z_sign)]);
            (head, length) = (head + y_sign * own.at(0), length + 1);
        }
        let mut offsets = vec![0.0; length];
        offsets.extend(Some(root(constant)?).filter(|&root| root > 0.0));
        let tail = unfolded_product(&tail, offsets.len(), &own) + Expr::vector(offsets);
        Some(Self { excess: norm(tail) - head, rounding })
    }
}
