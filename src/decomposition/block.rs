//! One block, as its user states it.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use crate::error::{Error, Result};
use crate::model::{Expr, Point, Problem, ToExpr, Variable};

type Minimizer = dyn Fn(&[f64]) -> Result<Point> + Send + Sync;

/// An ordinary [`Problem`], and its ties to the other blocks.
#[derive(Clone)]
#[must_use]
pub struct Block {
    pub(super) problem: Problem,
    pub(super) share: Option<Expr>,
    linking: Option<Variable>,
    pub(super) minimizer: Option<Arc<Minimizer>>,
}

impl Block {
    /// A block that is tied to nothing yet.
    pub fn new(problem: Problem) -> Self {
        Self { problem, share: None, linking: None, minimizer: None }
    }

    /// What it adds to the linking constraints: an expression in its variables, with one entry for each of them.
    pub fn share(self, share: impl ToExpr) -> Self {
        Self { share: Some(share.to_expr()), ..self }
    }

    /// The variable that holds the linking variables. Every block that names one has the master's values in it.
    pub fn linking<V>(self, variable: Variable<V>) -> Self {
        Self { linking: Some(variable.untyped()), ..self }
    }

    /// Has dual ascent ask `minimizer` for the block's answer to the prices, in place of solving for it.
    ///
    /// The point must minimise the objective plus `pricesᵀ·share`, or minus the objective plus that if the blocks maximise. It may
    /// range over any set within the block's constraints, convex or not. The result is a bound only if it is a global minimiser.
    pub fn minimizer(self, minimizer: impl Fn(&[f64]) -> Result<Point> + Send + Sync + 'static) -> Self {
        Self { minimizer: Some(Arc::new(minimizer)), ..self }
    }

    /// The columns of its linking variables.
    pub(super) fn linked_columns(&self) -> Result<Range<usize>> {
        self.linking.map_or(Ok(0..0), |variable| Ok(self.problem.model().variable(variable.key)?.span()))
    }

    /// Refuses a mistake, or ties that do not fit so many linking constraints and variables.
    pub(super) fn check(&self, constraints: usize, variables: usize) -> Result<()> {
        if !self.problem.checked()?.features.is_empty() {
            return Err(Error::Unsupported {
                what: "a feature vector in a block".into(),
                advice: "use explicit features",
            });
        }
        self.share.iter().try_for_each(Expr::check)?;
        if let Some(length) = self.share.as_ref().map(Expr::len).filter(|&length| length != constraints) {
            let found = format!("{length} where there are {constraints}");
            return Err(Error::argument(
                "the length of its share",
                "the number of linking constraints",
                found,
            ));
        }
        match self.linked_columns()?.len() {
            length if self.linking.is_none() || length == variables => Ok(()),
            length => {
                let found = format!("{length} where the master has {variables}");
                Err(Error::argument("the number of its linking variables", "the same as the master's", found))
            }
        }
    }
}

impl fmt::Debug for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Block")
            .field("problem", &self.problem)
            .field("share", &self.share)
            .finish_non_exhaustive()
    }
}
