//! A set of the sides of constraints and bounds: those that a Lagrangian keeps, or that a solver has switched off.

use super::{Block, Bounds, Constraint, Expr, Model, Side, SideSet, Target};
use crate::error::Result;

impl SideSet {
    pub(crate) fn all(model: &Model) -> Self {
        Self(model.blocks().flat_map(|(target, ..)| [(target, Side::Lower), (target, Side::Upper)]).collect())
    }

    #[track_caller]
    pub(crate) fn set(&mut self, model: &Model, constraint: Constraint, is_member: bool) -> Result<()> {
        let is_whole =
            matches!(model.locate(constraint.target)?.0.bounds, Bounds::Equal(_) | Bounds::Cone(_));
        for side in [Side::Lower, Side::Upper]
            .into_iter()
            .filter(|&side| is_whole || constraint.side.is_none_or(|own| own == side))
        {
            match is_member {
                true => self.0.insert((constraint.target, side)),
                false => self.0.remove(&(constraint.target, side)),
            };
        }
        Ok(())
    }

    /// A block's bounds that are in the set if `is_member`, and otherwise the others.
    fn bounds(&self, target: Target, block: &Block, is_member: bool) -> Bounds {
        let side = |side: Side| self.0.contains(&(target, side)) == is_member;
        let lower = block.bounds.lower().filter(|_| side(Side::Lower));
        match (lower, block.bounds.upper().filter(|_| side(Side::Upper))) {
            _ if side(Side::Lower) && side(Side::Upper) => block.bounds.clone(),
            (Some(lower), _) => Bounds::Lower(lower.clone()),
            (_, Some(upper)) => Bounds::Upper(upper.clone()),
            _ => Bounds::None,
        }
    }

    /// The model with only those bounds. A constraint that has none left keeps its place, but not its body.
    pub(crate) fn restrict(&self, model: &mut Model, is_member: bool) {
        for block in &mut model.variables {
            block.bounds = self.bounds(Target::Bounds(block.key), block, is_member);
        }
        for block in &mut model.constraints {
            block.bounds = self.bounds(Target::Rows(block.key), block, is_member);
            if matches!(block.bounds, Bounds::None) {
                block.body = Expr::zeros(block.body.dimensions());
            }
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn has_either_side(&self, target: Target) -> bool {
        self.has(target, Side::Lower) || self.has(target, Side::Upper)
    }

    pub(crate) fn has(&self, target: Target, side: Side) -> bool {
        self.0.contains(&(target, side))
    }
}
