//! A problem as the writers of conic formats need it: a linear objective, and affine rows in cones.

use super::table::writable;
use crate::compile::{conic_form, lower};
use crate::cone::Cone;
use crate::error::Result;
use crate::linalg::Threads;
use crate::model::{Problem, Relation, Sense};
use crate::program::Qp;

/// `Σ coefficient·x[column] + constant`.
#[derive(Clone, Default)]
pub(super) struct Row {
    pub(super) terms: Vec<(usize, f64)>,
    pub(super) constant: f64,
}

pub(super) struct Conic {
    pub(super) sense: Sense,
    pub(super) columns: usize,
    /// The problem's own, not negated for a maximum.
    pub(super) objective: Row,
    pub(super) zero: Vec<Row>,
    pub(super) nonnegative: Vec<Row>,
    pub(super) cones: Vec<(Cone, Vec<Row>)>,
}

impl Row {
    pub(super) fn scaled(&self, factor: f64) -> Self {
        Self {
            terms: self.terms.iter().map(|&(j, value)| (j, factor * value)).collect(),
            constant: factor * self.constant,
        }
    }
}

impl Conic {
    /// Atoms become their conic forms, and a quadratic objective the bound of one more variable.
    pub(super) fn of(problem: &Problem) -> Result<Self> {
        let mut linear = conic_form(problem)?.unwrap_or_else(|| problem.clone());
        let (sense, objective) = (linear.sense(), writable(&linear)?.objective.clone());
        if objective.traits().curved {
            let level = linear.scalar("objective");
            linear.constrain("objective", Relation::at_most(sense.sign() * (objective - level), 0.0));
            linear.optimize(sense, level.stored());
            linear = conic_form(&linear)?.unwrap_or(linear);
        }
        Ok(Self::from_rows(sense, &lower(linear.checked()?, Threads::All)?.unchecked().qp))
    }

    fn from_rows(sense: Sense, qp: &Qp) -> Self {
        let (n, rows, in_cones) = (qp.columns(), qp.matrix.transpose(), qp.in_cones());
        let above = |k: usize, bound: f64| {
            let terms = k.checked_sub(n).map_or_else(|| vec![(k, 1.0)], |i| rows.column(i).collect());
            Row { terms, constant: -bound }
        };
        let (mut zero, mut nonnegative) = (Vec::new(), Vec::new());
        for k in (0..qp.lower.len()).filter(|&k| !in_cones[k]) {
            let sides =
                [(qp.lower[k], 1.0), (qp.upper[k], -1.0)].into_iter().filter(|side| side.0.is_finite());
            match qp.lower[k] == qp.upper[k] {
                true => zero.push(above(k, qp.lower[k])),
                false => nonnegative.extend(sides.map(|(bound, sign)| above(k, bound).scaled(sign))),
            }
        }
        let terms = qp.linear.iter().copied().enumerate().filter(|term| term.1 != 0.0).collect();
        let objective = Row { terms, constant: qp.constant }.scaled(sense.sign());
        let cones = qp
            .cone_spans()
            .map(|(cone, span)| (cone, span.map(|k| above(k, qp.lower[k])).collect()))
            .collect();
        Self { sense, columns: n, objective, zero, nonnegative, cones }
    }
}
