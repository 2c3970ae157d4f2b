//! A problem straight from its matrices.

use super::expr::functions::{constant, dot, quad_form};
use super::{Constraint, Expander, Expr, Problem, Relation, ToExpr, Variable};
use crate::error::ModelFault;

impl Problem {
    /// Minimise `½xᵀPx + qᵀx` subject to `l ≤ Ax ≤ u`; with the handles of `x` and of the rows.
    ///
    /// `P` must be symmetric: one triangle of it, as OSQP stores it, is a mistake. Bounds may be infinite, and are equal in an equality.
    /// The result is an ordinary problem, to which bounds and constraints can be added.
    ///
    /// ```
    /// use karush::nalgebra::dmatrix;
    /// use karush::Problem;
    ///
    /// let (p, a) = (dmatrix![4.0, 1.0; 1.0, 2.0], dmatrix![1.0, 1.0; 1.0, 0.0]);
    /// let (problem, x, _rows) = Problem::from_matrices(&p, [1.0, 1.0], &a, [1.0, 0.3], [1.0, f64::INFINITY]);
    /// let solution = problem.solve()?.optimal()?;
    /// assert!((solution.value(x)?[1] - 0.7).abs() < 1e-6);
    /// # Ok::<(), karush::Error>(())
    /// ```
    #[track_caller]
    pub fn from_matrices(
        p: impl ToExpr,
        q: impl ToExpr,
        a: impl ToExpr,
        l: impl ToExpr,
        u: impl ToExpr,
    ) -> (Self, Variable, Constraint) {
        let (mut problem, q) = (Self::new(), constant("q", q));
        let (x, mut p) = (problem.vector("x", q.len()), constant("P", p));
        if problem.is_lopsided(&p) {
            let needs = "a symmetric P, with both of its triangles";
            p = Expr::fault(ModelFault::Argument { function: "from_matrices", needs });
        }
        // `dot` comes first so that a fault in q, which would also spoil the length of x, is the one reported.
        problem.minimize(dot(q, x) + 0.5 * quad_form(x, p));
        let activities = constant("A", a).matrix_times(&x.to_expr());
        let rows = problem.constrain("y", Relation::between(constant("l", l), activities, constant("u", u)));
        (problem, x, rows)
    }

    /// Whether a matrix is square and not symmetric. Its other faults are left to `quad_form`.
    fn is_lopsided(&self, matrix: &Expr) -> bool {
        let is_square = matrix.check().is_ok() && matrix.is_data() && matrix.shape().0 == matrix.shape().1;
        is_square && Expander::new(self.model()).sparse(matrix).is_ok_and(|p| p.asymmetry().is_some())
    }
}
