//! A program that follows its model's parameters, without lowering or allocating again.

mod forms;
mod record;
mod tape;

use std::ops::Range;

use tape::{Number, Tape};

use crate::cone::Cone;
use crate::linalg::Symmetric;
use crate::linalg::vector::{all_finite, norm_inf};
use crate::model::Model;
use crate::program::{Candidate, Program};

/// A weighted atom must be this many gaps, for its value to have three digits.
const CLEAR_OF_GAP: f64 = 1e3;

/// Where a number stands in the program. Entries of matrices go by their places among the stored values.
#[derive(Clone, Copy)]
enum Place {
    Constant,
    Linear(usize),
    Hessian(usize),
    Matrix(usize),
    /// The lower side for 0 and the upper for 1, of a column or a row.
    Limit(usize, usize),
    Form(usize),
    Offset(usize),
    Weight(usize),
}

/// A number that the conic form relied on.
struct Guard {
    number: Number,
    need: Need,
}

enum Need {
    Value(f64),
    Sign(f64),
    Nonnegative,
}

/// What new values did to a template.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Change {
    Vectors,
    Matrices,
    /// It no longer stands for the model, which must be lowered again. That also names any number that has overflowed.
    Everything,
}

pub(crate) struct Template {
    program: Program,
    tape: Tape,
    varying: Vec<(Place, Number)>,
    guards: Vec<Guard>,
    /// The limits and the cones as they are when all are on, and which sides are.
    limits: [Vec<f64>; 2],
    cones: Vec<(usize, Cone)>,
    is_on: Vec<[bool; 2]>,
    weights_of_definite: Vec<Number>,
    are_others_convex: bool,
}

impl Template {
    pub(crate) fn program(&self) -> &Program {
        &self.program
    }

    /// Sets which of the two sides of some columns or rows count, from the next update.
    pub(crate) fn switch(&mut self, span: Range<usize>, is_on: [bool; 2]) {
        self.is_on[span].fill(is_on);
    }

    /// Takes the values that the model's parameters now have.
    pub(crate) fn update(&mut self, model: &Model) -> Change {
        self.tape.replay(model);
        let holds = |guard: &Guard| match (self.tape.value(guard.number), &guard.need) {
            (value, Need::Value(old)) => value == *old,
            (value, Need::Sign(sign)) => sign * value > 0.0,
            (value, Need::Nonnegative) => value >= 0.0,
        };
        if !self.guards.iter().all(holds) {
            return Change::Everything;
        }
        let (Program { qp, squares, .. }, mut change) = (&mut self.program, Change::Vectors);
        let Symmetric::Sparse(hessian) = &mut qp.hessian else { unreachable!("a template's is sparse") };
        for &(place, number) in &self.varying {
            let (stored, is_in_matrix) = match place {
                Place::Constant => (&mut qp.constant, false),
                Place::Linear(j) => (&mut qp.linear[j], false),
                Place::Limit(side, k) => (&mut self.limits[side][k], false),
                Place::Offset(k) => (&mut squares.offsets[k], false),
                Place::Hessian(k) => (&mut hessian.values_mut()[k], true),
                Place::Matrix(k) => (&mut qp.matrix.values_mut()[k], true),
                Place::Form(k) => (&mut squares.forms.values_mut()[k], true),
                Place::Weight(k) => (&mut squares.weights[k], true),
            };
            let value = self.tape.value(number);
            if !value.is_finite() {
                return Change::Everything;
            }
            if std::mem::replace(stored, value) != value && is_in_matrix {
                change = Change::Matrices;
            }
        }
        for (k, is_on) in self.is_on.iter().enumerate() {
            qp.lower[k] = if is_on[0] { self.limits[0][k] } else { f64::NEG_INFINITY };
            qp.upper[k] = if is_on[1] { self.limits[1][k] } else { f64::INFINITY };
        }
        qp.cones.clear();
        qp.cones.extend(self.cones.iter().filter(|cone| self.is_on[qp.linear.len() + cone.0][0]));
        change
    }

    /// Whether the signs of its weights show the objective to be convex.
    pub(crate) fn is_evidently_convex(&self) -> bool {
        self.are_others_convex
            && self.program.squares.weights.iter().all(|&weight| weight >= 0.0)
            && self.weights_of_definite.iter().all(|&weight| self.tape.value(weight) >= 0.0)
    }

    /// The derivative of the Lagrangian by each entry of a parameter, at a solution with this gap; `None` if the conic form
    /// has absorbed some of it, or an atom's weight is so small that the gap hides the atom's value.
    pub(crate) fn slopes(&self, solution: &Candidate, gap: f64, parameter: usize) -> Option<Vec<f64>> {
        let slopes = self.slopes_on_tape(solution, parameter);
        let least_weight = CLEAR_OF_GAP * gap / (1.0 + norm_inf(&slopes));
        let hides = |guard: &&Guard| match guard.need {
            Need::Value(_) => true,
            Need::Sign(_) => self.tape.value(guard.number).abs() < least_weight,
            Need::Nonnegative => false,
        };
        let marks = self
            .tape
            .gradient(self.guards.iter().filter(hides).map(|guard| (guard.number, f64::NAN)), parameter);
        all_finite(&marks).then_some(slopes)
    }

    fn slopes_on_tape(&self, Candidate { x, y }: &Candidate, parameter: usize) -> Vec<f64> {
        let (Program { qp, squares, .. }, n) = (&self.program, x.len());
        let Symmetric::Sparse(hessian) = &qp.hessian else { unreachable!("a template's is sparse") };
        let mut arguments = squares.offsets.clone();
        squares.forms.add_transposed_product(&mut arguments, x);
        let pull = |k: usize| 2.0 * squares.weights[k] * arguments[k];
        let of_hessian = Vec::from_iter(hessian.entries().map(|(i, j, _)| 0.5 * x[i] * x[j]));
        let of_matrix = Vec::from_iter(qp.matrix.entries().map(|(i, j, _)| y[n + i] * x[j]));
        let of_forms = Vec::from_iter(squares.forms.entries().map(|(j, k, _)| pull(k) * x[j]));
        let slope = |place: Place| match place {
            Place::Constant => 1.0,
            Place::Linear(j) => x[j],
            Place::Hessian(k) => of_hessian[k],
            Place::Matrix(k) => of_matrix[k],
            Place::Limit(0, k) => -y[k].min(0.0),
            Place::Limit(_, k) => -y[k].max(0.0),
            Place::Form(k) => of_forms[k],
            Place::Offset(k) => pull(k),
            Place::Weight(k) => arguments[k].powi(2),
        };
        self.tape.gradient(self.varying.iter().map(|&(place, number)| (number, slope(place))), parameter)
    }
}
