//! A conic problem with intervals for numbers. The problem as stated is one of those that it holds.

use std::f64::consts::FRAC_1_SQRT_2;
use std::ops::Range;

use super::affine::Affine;
use super::definite::RankFinder;
use super::definite::is_semidefinite;
use super::expand::Expander;
use super::objective::Objective;
use super::{Proved, Unproved};
use crate::cone::Cone;
use crate::interval::Interval;
use crate::kernel::Gram;
use crate::model::{Block, Bounds, Epigraph, Expr, Model};

/// Minimise the objective with `(x, rows)` within the bounds, and each run of rows in its cone.
#[derive(Clone)]
pub(crate) struct Enclosed {
    pub(super) objective: Objective,
    pub(super) rows: Affine,
    /// The lower and the upper one of each column and then each row. A row of a cone has none.
    pub(super) bounds: Vec<[Interval; 2]>,
    pub(super) cones: Vec<(Cone, Range<usize>)>,
    /// A feature vector's columns hold its values at its points.
    pub(super) features: Vec<(Gram, Range<usize>)>,
    /// The further terms of some rows.
    pub(super) functions: Vec<Epigraph>,
}

pub(super) fn no_bounds() -> [Interval; 2] {
    [f64::NEG_INFINITY, f64::INFINITY].map(Interval::from)
}

impl Enclosed {
    /// Of an exact conic form, which stands for its problem if each of the `forms` is positive semidefinite.
    pub(crate) fn new(model: &Model, forms: &[Expr], finder: RankFinder<'_>) -> Proved<Self> {
        if !model.shifts.is_empty() {
            return Err(Unproved::Unsupported("the norm of a feature vector in a constraint"));
        }
        let mut expander = Expander::new(model);
        for form in forms {
            is_semidefinite(&expander.symmetric_part(form, Interval::ONE)?, finder)
                .then_some(())
                .ok_or(Unproved::Convexity)?;
        }
        let (mut rows, mut bounds) = (Affine::empty(model.columns()), Vec::new());
        model.variables.iter().try_for_each(|block| push_bounds(&mut bounds, block, &mut expander))?;
        bounds.resize(model.columns(), no_bounds());
        for block in &model.constraints {
            rows.append(&body(block, &mut expander)?);
            push_bounds(&mut bounds, block, &mut expander)?;
            // Two bounds that are equal but inexact would leave nothing between them.
            for i in block.span().filter(|_| matches!(block.bounds, Bounds::Equal(_))) {
                let bound = &mut bounds[model.columns() + i];
                if bound[0].exact().is_none() {
                    rows.offsets[i] += -std::mem::take(bound)[0];
                }
            }
        }
        let mut objective = Objective::of(model, &mut expander, finder)?;
        if model.rounding > 0.0 {
            [&mut rows, &mut objective.linear].into_iter().for_each(|map| map.widen(model.rounding));
        }
        let features =
            model.features.iter().enumerate().map(|(k, w)| (w.gram.clone(), model.feature_columns(k)));
        Ok(Self {
            objective,
            rows,
            bounds,
            cones: model.cones().map(|(row, cone)| (cone, row..row + cone.dimension())).collect(),
            features: features.collect(),
            functions: model.epigraphs.clone(),
        })
    }

    pub(crate) fn columns(&self) -> usize {
        self.rows.columns()
    }

    pub(crate) fn rows(&self) -> usize {
        self.rows.rows()
    }

    /// The same constraints under the objective zero.
    pub(super) fn feasibility(&self) -> Self {
        Self { objective: self.objective.cleared(), ..self.clone() }
    }

    /// Whether a lower bound is above its upper one.
    pub(super) fn has_crossed_bounds(&self) -> bool {
        self.bounds.iter().any(|[lower, upper]| lower.low() > upper.high())
    }

    /// The `u` of the objective's `uᵀSu`.
    pub(crate) fn arguments(&self) -> &Affine {
        &self.objective.arguments
    }
}

/// A rotated cone's body was built with a rounded root, so it is built again from its parts.
fn body(block: &Block, expander: &mut Expander<'_>) -> Proved<Affine> {
    let Bounds::Cone(set) = &block.bounds else { return expander.affine(&block.body) };
    let (true, [a, b, tail]) = (set.is_rotated, &set.parts[..]) else { return expander.affine(&block.body) };
    let (mut ends, root) = (expander.affine(a)?, Interval::around(FRAC_1_SQRT_2));
    ends.append(&expander.affine(b)?);
    let rotation = [(0, 0, root), (0, 1, root), (1, 0, root), (1, 1, -root)];
    let mut body = Affine::new(2, rotation.into_iter(), vec![Interval::ZERO; 2]).after(&ends);
    body.append(&expander.affine(tail)?);
    Ok(body)
}

fn push_bounds(bounds: &mut Vec<[Interval; 2]>, block: &Block, expander: &mut Expander<'_>) -> Proved<()> {
    let first = bounds.len();
    bounds.resize(first + block.body.len(), no_bounds());
    for (side, bound) in [block.bounds.lower(), block.bounds.upper()].into_iter().enumerate() {
        if let Some(values) = bound.map(|bound| expander.values(bound)).transpose()? {
            bounds[first..].iter_mut().zip(values.iter().cycle()).for_each(|(own, value)| own[side] = *value);
        }
    }
    Ok(())
}
