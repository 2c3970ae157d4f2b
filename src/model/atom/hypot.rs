//! `√(1 + x²) ≤ t` is a second-order cone for each entry. The conjugate is `−√(1 − ν²)`.

use std::sync::Arc;

use super::power::root_of_product;
use super::{Atom, Conjugator, Domain, Monotonicity, each, entrywise, sqrt};
use crate::cone::Cone;
use crate::model::{Expr, Problem, Relation};

/// `√(1 + x²)`, entry by entry. Users write it with `sqrt`.
pub(crate) fn hypot(x: Expr) -> Expr {
    entrywise(Hypot, [x])
}

struct Hypot;

impl Atom for Hypot {
    fn name(&self) -> &'static str {
        "hypot"
    }

    fn monotonicity(&self, _: usize) -> Monotonicity {
        Monotonicity::SignDependent
    }

    fn is_nonnegative(&self, _: &[bool]) -> bool {
        true
    }

    fn value(&self, operands: &[Arc<[f64]>]) -> Vec<f64> {
        each(&operands[0], |x| x.hypot(1.0))
    }

    fn derivatives(&self, operands: &[Arc<[f64]>]) -> Vec<Vec<f64>> {
        vec![each(&operands[0], |x| x / x.hypot(1.0))]
    }

    fn conic_form(&self, problem: &mut Problem, operands: &[Expr]) -> Expr {
        let t = problem.auxiliary(operands[0].dimensions());
        problem.require(Relation::in_triples(
            Cone::SecondOrder(3),
            [t.clone(), 1.0.into(), operands[0].clone()],
        ));
        t
    }

    fn conjugate(&self, operands: &[Expr], of: &mut Conjugator<'_>) {
        let (nu, weight) = (of.slope(&operands[0], Domain::All), &of.weight);
        of.conjugate.price = -match weight.is_data() {
            true => sqrt(weight.squared() - nu.squared()),
            false => root_of_product(&(weight - &nu), &(weight + &nu)),
        };
    }
}
