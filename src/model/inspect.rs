//! What a front end needs that builds models at run time: the handles of a problem, and each mistake as it is made.

use super::{Constraint, Expr, Problem, Variable};
use crate::error::Error;

impl Expr {
    /// The mistake that was made in building it, if any. A division by a variable is one, though a geometric program may have it.
    pub fn error(&self) -> Option<Error> {
        self.check_bound().and_then(|()| self.refuse_division()).err()
    }
}

impl Problem {
    /// Takes the mistake that would be returned by the next call that can fail. The variable, bounds, objective or constraint that
    /// had it was left out, so the problem can be used again. A parameter with a faulty value stays, and must be set.
    pub fn take_error(&mut self) -> Option<Error> {
        self.model().fault.as_ref()?;
        self.edit().fault.take()
    }

    /// Each variable with its name, in order. Feature vectors are left out.
    pub fn variables(&self) -> impl ExactSizeIterator<Item = (&str, Variable)> {
        self.model().variables.iter().map(|block| (&block.name.text[..], block.variable()))
    }

    /// Each constraint with its name, in order.
    pub fn constraints(&self) -> impl ExactSizeIterator<Item = (&str, Constraint)> {
        self.model().constraints.iter().map(|block| (&block.name.text[..], block.handle()))
    }
}
