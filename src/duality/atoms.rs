//! The objective's atoms in the dual, each through its conjugate.
//!
//! A term `F(u)` becomes `⟨ν, u⟩ − F*(ν)`, and `ν` a variable of the dual. If `u = a∘x + b` is a variable's own
//! entries, their stationarity gives `ν = −r/a` instead. Then `u` comes back as `∇F*(ν)`, plus the multiplier of
//! the limits on `ν`.

use super::fuse::conjugate;
use super::separable_term::SeparableTerm;
use super::stationarity::{Slope, Stationarity};
use super::{Caption, Dual, Link, Recovery, Tangent};
use crate::error::Result;
use crate::model::atom::Conjugate;
use crate::model::expr::Selection;
use crate::model::{Expander, Expr, Name, Relation, ToExpr};

/// With more variables than this, a new one is numbered without a search for its name, which would take quadratic time.
const MOST_SEARCHED: usize = 100;

pub(super) struct AtomTerm {
    /// The node and its weight.
    term: (Expr, Expr),
    conjugate: Conjugate,
    /// Present if it takes no variable in the dual.
    claim: Option<SeparableTerm>,
}

impl AtomTerm {
    /// Of a node that has a conjugate. It claims its operand's columns, unless they are `taken`.
    pub(super) fn new(
        expander: &mut Expander<'_>,
        node: &Expr,
        weight: &Expr,
        taken: &mut [bool],
    ) -> Result<Self> {
        let conjugate = conjugate(expander, node, weight).expect("every other atom was given its conic form");
        let own = SeparableTerm::of(expander, &conjugate.operand)?.filter(|_| conjugate.argument.is_some());
        Ok(Self {
            term: (node.clone(), weight.clone()),
            claim: own.filter(|own| own.claim(expander.model(), taken)),
            conjugate,
        })
    }

    /// Unless it has a claim, adds its variable to `dual` and its linear term to `seeds`, and returns its price.
    pub(super) fn relax(&self, into: &mut Dual, seeds: &mut Vec<(Expr, Expr)>) -> Expr {
        let dual = &mut into.problem;
        let Conjugate { operand, lower, upper, price, .. } = &self.conjugate;
        if self.claim.is_some() {
            return Expr::default();
        }
        let letter = if lower.as_ref().is_some_and(Expr::is_zero) { "α" } else { "β" };
        let is_taken = |name: &String| dual.find_variable(name).is_some();
        let count = dual.model().variables.len();
        let name = Some(letter.to_owned())
            .filter(|name| count < MOST_SEARCHED && !is_taken(name))
            .unwrap_or_else(|| format!("{letter}{count}"));
        let nu = dual.add_variable::<f64>(Name::new(name), operand.dimensions());
        if lower.is_some() || upper.is_some() {
            let (lower, upper) = self.limits();
            dual.set_bounds(nu, lower, upper);
        }
        seeds.push((operand.clone(), nu.to_expr()));
        into.tangents.push(self.tangent(nu.to_expr()));
        price(&nu.to_expr())
    }

    /// Minimises over the entries that it claimed, if any.
    pub(super) fn eliminate(&self, slopes: &[Slope], into: &mut Stationarity<'_>) {
        let (Some(own), Conjugate { lower, upper, price, argument: Some(argument), .. }) =
            (&self.claim, &self.conjugate)
        else {
            return;
        };
        let (block, nu) =
            (&into.expander.model().variables[own.variable], -own.multiplier(&slopes[own.variable].total()));
        into.dual.tangents.push(self.tangent(nu.clone()));
        into.value += own.offset.inner_product(&nu).minus(&price(&nu));
        let name = block.name.part(block.body.dimensions(), &own.entries, "");
        let factor = own.uniform_factor().recip();
        let link = (lower.is_some() || upper.is_some()).then(|| {
            // Written without a leading minus sign, which turns the limits round.
            let (sign, (lower, upper)) = (nu.split_scale().0.value.signum(), self.limits());
            let (lower, upper) = if sign > 0.0 { (lower, upper) } else { (negated(&upper), negated(&lower)) };
            let constraint =
                into.dual.problem.add_constraint(name.clone(), Relation::between(lower, sign * &nu, upper));
            Link { factor: sign * factor, constraint, positions: Selection::all(nu.len()) }
        });
        let (value, caption) = (
            argument(&nu).minus(&own.offset).scaled(factor),
            link.is_none().then_some(Caption::Equals(name, 1.0)),
        );
        into.dual.variables.push(Recovery {
            start: block.start,
            entries: own.entries.clone(),
            value,
            link,
            caption,
        });
    }

    fn tangent(&self, slopes: Expr) -> Tangent {
        let (node, weight) = self.term.clone();
        Tangent { node, weight, slopes }
    }

    fn limits(&self) -> (Expr, Expr) {
        let or = |limit: &Option<Expr>, absent: f64| limit.clone().unwrap_or_else(|| absent.into());
        (or(&self.conjugate.lower, f64::NEG_INFINITY), or(&self.conjugate.upper, f64::INFINITY))
    }
}

/// The negative of a limit, which may be infinite.
fn negated(limit: &Expr) -> Expr {
    limit.as_uniform().map_or_else(|| -limit, |value| (0.0 - value).into())
}
