//! The dual of a quadratic problem that need not be convex (Shor, 1987).
//!
//! Its Lagrangian is `(x, 1)ᵀM(λ)(x, 1)` for a matrix that is affine in the multipliers. That is at least `γ` for every
//! `x` exactly if `M(λ)` stays semidefinite with `γ` taken from its corner.

use std::fmt;

use super::sides::sides;
use crate::compile::multiplied_out;
use crate::cone::MAX_MATRIX_ORDER;
use crate::error::{Error, Result, within_limit};
use crate::linalg::{Sparse, Threads, Triplet};
use crate::model::expr::Shape;
use crate::model::{Expander, Expr, Model, Problem, Relation, Sense};

/// The Lagrange dual of a quadratic problem that need not be convex, from [`Problem::semidefinite_bound`].
///
/// Its value bounds the problem's, from below for a minimisation. There may be a gap, so it gives no solution back.
#[derive(Clone)]
pub struct SemidefiniteBound {
    problem: Problem,
}

impl Problem {
    /// Derives the dual of a problem whose objective and constraints are at most quadratic, convex or not, at the
    /// parameters' present values.
    ///
    /// ```
    /// use karush::prelude::*;
    ///
    /// // Split three mutual rivals into two teams: at best one pair shares a team, which makes the sum −2.
    /// let mut problem = Problem::new();
    /// let x = problem.vector("x", 3);
    /// problem.minimize(square(sum(x)) - sum_squares(x));
    /// problem.constrain("μ", constraint!(square(x) == 1.0));
    /// let bound = problem.semidefinite_bound()?.problem().solve()?.optimal()?;
    /// assert!((bound.objective() + 3.0).abs() < 1e-7);
    /// # Ok::<(), karush::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the problem holds a mistake, an atom, a cone or a feature vector, or has 3,000 variables or more.
    pub fn semidefinite_bound(&self) -> Result<SemidefiniteBound> {
        let model = self.checked()?;
        let is_beyond = model
            .blocks()
            .any(|(_, block, _)| block.body.traits().beyond_quadratic || block.bounds.cone().is_some());
        if is_beyond || model.objective.traits().beyond_quadratic || !model.features.is_empty() {
            let what = "the semidefinite bound of a problem with atoms, cones or feature vectors".into();
            return Err(Error::Unsupported { what, advice: "it takes quadratic objectives and constraints" });
        }
        let (n, sign, mut problem) = (model.columns(), model.sense.sign(), Problem::new());
        within_limit("the number of variables in a semidefinite bound", n, MAX_MATRIX_ORDER - 1)?;
        let mut terms = vec![(forms(model, &model.objective.scaled(sign))?, Expr::from(1.0))];
        for side in sides(&mut Expander::new(model))? {
            let g = side.body().minus(&side.bound()).scaled(side.kind.sign());
            terms.push((forms(model, &g)?, side.add_multiplier(&mut problem).stored().slice(..)));
        }
        // Without linear terms the corner stands alone, and is itself the bound.
        let has_border = terms
            .iter()
            .flat_map(|(forms, _)| forms.entries())
            .any(|(k, ..)| (k % (n + 1) == n) != (k / (n + 1) == n));
        let entries: Expr = terms
            .into_iter()
            .map(|(forms, multipliers)| Expr::sparse(forms).product(false, &multipliers))
            .sum();
        let (corner, shape) = (entries.len() - 1, Shape::new(n + 1, n + 1));
        let (bound, matrix) = if has_border || n == 0 {
            let level = problem.scalar("γ").stored();
            (
                level.clone(),
                entries.reshape(n + 1, n + 1) - level.scattered([corner].into_iter().collect(), shape),
            )
        } else {
            (entries.at(corner), entries.select((0..n * n).map(|k| k % n + (n + 1) * (k / n))).reshape(n, n))
        };
        problem.constrain("X", Relation::semidefinite(matrix));
        problem.optimize(model.sense.opposite(), bound.scaled(sign));
        problem.checked()?;
        Ok(SemidefiniteBound { problem })
    }
}

/// For each entry of `expr`, a column with the entries of its matrix `M`.
fn forms(model: &Model, expr: &Expr) -> Result<Sparse> {
    let (n, mut entries): (usize, Vec<Triplet>) = (model.columns(), Vec::new());
    for k in 0..expr.len() {
        let (hessian, linear, constant) = multiplied_out(model, &expr.at(k), Threads::All)?;
        let mut add = |i: usize, j: usize, value: f64| {
            entries.extend((value != 0.0).then_some(((i + (n + 1) * j) as u32, k as u32, value)))
        };
        hessian.for_each(|i, j, value| add(i, j, value / 2.0));
        for (j, coefficient) in linear.into_iter().enumerate() {
            add(j, n, coefficient / 2.0);
            add(n, j, coefficient / 2.0);
        }
        add(n, n, constant);
    }
    Ok(Sparse::from_triplets((n + 1) * (n + 1), expr.len(), &entries))
}

impl SemidefiniteBound {
    /// The semidefinite program. Its variables are the multipliers, named after the constraints, and the bound `γ`
    /// if there is a linear term.
    pub fn problem(&self) -> &Problem {
        &self.problem
    }
}

impl fmt::Display for SemidefiniteBound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let side = if self.problem.sense() == Sense::Maximize { "a lower" } else { "an upper" };
        writeln!(
            f,
            "{:#}This is only {side} bound: the problem need not be convex, and there may be a gap.",
            self.problem
        )
    }
}

impl fmt::Debug for SemidefiniteBound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}")
    }
}
