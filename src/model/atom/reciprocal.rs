//! `1/y` for a `y` with variables. It is neither convex nor concave, so only a geometric program can be solved with it.

use std::sync::Arc;

use super::{Atom, AtomKind, Conjugator, each, entrywise};
use crate::error::{Error, ModelFault, Result};
use crate::model::{Expr, Problem};

#[track_caller]
pub(crate) fn reciprocal(y: &Expr) -> Expr {
    entrywise(Reciprocal(ModelFault::VariableDivisor.here()), [y.clone()])
}

impl Expr {
    /// Fails if it divides by an expression with variables.
    pub(crate) fn refuse_division(&self) -> Result<()> {
        let first = self.nodes_where(|node| node.traits().divides).first().copied();
        first.map_or(Ok(()), |node| Err(node.blame(ModelFault::VariableDivisor)))
    }
}

/// With the refusal that names the line of the division.
struct Reciprocal(Error);

impl Atom for Reciprocal {
    fn name(&self) -> &'static str {
        "reciprocal"
    }

    fn kind(&self) -> Option<AtomKind> {
        Some(AtomKind::Reciprocal)
    }

    fn value(&self, operands: &[Arc<[f64]>]) -> Vec<f64> {
        each(&operands[0], f64::recip)
    }

    fn derivatives(&self, operands: &[Arc<[f64]>]) -> Vec<Vec<f64>> {
        vec![each(&operands[0], |y| -y.powi(-2))]
    }

    fn conic_form(&self, _: &mut Problem, _: &[Expr]) -> Expr {
        Expr::invalid(self.0.clone())
    }

    fn conjugate(&self, _: &[Expr], of: &mut Conjugator<'_>) {
        of.conjugate.price = Expr::invalid(self.0.clone());
    }
}
