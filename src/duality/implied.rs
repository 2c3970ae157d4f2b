//! The constraints that an atom's domain implies, such as `x ≥ 0` beside `log(x)`. They need no multiplier.

use rustc_hash::FxHashSet;

use super::atoms::AtomTerm;
use super::separable_term::SeparableTerm;
use super::sides::{Kind, Side};
use crate::cone::Cone;
use crate::error::Result;
use crate::model::expr::Op;
use crate::model::{Bounds, Expander, Expr, Key, Relation};

pub(super) struct Domains {
    /// For each column; none if no atom has a domain.
    floors: Vec<f64>,
    /// The symmetric variables that are semidefinite.
    matrices: FxHashSet<Key>,
}

impl Domains {
    pub(super) fn of(expander: &mut Expander<'_>, terms: &[AtomTerm]) -> Result<Self> {
        let (mut floors, mut matrices) = (Vec::new(), FxHashSet::default());
        for term in terms {
            let Op::Atom(atom, operands) = term.node.op() else { continue };
            for Relation { body, bounds } in atom.domain(operands) {
                matrices.extend(semidefinite_variable(&bounds));
                let Bounds::Lower(bound) = &bounds else { continue };
                for (column, floor) in floors_of(expander, &body, bound)?.into_iter().flatten() {
                    floors.resize(expander.model().columns(), f64::NEG_INFINITY);
                    floors[column] = floor.max(floors[column]);
                }
            }
        }
        Ok(Self { floors, matrices })
    }

    pub(super) fn imply_side(&self, expander: &mut Expander<'_>, side: &Side<'_>) -> Result<bool> {
        Ok(side.kind == Kind::Lower
            && !self.floors.is_empty()
            && floors_of(expander, &side.body(), &side.bound())?
                .is_some_and(|floors| floors.into_iter().all(|(column, floor)| floor <= self.floors[column])))
    }

    pub(super) fn imply_cone(&self, bounds: &Bounds) -> bool {
        semidefinite_variable(bounds).is_some_and(|key| self.matrices.contains(&key))
    }
}

fn semidefinite_variable(bounds: &Bounds) -> Option<Key> {
    match bounds {
        Bounds::Cone(set) if let (Cone::Semidefinite(_), [matrix]) = (set.cone, &set.parts[..]) => {
            matrix.as_variable()
        }
        _ => None,
    }
}

/// `body ≥ bound` as a floor for each of some columns, if it is that for all values of the parameters.
fn floors_of(expander: &mut Expander<'_>, body: &Expr, bound: &Expr) -> Result<Option<Vec<(usize, f64)>>> {
    let own = SeparableTerm::of(expander, body)?
        .filter(|_| !body.traits().parameters && !bound.traits().parameters);
    let Some(own) = own.filter(|own| own.factor.as_uniform().is_some_and(|factor| factor > 0.0)) else {
        return Ok(None);
    };
    let (start, floors) = (
        expander.model().variables[own.variable].start,
        expander.values(&((bound - &own.offset) / &own.factor))?,
    );
    Ok(Some(own.entries.iter().map(|k| start + k).zip(floors.iter().copied()).collect()))
}
